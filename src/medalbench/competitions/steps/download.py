"""Reading a download in place: a tree of files inside an archive, with nothing unpacked that need not be."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path, PurePosixPath
from typing import IO

from medalbench.competitions.steps.archives import Archive, FolderArchive, extract
from medalbench.competitions.steps.zips import ZipArchive
from medalbench.core.errors import MedalbenchError


@dataclass(frozen=True, slots=True)
class RawPath:
    """A file or folder of the download, used much like a pathlib path. Listings are sorted by name."""

    archive: Archive
    path: str
    scratch: "Scratch"

    def __truediv__(self, name: str) -> "RawPath":
        return RawPath(self.archive, f"{self.path}/{name}".strip("/"), self.scratch)

    @property
    def name(self) -> str:
        return self.path.rpartition("/")[2]

    @property
    def stem(self) -> str:
        return PurePosixPath(self.path).stem

    @property
    def size(self) -> int:
        self._require_file()
        return self.archive.sizes[self.path]

    def relative_to(self, folder: "RawPath") -> str:
        return self.path.removeprefix(folder.path).lstrip("/")

    def is_file(self) -> bool:
        return self.path in self.archive.sizes

    def exists(self) -> bool:
        return self.is_file() or self.archive.has_folder(self.path)

    def walk(self, suffix: str = "") -> list["RawPath"]:
        """The files at any depth below this folder."""
        if not self.archive.has_folder(self.path):
            raise self._lacking("folder")
        return [
            RawPath(self.archive, path, self.scratch) for path in self.archive.below(self.path) if path.endswith(suffix)
        ]

    def files(self, suffix: str = "") -> list["RawPath"]:
        """The files directly in this folder."""
        return [file for file in self.walk(suffix) if "/" not in file.relative_to(self)]

    def folders(self) -> list["RawPath"]:
        """The folders directly in this one that hold any file."""
        parts = (file.relative_to(self).partition("/") for file in self.walk())
        return [self / name for name in sorted({name for name, slash, _ in parts if slash})]

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        self._require_file()
        with self.archive.open(self.path) as file:
            yield file

    def read_bytes(self) -> bytes:
        if (content := self.archive.read_if_small(self.path)) is not None:
            return bytes(content)
        with self.open() as file:
            return file.read()

    def read_text(self, encoding: str = "utf-8") -> str:
        return self.read_bytes().decode(encoding)

    def on_disk(self) -> Path:
        """This file at a real path, for a library that must seek in it. It lasts until the recipe ends."""
        path = self.scratch.new_folder() / self.name
        with self.open() as source, path.open("wb") as target:
            shutil.copyfileobj(source, target, 2**20)
        return path

    def unpack(self) -> "RawPath":
        """The top folder of this zip, tar or 7z file."""
        label = f"{self.path} in {self.archive.label}"
        if self.name.endswith(".zip"):
            self.scratch.zips.append(self.scratch.closing.enter_context(ZipArchive(self.on_disk(), label)))
            return RawPath(self.scratch.zips[-1], "", self.scratch)
        folder = self.scratch.new_folder()
        with self.open() as packed:
            extract(packed, self.name, folder, label)
        return RawPath(FolderArchive(folder, label), "", self.scratch)

    def _require_file(self) -> None:
        if not self.is_file():
            raise self._lacking("file")

    def _lacking(self, what: str) -> MedalbenchError:
        return MedalbenchError(
            f"{self.archive.label} has no {what} {self.path}.",
            "It must be the whole download of this competition, as Kaggle's Data tab gives it.",
        )


class Scratch:
    """Room on the data directory's disk for what a recipe must unpack. Closing it frees everything."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        # The zip files inside the download that have been opened.
        self.zips: list[ZipArchive] = []
        self.closing = ExitStack()
        self.closing.callback(shutil.rmtree, folder, ignore_errors=True)

    def new_folder(self) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self._folder))
