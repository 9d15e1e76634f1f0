"""Archives and folders as flat lists of named files. A member that points outside its folder is refused."""

import hashlib
import lzma
import shutil
import tarfile
import zipfile
import zlib
from abc import ABC, abstractmethod
from bisect import bisect_left
from collections.abc import Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from functools import cached_property
from pathlib import Path, PurePosixPath
from typing import IO

from medalbench.core.errors import MedalbenchError
from medalbench.core.text import excerpt

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, NotImplementedError)


class DamagedDownloadError(MedalbenchError):
    def __init__(self, cause: str, next_step: str = "Delete the download and fetch it again.") -> None:
        super().__init__(cause, next_step)


def safe_name(member: str, label: str) -> str:
    """A member's name as a plain relative path."""
    parts = member.replace("\\", "/").split("/")
    if ".." in parts or (len(parts) > 1 and (parts[0] == "" or parts[0].endswith(":"))):
        raise DamagedDownloadError(
            f"{label} has a member that points outside its folder: {excerpt(member, 200)}.",
            "Do not use this file; fetch the download again from its source.",
        )
    return "/".join([part for part in parts if part not in ("", ".")])


class Archive(ABC):
    label: str
    sizes: Mapping[str, int]

    @abstractmethod
    def open(self, name: str) -> AbstractContextManager[IO[bytes]]: ...

    @abstractmethod
    def fingerprint(self) -> bytes:
        """A digest of the content that does not depend on how it was packed."""

    def read_if_small(self, name: str) -> bytes | bytearray | None:
        """A file's content, where that is quicker to get at once than through `open`."""
        return None

    def total_size(self) -> int:
        return sum(self.sizes.values())

    def has_folder(self, folder: str) -> bool:
        return not folder or bool(self._span(folder))

    def below(self, folder: str) -> list[str]:
        span = self._span(folder)
        return self._names[span.start : span.stop] if folder else self._names

    def _span(self, folder: str) -> range:
        # "0" is the character after "/".
        return range(bisect_left(self._names, f"{folder}/"), bisect_left(self._names, f"{folder}0"))

    @cached_property
    def _names(self) -> list[str]:
        return sorted(self.sizes)


class FolderArchive(Archive):
    def __init__(self, folder: Path, label: str) -> None:
        self.label = label
        self._folder = folder
        files = (path for path in folder.rglob("*") if path.is_file())
        self.sizes = {path.relative_to(folder).as_posix(): path.stat().st_size for path in files}

    def open(self, name: str) -> IO[bytes]:
        return (self._folder / name).open("rb")

    def fingerprint(self) -> bytes:
        digest = hashlib.sha256()
        for name in self._names:
            crc = 0
            with self.open(name) as file:
                while chunk := file.read(2**20):
                    crc = zlib.crc32(chunk, crc)
            digest.update(f"{name}\0{crc}\0".encode())
        return digest.digest()


class FileArchive(FolderArchive):
    """A single file, whatever else lies in its folder."""

    def __init__(self, path: Path) -> None:
        self.label = str(path.parent)
        self._folder = path.parent
        self.sizes = {path.name: path.stat().st_size}


def extract(packed: IO[bytes], name: str, folder: Path, label: str) -> None:
    """Unpack the regular files of a 7z or tar archive, neither of which can be read at random."""
    with reporting_damage(label):
        if name.endswith(".7z"):
            _extract_7z(packed, folder, label)
            return
        with tarfile.open(fileobj=packed, mode="r|*") as archive:
            for member in archive:
                target = folder / safe_name(member.name, label)
                if member.isfile() and (content := archive.extractfile(member)):
                    target.parent.mkdir(parents=True, exist_ok=True)
                    with target.open("wb") as file:
                        shutil.copyfileobj(content, file)


def _extract_7z(packed: IO[bytes], folder: Path, label: str) -> None:
    import py7zr

    # A 7z file is read from its end, and seeking in a deflated member would inflate it again each time.
    copy = folder.with_suffix(".7z")
    with copy.open("wb") as file:
        shutil.copyfileobj(packed, file)
    try:
        with py7zr.SevenZipFile(copy) as archive:
            for member in archive.files:
                if member.is_symlink:
                    raise DamagedDownloadError(f"{label} holds a link, {excerpt(PurePosixPath(member.filename))}.")
                safe_name(member.filename, label)
            archive.extractall(folder)
    except py7zr.exceptions.ArchiveError as error:
        raise DamagedDownloadError(f"{label} is damaged: {error!r}.") from error
    copy.unlink()


@contextmanager
def reporting_damage(label: str) -> Iterator[None]:
    try:
        yield
    except _DAMAGE as error:
        raise DamagedDownloadError(f"{label} is damaged: {error}.") from error
