"""From a file on disk to UTF-8 text: unpacking and decoding."""

import codecs
import io
import stat
from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import IO

import webencodings

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.quantities import format_size
from medalbench.core.text import line_of, not_text
from medalbench.submissions.limits import MAX_HEADER_LINE, MAX_HEADER_OFFSET
from medalbench.submissions.repairs import Repair

# A clean file stays a path, which polars maps into memory.
Source = Path | bytes

# Small enough to stay in the processor's cache.
_BLOCK = 2**18
_SAMPLE = 2**15
_OTHER_FORMATS = {
    b"PAR1": "a Parquet file",
    b"\xd0\xcf\x11\xe0": "an Excel workbook",
    b"\x93NUMPY": "a NumPy array",
    b"ARROW1": "an Arrow file",
    b"7z\xbc\xaf": "a 7z archive",
    b"\xfd7zXZ": "an xz archive",
    b"\x28\xb5\x2f\xfd": "a zstd archive",
    b"BZh91AY": "a bzip2 archive",
    b"\x80\x04\x95": "a pickle",
    b"\x80\x05\x95": "a pickle",
    b"version https://git-lfs": "a Git LFS pointer",
}


def open_source(path: Path, max_size: int, repairs: set[Repair]) -> Source:
    """The file's content, unpacked, and decoded if it starts with a byte-order mark."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InvalidSubmissionError("The submission is not a regular file.", "Write it as a plain CSV file.")
    if status.st_size > max_size:
        raise InvalidSubmissionError(
            f"The file's size, {format_size(status.st_size)}, is over the limit of {format_size(max_size)}.",
            "Write only the required rows and columns.",
        )
    source = _unpacked(path, max_size, repairs)
    start = head(source, 32)
    for mark, name in (_OTHER_FORMATS | {b"\x1f\x8b": "packed twice", b"PK\x03\x04": "packed twice"}).items():
        if start.startswith(mark):
            raise InvalidSubmissionError(f"The file is {name}, not CSV.", "Write it as a plain CSV file.")
    encoding = webencodings.decode(start, "utf-8")[1].name
    if encoding == "utf-8" and not start.startswith(codecs.BOM_UTF8):
        return source
    repairs.add(Repair.BYTE_ORDER_MARK if encoding == "utf-8" else Repair.UTF_16)
    return _as_utf8(source, max_size)


def head(source: Source, size: int) -> bytes:
    with open_binary(source) as file:
        return file.read(size)


def first_lines(source: Source) -> bytes:
    """All that can hold the header, and at least some rows after it."""
    start = head(source, 2 * _SAMPLE)
    return start if start.count(b"\n", 0, _SAMPLE) > MAX_HEADER_LINE else head(source, MAX_HEADER_OFFSET)


def open_binary(source: Source) -> IO[bytes]:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def blocks(source: Source, start: int = 0) -> Iterator[bytes]:
    with open_binary(source) as file:
        file.seek(start)
        while block := file.read(_BLOCK):
            yield block


def check_utf8(source: Source) -> None:
    if not all(block.isascii() for block in blocks(source)):
        deque(_decoded(source), maxlen=0)


def _as_utf8(source: Source, max_size: int) -> bytes:
    # Measure first, keeping nothing, so that a bomb costs no memory.
    if sum(len(text.encode()) for text in _decoded(source)) > max_size:
        raise InvalidSubmissionError(
            f"The file's size as UTF-8 is over the limit of {format_size(max_size)}.",
            "Write only the required rows and columns.",
        )
    content = io.BytesIO()
    for text in _decoded(source):
        content.write((text if content.tell() else text.lstrip("\ufeff")).encode())
    return content.getvalue()


def _decoded(source: Source) -> Iterator[str]:
    """A block at a time: as one Python string, the text could take four times the file's size."""
    lines = 0
    try:
        for text in webencodings.iter_decode(blocks(source), "utf-8", "strict")[0]:
            yield text
            lines += text.count("\n") or text.count("\r")
    except UnicodeDecodeError as error:
        raise InvalidSubmissionError(
            f"Line {lines + line_of(error):,}: {not_text(error)}.", "Write the file as UTF-8."
        ) from error


def _unpacked(path: Path, max_size: int, repairs: set[Repair]) -> Source:
    start = head(path, 4)
    is_zip = start in (b"PK\x03\x04", b"PK\x05\x06")
    if not is_zip and not start.startswith(b"\x1f\x8b"):
        # polars cannot open a path that is not UTF-8.
        return path if str(path).isprintable() else path.read_bytes()
    from medalbench.submissions.unpacking import gzip_blocks, unpack, zip_blocks

    repairs.add(Repair.ZIP if is_zip else Repair.GZIP)
    return unpack(path, zip_blocks if is_zip else gzip_blocks, max_size)
