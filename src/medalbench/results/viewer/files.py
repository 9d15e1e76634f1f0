"""An attempt's logs and code. A run may be a stranger's, so no link is followed."""

import os
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import msgspec

from medalbench.core.masking import Masker, keys_in
from medalbench.core.quantities import format_size
from medalbench.core.text import printable
from medalbench.store import logs
from medalbench.store.files import is_inside
from medalbench.store.layout import TryDir

MOST_FILES = 500
MOST_MATCHES = 1000
_CODE_BYTES = 2**20
_LONGEST_KEY = 1000

_NOT_OWN = ("__pycache__", "node_modules", "site-packages", "venv")
_SOURCE = (".py", ".ipynb", ".sh", ".r", ".jl", ".c", ".cpp", ".cu", ".rs", ".js", ".ts", ".sql")
_NOT_TEXT = re.compile("[\x00-\x06\x0e-\x1a\x1c-\x1f\ufffd]")
_KEY_WORDS = re.compile("key|token|secret|passw|auth|credential|://", re.IGNORECASE)
# Tells a key from other things that code assigns to `token` or `key`.
_KEY_SHAPE = re.compile(r"(?=.*\d)[\w/+=.-]{16,}")


class Text(msgspec.Struct, omit_defaults=True):
    """Bytes `start` to `end` of a file, as `store.logs.Piece` has them."""

    size: int
    lines: str = ""
    unfinished: str = ""
    start: int = 0
    end: int = 0
    binary: bool = False


def logs_of(files: TryDir) -> dict[str, Path]:
    return _listed(files.run, files.path, files.output, files.traceback, files.logs)


def code_of(files: TryDir) -> dict[str, Path]:
    """What the attempt wrote, and then the agent itself."""
    run = files.run
    return _listed(run, files.path, files.code) | _listed(run, run, run / "agent")


def _listed(run: Path, base: Path, *places: Path) -> dict[str, Path]:
    """By the names that are shown: source first, and then from the top down."""
    found: list[Path] = []
    for place in (place for place in places if is_inside(place, run)):
        paths = [place] if place.is_file() else islice(_walk(place), 20 * MOST_FILES)
        found += sorted(paths, key=lambda path: (path.suffix.lower() not in _SOURCE, len(path.parts), path))
    return {printable(str(path.relative_to(base))): path for path in found[:MOST_FILES]}


def _walk(top: Path) -> Iterator[Path]:
    """Hidden files are left out: they are a tool's, as .git is, or hold keys, as .env does."""
    for folder, folders, names in os.walk(top):
        folders[:] = [name for name in folders if not name.startswith(".") and name not in _NOT_OWN]
        paths = (Path(folder, name) for name in names if not name.startswith("."))
        yield from (path for path in paths if not path.is_symlink() and path.is_file())


def read_log(path: Path, start: int | None = None, end: int | None = None) -> Text:
    """The piece from `start`, or else the piece before `end`, or else the last."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if _is_binary(file, path):
            return Text(size, binary=True)
        if start is not None:
            return Text(size, *logs.read_from(file, min(start, size)))
        return Text(size, *logs.read_before(file, size if end is None else min(end, size), logs.PIECE_BYTES // 4))


def search_log(path: Path, wanted: str) -> Text:
    """The first lines that hold the text, in any letter case."""
    wanted = wanted.lower()
    with path.open("rb") as file:
        texts = (piece.unfinished if piece.end == piece.start else piece.lines for piece in logs.pieces(file))
        lines = (line for text in texts if wanted in text.lower() for line in text.split("\n"))
        found = islice((line[:2000] + "\n" for line in lines if wanted in line.lower()), MOST_MATCHES)
        return Text(path.stat().st_size, "".join(found))


def log_excerpt(path: Path, characters: int) -> Text:
    """The log's start, and more of its end, where the result or the error is."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if _is_binary(file, path):
            return Text(size, binary=True)
        tail = logs.read_before(file, size, characters)
        head = text = tail.lines + tail.unfinished
        if tail.start:
            file.seek(0)
            head = logs.render(file.read(min(tail.start, characters)))
    if tail.start or len(text) > characters:
        text = _joined(head[: characters // 4], text[-(3 * characters // 4) :], size)
    return Text(size, text, end=size)


def read_code(path: Path, characters: int = _CODE_BYTES) -> Text:
    """Control characters are spelled out and not obeyed, so that no code can hide behind them. Keys are starred."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        if _is_binary(file, path):
            return Text(size, binary=True)
        file.seek(0)
        text = file.read(characters + _LONGEST_KEY).decode(errors="replace").replace("\r\n", "\n")
    suspects = "\n".join(line for line in text.split("\n") if _KEY_WORDS.search(line))
    text = Masker(filter(_KEY_SHAPE.fullmatch, keys_in(suspects))).text(text)
    if size > characters:
        text = _joined(text[:characters], "", size)
    return Text(size, printable(text), end=size)


def _joined(head: str, tail: str, size: int) -> str:
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[… cut here; the run's folder has all {format_size(size)} …]\n{tail}"


def _is_binary(file: BinaryIO, path: Path) -> bool:
    if path.suffix in (".log", ".txt", ".out", ".err"):
        return False
    file.seek(0)
    sample = file.read(4096).decode(errors="replace")
    return 10 * len(_NOT_TEXT.findall(sample)) > len(sample)
