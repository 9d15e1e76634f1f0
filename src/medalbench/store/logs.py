"""Reading an agent's output, in pieces and as a terminal would have left it."""

import re
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO, NamedTuple

from medalbench.core.text import printable

PIECE_BYTES = 2**18
# A progress bar can fill megabytes and leave one line. This bounds the search for more.
_MOST_BYTES = 2**23

_DECORATION = re.compile(r"\x1b(?:\[[0-?]*[ -/]*[@DH-JL-~]|\][^\x07\x1b\n]*(?:\x07|\x1b\\)|[()][0-9A-B]|[78=>])|[\0\a]")
_MOVE = re.compile(r"(\n|\r|\x08+|\x1b\[[0-9]{0,4}[ABCEFGK])")


class Piece(NamedTuple):
    """The whole lines from byte `start` to byte `end`, and what follows them of a line that may still change."""

    lines: str
    unfinished: str
    start: int
    end: int


def render(output: bytes | str) -> str:
    """The text without colours, and with only the last state of lines that were drawn over."""
    text = output.decode(errors="replace") if isinstance(output, bytes) else output
    text = _DECORATION.sub("", text).replace("\r\n", "\n")
    if "\r" in text or "\b" in text or "\x1b" in text:
        text = _draw(text)
    return printable(text)


def _draw(text: str) -> str:
    lines, row, column = [""], 0, 0
    for place, token in enumerate(_MOVE.split(text)):
        line = lines[row]
        if place % 2 == 0:
            if token:
                lines[row] = line[:column].ljust(column) + token + line[column + len(token) :]
                column += len(token)
        elif token == "\n":
            row, column = row + 1, 0
            if row == len(lines):
                lines.append("")
        elif token == "\r":
            column = 0
        elif token[0] == "\b":
            column = max(0, column - len(token))
        elif token[-1] == "K":
            lines[row] = {"1": " " * column + line[column:], "2": ""}.get(token[2:-1], line[:column])
        else:
            count, command = int(token[2:-1] or 1) or 1, token[-1]
            rows = -count if command in "AF" else count if command in "BE" else 0
            row = min(max(row + rows, 0), len(lines) - 1)
            column = min({"C": column + count, "G": count - 1, "E": 0, "F": 0}.get(command, column), len(line) + 80)
    return "\n".join(line.rstrip(" ") for line in lines)


def read_from(file: BinaryIO, start: int) -> Piece:
    """The next piece. Its `end` is `start` if no whole line has been added."""
    file.seek(start)
    content = file.read(PIECE_BYTES)
    whole = content.rfind(b"\n") + 1
    if whole or len(content) < PIECE_BYTES:
        return Piece(render(content[:whole]), render(content[whole:]), start, start + whole)
    # One line fills the piece: a progress bar, of which the last state will do, or else text that is broken here.
    if (redrawn := content.rfind(b"\r")) > 0:
        return Piece("", render(content), start, start + redrawn)
    return Piece(render(content) + "\n", "", start, start + len(content))


def read_before(file: BinaryIO, end: int, characters: int) -> Piece:
    """The piece that ends at byte `end`, with about as many characters if there are that many."""
    length = characters
    while True:
        start = max(0, end - length)
        file.seek(start)
        content = file.read(end - start)
        cut = content.find(b"\n", 0, len(content) - 1) + 1 if start else 0
        whole = max(cut, content.rfind(b"\n") + 1)
        piece = Piece(render(content[cut:whole]), render(content[whole:]), start + cut, start + whole)
        if not start or length >= _MOST_BYTES or 2 * (len(piece.lines) + len(piece.unfinished)) >= characters:
            return piece
        length = min(8 * length, _MOST_BYTES)


def pieces(file: BinaryIO, start: int = 0) -> Iterator[Piece]:
    """All that is there now. Only the last piece has `end == start`, and its `unfinished` is the file's last line."""
    while True:
        piece = read_from(file, start)
        yield piece
        if piece.end == start:
            return
        start = piece.end


def last_lines(log: Path, count: int) -> list[str]:
    """The last lines of a log that have any text."""
    try:
        with log.open("rb") as file:
            piece = read_before(file, file.seek(0, 2), 600 * count)
    except OSError:
        return []
    lines = (line.rstrip() for line in (piece.lines + piece.unfinished).split("\n"))
    return [line[:300] for line in lines if line][-count:]
