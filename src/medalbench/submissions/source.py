"""From a file on disk to UTF-8 text: unpacking and decoding."""

import io
import stat
import zlib
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import IO, Any

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.quantities import format_size
from medalbench.core.text import decode, wide_or_marked_encoding
from medalbench.submissions import limits
from medalbench.submissions.repairs import Repair

# A clean file stays a path, which polars maps into memory.
Source = Path | bytes
_Opener = Callable[[IO[bytes]], AbstractContextManager[Any]]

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
    """The file's content, unpacked, and decoded if its first bytes name an encoding."""
    status = path.stat()
    if not stat.S_ISREG(status.st_mode):
        raise InvalidSubmissionError("The submission is not a regular file.", "Write it as a plain CSV file.")
    if status.st_size > max_size:
        raise InvalidSubmissionError(
            f"The file's size, {format_size(status.st_size)}, is over the limit of {format_size(max_size)}.",
            "Write only the required rows and columns.",
        )
    source: Source = path
    if head(path, 2) == b"\x1f\x8b":
        source = _unpack(path, _open_gzip, max_size)
        repairs.add(Repair.GZIP)
    elif head(path, 4) in (b"PK\x03\x04", b"PK\x05\x06"):
        source = _unpack(path, _open_only_member, max_size)
        repairs.add(Repair.ZIP)
    start = head(source, 32)
    for mark, name in (_OTHER_FORMATS | {b"\x1f\x8b": "packed twice", b"PK\x03\x04": "packed twice"}).items():
        if start.startswith(mark):
            raise InvalidSubmissionError(f"The file is {name}, not CSV.", "Write it as a plain CSV file.")
    return to_utf8(source, repairs) if wide_or_marked_encoding(start) else source


def head(source: Source, size: int) -> bytes:
    with open_binary(source) as file:
        return file.read(size)


def open_binary(source: Source) -> IO[bytes]:
    return source.open("rb") if isinstance(source, Path) else io.BytesIO(source)


def to_utf8(source: Source, repairs: set[Repair]) -> bytes:
    content = source.read_bytes() if isinstance(source, Path) else source
    try:
        text, encoding = decode(content)
    except UnicodeDecodeError as error:
        line = content.count(b"\n", 0, error.start) + 1
        raise InvalidSubmissionError(
            f"Line {line} is not text in the encoding of the rest of the file.", "Write the file as UTF-8."
        ) from error
    by_encoding = {"utf-8-": Repair.BYTE_ORDER_MARK, "utf-16": Repair.UTF_16, "utf-32": Repair.UTF_32}
    if repair := (by_encoding | {"cp1252": Repair.WINDOWS_1252}).get(encoding[:6]):
        repairs.add(repair)
    return text.lstrip("\ufeff").encode()


def _unpack(path: Path, opener: _Opener, max_size: int) -> bytes:
    import zipfile

    try:
        # Measure first, keeping nothing, so that a bomb costs no memory.
        with path.open("rb") as packed, opener(packed) as content:
            start, size = packed.tell(), 0
            while chunk := content.read(limits.MIB):
                size += len(chunk)
                _check_unpacked_size(size, packed.tell() - start, max_size)
        with path.open("rb") as packed, opener(packed) as content:
            return bytes(content.read())
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise InvalidSubmissionError(f"The archive cannot be unpacked: {error}.", "Hand in the plain CSV.") from error


def _check_unpacked_size(unpacked: int, packed: int, max_size: int) -> None:
    limit = min(max_size, max(limits.FREELY_UNPACKED_SIZE, packed * limits.MAX_UNPACKING_FACTOR))
    if unpacked > limit:
        raise InvalidSubmissionError(
            f"The archive's unpacked size is over the limit of {format_size(limit)}.", "Hand in the plain CSV."
        )


def _open_gzip(packed: IO[bytes]) -> AbstractContextManager[Any]:
    import gzip

    return gzip.GzipFile(fileobj=packed)


@contextmanager
def _open_only_member(packed: IO[bytes]) -> Iterator[IO[bytes]]:
    import zipfile

    with zipfile.ZipFile(packed) as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise InvalidSubmissionError("The file is an Excel workbook, not CSV.", "Save the sheet as CSV.")
        # macOS adds hidden companions to what it packs.
        members = [m for m in archive.infolist() if not m.is_dir() and not Path(m.filename).name.startswith(".")]
        if len(members) != 1:
            raise InvalidSubmissionError(f"The zip archive holds {len(members)} files.", "Pack the one CSV alone.")
        # zipfile bounds the output of a read for these two methods alone.
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidSubmissionError("The zip archive is neither stored nor deflated.", "Hand in the plain CSV.")
        with archive.open(members[0]) as content:
            yield content
