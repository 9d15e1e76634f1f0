"""Reading zip files of millions of members, from several threads.

`zipfile.ZipFile` takes about 780 bytes of memory for each member, and on Python 3.12.3 threads that share one find
sound members damaged (CPython gh-127847). So the index is kept in arrays, and each reader has its own file position.
"""

import hashlib
import os
import struct
import zipfile
from array import array
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import IO, NamedTuple, Self, cast

from medalbench.competitions.steps.archives import Archive, DamagedDownloadError, reporting_damage, safe_name
from medalbench.competitions.steps.threads import for_each
from medalbench.core.files import file_digest

# Up to this size a member is read in one go, which is several times quicker than a stream.
SMALL_SIZE = 16 * 2**20

# The records of PKWARE's APPNOTE, less the fields that are not needed.
_END = struct.Struct("<4s6xHII2x")
_END_64 = struct.Struct("<4s28xQQQ20x")
_ENTRY = struct.Struct("<4s4xHH4xIIIHHH8xI")
_HEADER = struct.Struct("<4s22xHH")
_IN_ZIP64_FIELD = 0xFFFFFFFF
_ENCRYPTED, _UTF_8 = 0x1, 0x800
_UNREAD, _OPENED, _CHECKED = range(3)


class _Member(NamedTuple):
    size: int
    packed_size: int
    offset: int
    crc: int
    method: int
    flags: int


_FIELDS = len(_Member._fields)


class _Index(Mapping[str, int]):
    """Each file's size by name, and the rest of its entry by its place among the sorted names."""

    def __init__(self, names: list[str], entries: "array[int]", rows: "array[int]") -> None:
        self.names, self._entries, self._rows = names, entries, rows

    def place_of(self, name: str) -> int:
        place = bisect_left(self.names, name)
        if place == len(self.names) or self.names[place] != name:
            raise KeyError(name)
        return place

    def member(self, place: int) -> _Member:
        start = self._rows[place] * _FIELDS
        return _Member._make(self._entries[start : start + _FIELDS])

    def total_size(self) -> int:
        return sum(self._entries[::_FIELDS])

    def __getitem__(self, name: str) -> int:
        return self._entries[self._rows[self.place_of(name)] * _FIELDS]

    def __iter__(self) -> Iterator[str]:
        return iter(self.names)

    def __len__(self) -> int:
        return len(self.names)


class ZipArchive(Archive):
    def __init__(self, path: Path, label: str) -> None:
        self.path = path
        self.label = label
        self._folders: set[str] = set()
        self._file = path.open("rb")
        try:
            self.sizes = self._index = self._read_index()
        except BaseException:
            self._file.close()
            raise
        self._names = self._index.names
        self._states = bytearray(len(self._names))

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    @cached_property
    def md5(self) -> str:
        return file_digest(self.path, "md5")

    def has_folder(self, folder: str) -> bool:
        return folder in self._folders or super().has_folder(folder)

    def total_size(self) -> int:
        return self._index.total_size()

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        place = self._index.place_of(name)
        member = self._index.member(place)
        entry = zipfile.ZipInfo(name)
        entry.file_size, entry.compress_size, _, entry.CRC, entry.compress_type, _ = member
        self._states[place] = max(self._states[place], _OPENED)
        with reporting_damage(f"{name} in {self.label}"), self.path.open("rb") as packed:
            packed.seek(self._start_of(name, member))
            with zipfile.ZipExtFile(packed, "r", entry) as file:
                yield cast(IO[bytes], file)
                # The CRC is compared at the member's end.
                if not file.closed and file.tell() == member.size:
                    self._states[place] = _CHECKED

    def read_if_small(self, name: str) -> bytes | bytearray | None:
        """None for anything unusual or damaged too, which is for `open` to judge."""
        import deflate

        try:
            place = self._index.place_of(name)
        except KeyError:
            return None
        member = self._index.member(place)
        is_plain = member.method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
        if not is_plain or member.size > SMALL_SIZE or member.packed_size > SMALL_SIZE:
            return None
        content: bytes | bytearray = os.pread(self._file.fileno(), member.packed_size, self._start_of(name, member))
        try:
            if member.method == zipfile.ZIP_DEFLATED:
                content = deflate.deflate_decompress(content, member.size)
        except (ValueError, deflate.DeflateError):
            return None
        if len(content) != member.size or deflate.crc32(content) != member.crc:
            return None
        self._states[place] = _CHECKED
        return content

    def check_opened(self) -> None:
        """Compare the CRC of each member that was opened and not read to its end."""
        self._check_all(_OPENED)

    def check_unread(self) -> None:
        self._check_all(_UNREAD)

    def fingerprint(self) -> bytes:
        digest = hashlib.sha256()
        for place, name in enumerate(self._names):
            digest.update(f"{name}\0{self._index.member(place).crc}\0".encode())
        return digest.digest()

    def _check_all(self, wanted: int) -> None:
        for_each(self._check, [name for name, state in zip(self._names, self._states, strict=True) if state == wanted])

    def _check(self, name: str) -> None:
        if self.read_if_small(name) is not None:
            return
        try:
            with self.open(name) as file:
                while file.read(2**20):
                    pass
        except OSError as error:
            if error.errno:
                raise
            raise self._damaged(name, str(error)) from error  # This is how bz2 refuses its input.

    def _start_of(self, name: str, member: _Member) -> int:
        """Where a member's content starts: after a header of its own, which must repeat its name."""
        if member.flags & _ENCRYPTED:
            raise self._damaged(name, "it is marked as encrypted")
        spelled = name.encode()
        header = os.pread(self._file.fileno(), _HEADER.size + len(spelled), member.offset)
        mark, name_size, extra_size = _HEADER.unpack_from(header.ljust(_HEADER.size))
        if mark != b"PK\x03\x04":
            raise self._damaged(name, "its header is missing")
        if name_size != len(spelled) or header[_HEADER.size :] != spelled:
            theirs = _decode(os.pread(self._file.fileno(), name_size, member.offset + _HEADER.size), member.flags)
            if ".." in theirs.split("/") or safe_name(theirs, f"{name} in {self.label}") != name:
                raise self._damaged(name, f"its header names {theirs[: len(name) + 20]!r}")
        return int(member.offset + _HEADER.size + name_size + extra_size)

    def _read_index(self) -> _Index:
        names, entries = [], array("Q")
        for spelled, member in _directory(self._file, self.label):
            name = safe_name(spelled, self.label)
            if spelled.endswith("/") and not member.size:
                self._folders.add(name)
            else:
                names.append(name)
                entries.extend(member)
        rows = array("I")
        for row in sorted(range(len(names)), key=names.__getitem__):
            if rows and names[rows[-1]] == names[row]:
                # The later entry counts. Where a damaged name only looks repeated, its header shows that.
                start = rows.pop() * _FIELDS
                self._start_of(names[row], _Member._make(entries[start : start + _FIELDS]))
            rows.append(row)
        return _Index([names[row] for row in rows], entries, rows)

    def _damaged(self, name: str, reason: str) -> DamagedDownloadError:
        return DamagedDownloadError(f"{name} in {self.label} is damaged: {reason}.")


def _directory(file: IO[bytes], label: str) -> Iterator[tuple[str, _Member]]:
    """The entries of the central directory."""
    count, start, end, shift = _find_directory(file, label)
    position, name, found = file.seek(start), "", 0
    try:
        while position < end:
            fields = _ENTRY.unpack(file.read(_ENTRY.size))
            mark, flags, method, crc, packed_size, size, name_size, extra_size, comment_size, offset = fields
            if mark != b"PK\x01\x02":
                break
            rest = file.read(name_size + extra_size + comment_size)
            position += _ENTRY.size + len(rest)
            if position > end:
                break
            name = _decode(rest[:name_size], flags)
            if _IN_ZIP64_FIELD in (size, packed_size, offset):
                size, packed_size, offset = _widened([size, packed_size, offset], rest[name_size:])
            if not 0 <= offset + shift < start or packed_size > start:
                raise DamagedDownloadError(f"{name} in {label} is damaged: its entry points outside the file.")
            found += 1
            yield name, _Member(size, packed_size, offset + shift, crc, method, flags)
    except struct.error:
        position = -1
    # Some writers let the count of 16 bits run over, or stop.
    if position != end or count % 2**16 not in (found % 2**16, 0xFFFF):
        where = f"at or after {name[:200]!r}" if name else "at its start"
        raise DamagedDownloadError(f"{label} is damaged: its list of members breaks off {where}.")


def _find_directory(file: IO[bytes], label: str) -> tuple[int, int, int, int]:
    """The number of entries, where they start and end, and how many bytes of something else precede the zip."""
    tail_start = file.seek(max(0, file.seek(0, os.SEEK_END) - _END_64.size - _END.size - 2**16))
    tail = file.read()
    end = tail.rfind(b"PK\x05\x06", 0, max(0, len(tail) - _END.size + 4))
    if end < 0:
        raise DamagedDownloadError(f"{label} is damaged: it is cut off, or is not a zip file.")
    _, count, size, offset = _END.unpack_from(tail, end)
    if end >= _END_64.size and tail.startswith(b"PK\x06\x06", end - _END_64.size):
        end -= _END_64.size
        _, count, size, offset = _END_64.unpack_from(tail, end)
    end += tail_start
    if size + offset > end:
        raise DamagedDownloadError(f"{label} is damaged: it is shorter than its list of members says.")
    return count, end - size, end, end - size - offset


def _widened(numbers: list[int], extra: bytes) -> list[int]:
    """The zip64 extra field holds, in order, those numbers that are too large for their place."""
    place = 0
    while struct.unpack_from("<H", extra, place)[0] != 1:
        place += 4 + struct.unpack_from("<H", extra, place + 2)[0]
    wide = iter(struct.unpack_from(f"<{numbers.count(_IN_ZIP64_FIELD)}Q", extra, place + 4))
    return [next(wide) if number == _IN_ZIP64_FIELD else number for number in numbers]


def _decode(name: bytes, flags: int) -> str:
    return name.decode("utf-8" if flags & _UTF_8 or name.isascii() else "cp437", errors="replace")
