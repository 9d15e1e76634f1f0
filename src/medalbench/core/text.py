"""Text as people save it, and text from strangers made safe to show."""

import codecs
import re
from pathlib import Path

from medalbench.core.errors import UsageError

# UTF-32's little-endian mark begins with UTF-16's, so it comes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
    (codecs.BOM_UTF8, "utf-8-sig"),
)
_CONTROLS = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def wide_or_marked_encoding(content: bytes) -> str | None:
    """The encoding that a byte-order mark, or the zero bytes of unmarked UTF-16, give away."""
    for mark, encoding in _MARKS:
        if content.startswith(mark):
            return encoding
    start = content[:4]
    if len(start) == 4 and not any(start[1::2]) and all(start[::2]):
        return "utf-16-le"
    if len(start) == 4 and not any(start[::2]) and all(start[1::2]):
        return "utf-16-be"
    return None


def decode(content: bytes) -> tuple[str, str]:
    """The text and its encoding: UTF-8, UTF-16, UTF-32 or Windows-1252. Raises UnicodeDecodeError for others."""
    if encoding := wide_or_marked_encoding(content):
        return content.decode(encoding), encoding
    try:
        return content.decode(), "utf-8"
    except UnicodeDecodeError:
        # UTF-8 with a damaged byte would turn to nonsense as Windows-1252, without any error.
        if not content.decode(errors="ignore").isascii():
            raise
        return content.decode("cp1252"), "cp1252"


def read_typed_lines(path: Path, what: str) -> list[tuple[int, str]]:
    """The numbered, trimmed lines of a file that a person wrote, less blank lines and comments."""
    try:
        text, _ = decode(path.read_bytes())
    except OSError as error:
        raise UsageError(f"Cannot read the {what} {path}: {error.strerror}.", "Check the path.") from error
    except UnicodeDecodeError as error:
        raise UsageError(f"The {what} {path} is not text ({error.reason}).", "Save it as UTF-8.") from error
    lines = (line.strip().strip("\ufeff\u200b") for line in re.split(r"\r\n|\r|\n", text))
    return [(number, line) for number, line in enumerate(lines, 1) if line and not line.startswith(("#", "//"))]


def printable(text: str) -> str:
    """Spell out control characters, so that text from an agent cannot drive a terminal."""
    return _CONTROLS.sub(lambda match: ascii(match[0])[1:-1], text)


def excerpt(value: object, length: int = 60) -> str:
    """A value as a message quotes it: on one line, and cut if long."""
    text = str(value)
    return repr(text if len(text) <= length else text[:length] + "...")


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
