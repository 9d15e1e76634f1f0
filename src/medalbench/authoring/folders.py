"""Telling a competition's folder and its id, without loading it. Every lookup imports this, so it stays light."""

import os
import re
from contextlib import suppress
from pathlib import Path

DECLARATION, MODULE = "competition.yaml", "competition.py"

_ID_LINE = re.compile(rb"""^(?:\xef\xbb\xbf)?["']?id["']? *: *["']?([\w-]+)""", re.MULTILINE)


def holds_competition(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in (DECLARATION, MODULE))  # noqa: PTH113 (it never raises)


def id_of(folder: Path) -> str:
    """The declared id, found even in a file that is no longer YAML, or else the folder's name."""
    with suppress(OSError):
        # Without its zero bytes, UTF-16 reads the same.
        if line := _ID_LINE.search((folder / DECLARATION).read_bytes().replace(b"\0", b"")):
            return line[1].decode()
    return folder.name
