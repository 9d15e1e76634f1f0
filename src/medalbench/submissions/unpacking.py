"""Unpacking a gzip or zip file, with bounds on the work that it can ask for."""

import io
import zipfile
import zlib
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.quantities import format_size
from medalbench.submissions import limits

Unpacker = Callable[[IO[bytes]], Iterator[bytes]]

_PLAIN = "Hand in the plain CSV."
_ALONE = "Pack the one CSV alone."
_PACKED_BLOCK = 2**14
_GZIP_FORMAT = 16 + zlib.MAX_WBITS


class _SmallReads(io.BufferedReader):
    """zipfile reads its list of members in one go, and then spends 500 bytes of memory on each."""

    def read(self, size: int | None = -1, /) -> bytes:
        if size and size > limits.MAX_ZIP_LISTING:
            limit = format_size(limits.MAX_ZIP_LISTING)
            raise InvalidSubmissionError(f"The zip archive's list of files is over the limit of {limit}.", _ALONE)
        return super().read(size)


def unpack(path: Path, unpacker: Unpacker, max_size: int) -> bytes:
    content = io.BytesIO()
    try:
        # Measure first, keeping nothing, so that a bomb costs no memory.
        with _SmallReads(io.FileIO(path)) as packed:
            size = 0
            for block in unpacker(packed):
                size += len(block)
                _check_size(size, packed.tell(), max_size)
            packed.seek(0)
            content.writelines(unpacker(packed))
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, zipfile.BadZipFile) as error:
        raise InvalidSubmissionError(f"The archive cannot be unpacked: {error}.", _PLAIN) from error
    return content.getvalue()


def _check_size(unpacked: int, packed: int, max_size: int) -> None:
    limit = min(max_size, max(limits.FREELY_UNPACKED_SIZE, packed * limits.MAX_UNPACKING_FACTOR))
    if unpacked > limit:
        raise InvalidSubmissionError(f"The archive's unpacked size is over the limit of {format_size(limit)}.", _PLAIN)


def gzip_blocks(packed: IO[bytes]) -> Iterator[bytes]:
    """The gzip module reads names and padding a byte at a time, and takes any number of parts."""
    pending = b""
    for _ in range(limits.MAX_GZIP_PARTS):
        part = zlib.decompressobj(_GZIP_FORMAT)
        while not part.eof:
            if not (block := pending or packed.read(_PACKED_BLOCK)):
                raise EOFError("it is cut off")
            yield part.decompress(block)
            pending = part.unused_data
        while not (pending := pending.lstrip(b"\0")):
            if not (pending := packed.read(_PACKED_BLOCK)):
                return
    raise InvalidSubmissionError(f"The gzip file has more parts than the limit of {limits.MAX_GZIP_PARTS:,}.", _PLAIN)


def zip_blocks(packed: IO[bytes]) -> Iterator[bytes]:
    with zipfile.ZipFile(packed) as archive:
        if "[Content_Types].xml" in archive.namelist():
            raise InvalidSubmissionError("The file is an Excel workbook, not CSV.", "Save the sheet as CSV.")
        # macOS adds hidden companions to what it packs.
        members = [m for m in archive.infolist() if not m.is_dir() and not Path(m.filename).name.startswith(".")]
        if len(members) != 1:
            raise InvalidSubmissionError(f"The zip archive holds {len(members)} files.", _ALONE)
        # zipfile bounds the output of a read for these two methods alone.
        if members[0].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
            raise InvalidSubmissionError("The zip archive is neither stored nor deflated.", _PLAIN)
        with archive.open(members[0]) as content:
            while block := content.read(limits.MIB):
                yield block
