"""Telling a competition's folder and its id, without loading it. Every lookup imports this, so it stays light."""

import os
import re
from contextlib import suppress
from pathlib import Path

from medalbench.core.text import decode_lossy

DECLARATION, MODULE = "competition.yaml", "competition.py"

_ID_LINE = re.compile(r"""^["']?id["']? *: *["']?([\w-]+)""", re.MULTILINE | re.ASCII)


def holds_competition(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (DECLARATION, MODULE))  # noqa: PTH113 (it never raises)


def id_of(folder: Path) -> str:
    """The declared id, found even in a file that is no longer YAML, or else the folder's name."""
    with suppress(OSError):
        if line := _ID_LINE.search(decode_lossy((folder / DECLARATION).read_bytes())):
            return line[1]
    return folder.name
