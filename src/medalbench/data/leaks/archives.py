"""Opening archives within bounds. A member's name is only ever a label: nothing is written under it."""

import bz2
import calendar
import gzip
import lzma
import re
import tarfile
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from medalbench.data.leaks import limits
from medalbench.data.leaks.files import PublicFile
from medalbench.data.leaks.findings import Ledger

_FORMAT = re.compile(r"\.(zip|npz|7z|tar|tgz|tar\.gz|tar\.bz2|tar\.xz|gz|bz2|xz)$", re.IGNORECASE)
_STREAMS: dict[str, Callable[[IO[bytes]], Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
_CUT = "Only the start was unpacked"


def archive_format(path: str) -> str | None:
    return match[1].lower() if (match := _FORMAT.search(path)) else None


class _FullError(Exception):
    pass


@dataclass
class Unpacker:
    scratch: Path
    stack: ExitStack
    ledger: Ledger
    _opened: int = 0
    _written: int = 0
    _files: int = 0

    def members(self, archive: PublicFile) -> list[PublicFile]:
        """As many as can be had: a damaged archive gives those before the damage."""
        found: list[PublicFile] = []
        self._opened += 1
        if self._opened > limits.ARCHIVES:
            self.ledger.gap(f"Archives beyond a sample of {limits.ARCHIVES} were not opened", archive.path)
            return found
        form = archive_format(archive.path) or ""
        readers = {"zip": self._zip, "npz": self._zip, "7z": self._seven_zip} | dict.fromkeys(_STREAMS, self._stream)
        with self.ledger.guard(archive.path):
            found.extend(readers.get(form, self._tar)(archive))
        return found

    def on_disk(self, file: PublicFile) -> Path:
        if isinstance(file.source, str):
            return Path(file.source)
        with file.open() as stream:
            return self._write(stream, file.path, self._room())

    def _room(self) -> int:
        return max(0, min(limits.UNPACKED_FROM_ONE, limits.UNPACKED_IN_ALL - self._written))

    def _new_path(self) -> Path:
        self._files += 1
        return self.scratch / str(self._files)

    def _write(self, stream: IO[bytes], label: str, room: int) -> Path:
        with (path := self._new_path()).open("wb") as target:
            while block := stream.read(min(1 << 20, room - target.tell())):
                self._written += target.write(block)
        if stream.read(1):
            self.ledger.gap(_CUT, label)
        return path

    def _zip(self, archive: PublicFile) -> Iterator[PublicFile]:
        opened = self.stack.enter_context(zipfile.ZipFile(self.on_disk(archive)))
        for place, member in enumerate(opened.infolist()):
            if not member.is_dir():
                year, month, *rest = member.date_time
                time = calendar.timegm((year, min(max(month, 1), 12), *rest))
                yield PublicFile(f"{archive.path}/{member.filename}", member.file_size, time, (opened, member), place)

    def _stream(self, archive: PublicFile) -> Iterator[PublicFile]:
        name, _, form = archive.path.rpartition("/")[2].rpartition(".")
        with archive.open() as packed, _STREAMS[form.lower()](packed) as stream:
            path = self._write(stream, archive.path, self._room())
        yield PublicFile(f"{archive.path}/{name}", path.stat().st_size, archive.time, str(path))

    def _tar(self, archive: PublicFile) -> Iterator[PublicFile]:
        room = self._room()
        with archive.open() as packed, tarfile.open(fileobj=packed, mode="r|*") as opened:
            for place, member in enumerate(opened):
                if member.isfile() and (stream := opened.extractfile(member)):
                    name = member.name.removeprefix("./").encode(errors="replace").decode()
                    path = self._write(stream, archive.path, room)
                    yield PublicFile(f"{archive.path}/{name}", member.size, member.mtime, str(path), place)
                room -= member.size
                if room <= 0 or place >= limits.FILES:
                    self.ledger.gap(_CUT, archive.path)
                    return

    def _seven_zip(self, archive: PublicFile) -> Iterator[PublicFile]:
        import py7zr
        from py7zr.io import NullIO, WriterFactory

        paths: dict[str, Path] = {}
        unpacker, end = self, self._written + self._room()

        class Writer(NullIO):
            def __init__(self, path: Path) -> None:
                self.path = path
                path.touch()

            def write(self, data: bytes | bytearray) -> int:
                with self.path.open("ab") as target:
                    unpacker._written += target.write(data[: end - unpacker._written])
                if unpacker._written >= end or len(paths) > limits.FILES:
                    unpacker.ledger.gap(_CUT, archive.path)
                    raise _FullError
                return len(data)

        class Writers(WriterFactory):
            def create(self, filename: str) -> Writer:
                return Writer(paths.setdefault(filename, unpacker._new_path()))

        # Given a stream and not a path, py7zr works in this thread alone.
        with self.on_disk(archive).open("rb") as packed, py7zr.SevenZipFile(packed) as opened:
            listed = opened.list()
            with suppress(_FullError):
                opened.extractall(factory=Writers())
        for place, member in enumerate(listed):
            if path := paths.get(member.filename):
                time = member.creationtime.timestamp() if member.creationtime else 0.0
                yield PublicFile(f"{archive.path}/{member.filename}", member.uncompressed, time, str(path), place)
