"""Writing zip files as Kaggle does, with a zip64 field in every local header, for millions of members."""

import shutil
import struct
import tempfile
import zlib
from collections.abc import Iterable
from pathlib import Path
from typing import Self

_WIDE = 0xFFFFFFFF
_DATE = 0x5021
_LAST_BLOCK = b"\x03\x00"


class KaggleZip:
    def __init__(self, path: Path) -> None:
        self._file = path.open("wb")
        self._directory = tempfile.TemporaryFile(dir=path.parent)  # noqa: SIM115
        self._count = 0

    def __enter__(self) -> Self:
        return self

    def add(self, name: str, blocks: Iterable[bytes], level: int = 1) -> None:
        """One member. A block that is the same object as the one before is not compressed again."""
        offset = self._file.tell()
        self._file.write(_header(name.encode(), 0, 0, 0))
        start, crc, size, previous, packed = self._file.tell(), 0, 0, None, b""
        for block in blocks:
            if block is not previous:
                previous, packed = block, _deflated(block, level)
            self._file.write(packed)
            crc, size = zlib.crc32(block, crc), size + len(block)
        self._file.write(_LAST_BLOCK)
        end = self._file.tell()
        self._file.seek(offset)
        self._file.write(_header(name.encode(), crc, size, end - start))
        self._file.seek(end)
        self._list(name.encode(), crc, size, end - start, offset)

    def add_file(self, path: Path) -> None:
        """Move a file that is compressed already into the zip."""
        with path.open("rb") as file:
            self.add(path.name, iter(lambda: file.read(2**24), b""), level=0)
        path.unlink()

    def add_alike(self, names: Iterable[str], content: bytes) -> None:
        packed, crc, offset = _deflated(content) + _LAST_BLOCK, zlib.crc32(content), self._file.tell()
        for name in map(str.encode, names):
            self._list(name, crc, len(content), len(packed), offset)
            offset += self._file.write(_header(name, crc, len(content), len(packed)) + packed)

    def _list(self, name: bytes, crc: int, size: int, packed_size: int, offset: int) -> None:
        extra = struct.pack("<HHQQQ", 1, 24, size, packed_size, offset)
        fields = (45, 45, 0, 8, 0, _DATE, crc, _WIDE, _WIDE, len(name), len(extra), _WIDE)
        self._directory.write(struct.pack("<4s6H3I2H10xI", b"PK\x01\x02", *fields) + name + extra)
        self._count += 1

    def __exit__(self, *_: object) -> None:
        with self._file as file, self._directory as directory:
            start, size, count = file.tell(), directory.tell(), self._count
            directory.seek(0)
            shutil.copyfileobj(directory, file)
            file.write(struct.pack("<4sQ2H8x4Q", b"PK\x06\x06", 44, 45, 45, count, count, size, start))
            file.write(struct.pack("<4sIQI", b"PK\x06\x07", 0, start + size, 1))
            file.write(struct.pack("<4s4x2H2I2x", b"PK\x05\x06", 0xFFFF, 0xFFFF, _WIDE, _WIDE))


def _header(name: bytes, crc: int, size: int, packed_size: int) -> bytes:
    fields = struct.pack("<4s5H3I2H", b"PK\x03\x04", 45, 0, 8, 0, _DATE, crc, _WIDE, _WIDE, len(name), 20)
    return fields + name + struct.pack("<HHQQ", 1, 16, size, packed_size)


def _deflated(block: bytes, level: int = 1) -> bytes:
    """Deflated so that any other such block can follow it."""
    packer = zlib.compressobj(level, wbits=-15)
    return packer.compress(block) + packer.flush(zlib.Z_FULL_FLUSH)
