"""Text as people save it, and text from strangers made safe to show."""

import re
from collections.abc import Sequence
from pathlib import Path

import webencodings

from medalbench.core.errors import UsageError

_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def decode_text(content: bytes, name: str, encoding: str | None = None, next_step: str = "Save it as UTF-8.") -> str:
    """Decode UTF-8, or what a byte-order mark says, unless the user named an `encoding`. Raises UsageError."""
    try:
        return content.decode(encoding) if encoding else str(webencodings.decode(content, "utf-8", "strict")[0])
    except UnicodeDecodeError as error:
        raise UsageError(f"{name}, line {line_of(error):,}: {not_text(error, encoding)}.", next_step) from error
    except (LookupError, UnicodeError) as error:
        raise UsageError(f"There is no encoding named {encoding!r}.", "Try cp1252, cp1251 or shift_jis.") from error


def decode_lossy(content: bytes) -> str:
    """Decode like `decode_text`, but replace what is not text. For searching files that nobody can be asked to fix."""
    return str(webencodings.decode(content, "utf-8", "replace")[0])


def line_of(error: UnicodeDecodeError) -> int:
    return 1 + max(error.object.count(line_end, 0, error.start) for line_end in (b"\n", b"\r"))


def not_text(error: UnicodeDecodeError, encoding: str | None = None) -> str:
    return f"the byte 0x{error.object[error.start]:02X} is not {encoding or error.encoding.upper()} text"


def read_text(path: Path, what: str) -> str:
    """The text of a file that a person wrote. `what` names it in errors, as in "list"."""
    try:
        return decode_text(path.read_bytes(), str(path))
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}.", "Check the path.") from error


def read_typed_lines(path: Path, what: str) -> list[tuple[int, str]]:
    """The numbered, trimmed lines of a file that a person wrote, less blank lines and comments."""
    text = read_text(path, what)
    lines = (line.strip().strip("\ufeff\u200b") for line in re.split(r"\r\n|\r|\n", text))
    return [(number, line) for number, line in enumerate(lines, 1) if line and not line.startswith(("#", "//"))]


def printable(text: str) -> str:
    """Spell out control characters, so that text from an agent cannot drive a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def excerpt(value: object, length: int = 60) -> str:
    """A value as a message quotes it: on one line, and cut if long."""
    text = str(value)
    return repr(text if len(text) <= length else text[:length] + "...")


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(excerpt(name, 40) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown


def fold(name: str) -> str:
    """A column's name without what people vary: letter case, spaces, underscores and quotes."""
    return re.sub(r"[\s_\"\ufeff\u200b]", "", name).casefold()


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def aligned(rows: Sequence[Sequence[str]], sides: str) -> list[str]:
    """Rows as lines of plain columns. `sides` has a `<` or a `>` for each column."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map("{:{}{}}".format, row, sides, widths)).rstrip() for row in rows]


def one_line(text: str) -> str:
    """A stranger's text can neither drive the terminal nor pass for a line of ours."""
    return printable(text).replace("\n", "\\n")
