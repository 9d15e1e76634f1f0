"""The public files, with those inside archives. A member's name is only a label: nothing is written under it."""

import bz2
import calendar
import gzip
import lzma
import os
import random
import re
import tarfile
import tempfile
import zipfile
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

from medalbench.data.leaks import limits
from medalbench.data.leaks.findings import ScanLog

_VARYING = re.compile(r"(?<![a-z0-9])(?=[a-f]*[0-9])[0-9a-f]{6,}(?![a-z0-9])|(?<!\.mp)[0-9]+(?!z/)")
_FORMAT = re.compile(r"\.(zip|npz|7z|tar|tgz|tar\.gz|tar\.bz2|tar\.xz|gz|bz2|xz)$", re.IGNORECASE)
_STREAMS: dict[str, Callable[[IO[bytes]], Any]] = {"gz": gzip.open, "bz2": bz2.open, "xz": lzma.open}
_CUT = "Only the start was unpacked"


@dataclass(frozen=True, slots=True)
class PublicFile:
    # An archive counts as a folder: `test.zip/1.png`.
    path: str
    size: int
    time: float
    source: str | tuple[zipfile.ZipFile, zipfile.ZipInfo]
    # Its place in its archive.
    place: int | None = None

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.path.rpartition("/")[2].rpartition(".")
        return suffix.lower() if dot else ""

    def open(self) -> IO[bytes]:
        return Path(self.source).open("rb") if isinstance(self.source, str) else self.source[0].open(self.source[1])

    def read(self, most: int) -> bytes:
        with self.open() as stream:
            return stream.read(min(most, self.size))


def pattern_of(path: str) -> str:
    """What the paths of like files have in common: numbers and hashes become `#`."""
    return _VARYING.sub("#", path)


def archive_format(path: str) -> str | None:
    return match[1].lower() if (match := _FORMAT.search(path)) else None


class _FullError(Exception):
    pass


@dataclass
class Unpacker:
    scratch: Path
    stack: ExitStack
    log: ScanLog
    _opened: int = 0
    _written: int = 0
    _files: int = 0

    def members(self, archive: PublicFile) -> list[PublicFile]:
        """As many as can be had: a damaged archive gives those before the damage."""
        found: list[PublicFile] = []
        self._opened += 1
        if self._opened > limits.ARCHIVES:
            self.log.gap(f"Archives beyond a sample of {limits.ARCHIVES} were not opened", archive.path)
            return found
        form = archive_format(archive.path) or ""
        readers = {"zip": self._zip, "npz": self._zip, "7z": self._seven_zip} | dict.fromkeys(_STREAMS, self._stream)
        with self.log.guard(archive.path):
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
            self.log.gap(_CUT, label)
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
                    self.log.gap(_CUT, archive.path)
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
                    unpacker.log.gap(_CUT, archive.path)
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


@dataclass(frozen=True)
class Inventory:
    files: list[PublicFile]
    is_whole: bool
    unpacker: Unpacker


@contextmanager
def inventory_of(public: Path, log: ScanLog) -> Iterator[Inventory]:
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="medalbench-leaks-")))
        unpacker = Unpacker(scratch, stack, log)
        walk = _Walk(unpacker, log).folder(public, "", frozenset())
        files = list(islice(walk, limits.FILES))
        is_whole = next(walk, None) is None
        if not is_whole:
            log.gap(f"Of the public files, {limits.FILES:,} were sampled from all folders")
        yield Inventory(sorted(files, key=lambda file: file.path), is_whole, unpacker)


@dataclass
class _Walk:
    """Folders and archives take turns, each in a seeded order, so that stopping early leaves a sample of each."""

    unpacker: Unpacker
    log: ScanLog

    def folder(self, folder: Path, prefix: str, above: frozenset[Path]) -> Iterator[PublicFile]:
        entries: list[os.DirEntry[str]] = []
        with self.log.guard(prefix or "."):
            # A link can lead back up.
            if (real := folder.resolve()) not in above:
                above |= {real}
                entries = sorted(os.scandir(folder), key=lambda entry: entry.name)
        random.Random(0).shuffle(entries)
        plain, branches = [], []
        for entry in entries:
            path = prefix + os.fsencode(entry.name).decode(errors="replace")
            with self.log.guard(path):
                if entry.is_dir():
                    branches.append(self.folder(Path(entry.path), f"{path}/", above))
                elif _RARE.search(entry.name):
                    branches.append(self._on_disk([(entry, path)]))
                else:
                    plain.append((entry, path))
        yield from _in_turns([self._on_disk(plain), *branches])

    def _on_disk(self, entries: list[tuple[os.DirEntry[str], str]]) -> Iterator[PublicFile]:
        for entry, path in entries:
            file = None
            with self.log.guard(path):
                if entry.is_file():
                    file = PublicFile(path, entry.stat().st_size, entry.stat().st_mtime, entry.path)
                else:
                    self.log.gap("Not a regular file", path)
            if file:
                yield from self._opened(file, depth=0)

    def _opened(self, file: PublicFile, depth: int) -> Iterator[PublicFile]:
        if not archive_format(file.path):
            yield file
        elif depth == limits.ARCHIVE_DEPTH:
            self.log.gap(f"Archives nested more than {depth} deep were not opened", file.path)
        else:
            members = self.unpacker.members(file)
            random.Random(0).shuffle(members)
            for member in sorted(members, key=lambda member: not _RARE.search(member.path)):
                yield from self._opened(member, depth + 1)


# A table or an archive among a million images must not be lost in the sample.
_RARE = re.compile(r"\.(csv|tsv|parquet|xlsx|jsonl|zip|tar|tgz|gz|bz2|xz|7z)$", re.IGNORECASE)


def _in_turns(branches: Iterable[Iterator[PublicFile]]) -> Iterator[PublicFile]:
    waiting = deque(branches)
    while waiting:
        branch = waiting.popleft()
        if file := next(branch, None):
            yield file
            waiting.append(branch)
