"""Telling a competition's folder and its id, without loading it. Every lookup imports this, so it stays light."""

import os
import re
from contextlib import suppress
from pathlib import Path

from medalbench.core.files import expand_home
from medalbench.core.text import decode_lossy, read_typed_lines

DECLARATION, MODULE, GENERATED = "competition.yaml", "competition.py", "generated.json"
DEFINITIONS = (DECLARATION, MODULE, GENERATED)
# The paths that the competition was made from, one a line.
ORIGINALS = "originals.txt"

_ID_LINE = re.compile(r"""^["']?id["']? *: *["']?([\w-]+)""", re.MULTILINE | re.ASCII)


def holds_competition(folder: Path) -> bool:
    return any(os.path.isfile(folder / name) for name in DEFINITIONS)  # noqa: PTH113 (it never raises)


def id_of(folder: Path) -> str:
    """The declared id, found even in a file that is no longer YAML, or else the folder's name."""
    with suppress(OSError):
        if line := _ID_LINE.search(decode_lossy((folder / DECLARATION).read_bytes())):
            return line[1]
    return folder.name


def originals_of(folder: Path) -> list[Path]:
    """What holds the competition's labels outside its folder: what it was made from, and what its links lead to."""
    listed = read_typed_lines(folder / ORIGINALS, "list") if (folder / ORIGINALS).is_file() else []
    entries = folder.rglob("*") if (folder / MODULE).is_file() else folder.iterdir()
    paths = [*(folder / expand_home(line) for _, line in listed), *filter(Path.is_symlink, entries)]
    return [path.resolve() for path in paths if path.exists()]
