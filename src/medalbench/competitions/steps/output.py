"""Everything that a recipe writes goes through here, so that no file's time or place on disk tells anything."""

import io
import json
import os
import shutil
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TYPE_CHECKING, Any

from medalbench.competitions.steps.archives import safe_name
from medalbench.competitions.steps.csv_writer import write_csv
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.packing import FIXED_TIME, Content, open_content, pack
from medalbench.competitions.steps.threads import for_each

if TYPE_CHECKING:
    import pandas as pd

_LABEL = "The recipe's output"


class Output:
    """The `public` or the `private` folder. One that is not `kept` takes everything and writes nothing."""

    def __init__(self, folder: Path, *, kept: bool = True, on_written: Callable[[int], None] = lambda _: None) -> None:
        self.kept = kept
        self._folder = folder
        self._on_written = on_written
        self._made: set[str] = set()

    @contextmanager
    def open(self, name: str) -> Iterator[IO[bytes]]:
        """A new file, for content too large to hold in memory."""
        if not self.kept:
            with Path(os.devnull).open("wb") as nowhere:
                yield nowhere
            return
        path = Path(self._place_for(name))
        with path.open("w+b") as file:
            yield file
            self._on_written(file.seek(0, os.SEEK_END))
        os.utime(path, (FIXED_TIME, FIXED_TIME))

    @contextmanager
    def open_text(self, name: str) -> Iterator[IO[str]]:
        """The same for text: UTF-8, with line ends as given."""
        with self.open(name) as file:
            text = io.TextIOWrapper(file, "utf-8", newline="")
            yield text
            text.detach()

    def write(self, name: str, content: Content) -> None:
        """Write bytes or text, or copy a file."""
        if not self.kept:
            return
        if isinstance(content, RawPath) and (whole := content.archive.read_if_small(content.path)) is not None:
            _write_at_once(self._place_for(name), whole)
            self._on_written(len(whole))
            return
        with open_content(content) as source, self.open(name) as target:
            shutil.copyfileobj(source, target, 2**20)

    def write_table(self, name: str, table: "pd.DataFrame", **options: Any) -> None:
        """Write CSV as pandas does, without the index unless `options` ask for it."""
        if self.kept:
            with self.open(name) as file:
                write_csv(table, file, **options)

    def write_parts(self, name: str, parts: Iterable["pd.DataFrame"]) -> None:
        """The same for a table that comes a part at a time."""
        if self.kept:
            with self.open(name) as file:
                for number, part in enumerate(parts):
                    write_csv(part, file, header=number == 0)

    def write_json(self, name: str, value: Any, **options: Any) -> None:
        """Write JSON as Python's json module does with these options."""
        if self.kept:
            self.write(name, json.dumps(value, **options))

    def write_files(self, files: Mapping[str, Content]) -> None:
        """Write many files, on several threads."""
        if self.kept:
            # In the order of their names: inode numbers and creation times would keep the recipe's order.
            for_each(lambda name: self.write(name, files[name]), sorted(files))

    def copy_files(self, source: RawPath, names: Iterable[str], folder: str) -> None:
        """Copy the named files of `source` into `folder`, under the same names."""
        self.write_files({f"{folder}/{name}": source / name for name in names} if self.kept else {})

    def copy_folders(self, folders: Mapping[str, RawPath], skip: Callable[[RawPath], bool] = lambda _: False) -> None:
        """Copy whole folders, each to its name, less the files to `skip`."""
        if self.kept:
            files = ((name, source, file) for name, source in folders.items() for file in source.walk())
            self.write_files(
                {f"{name}/{file.relative_to(source)}": file for name, source, file in files if not skip(file)}
            )

    def pack(self, name: str, members: Mapping[str, Content], *, compress: bool = True) -> None:
        """Write a zip, 7z or tar file, by `name`'s ending, with its members sorted and their times fixed."""
        if self.kept:
            with self.open(name) as file:
                pack(file, name, members, compress=compress)

    def finish(self) -> None:
        """Give the folders the files' fixed time."""
        for folder, _, _ in os.walk(self._folder):
            os.utime(folder, (FIXED_TIME, FIXED_TIME))

    def _place_for(self, name: str) -> str:
        path = f"{self._folder}/{safe_name(name, _LABEL)}"
        if (parent := path.rpartition("/")[0]) not in self._made:
            Path(parent).mkdir(parents=True, exist_ok=True)
            self._made.add(parent)
        return path


def _write_at_once(path: str, content: bytes | bytearray) -> None:
    """With millions of small files, pathlib and buffered files would cost more than the writing."""
    descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o666)
    try:
        rest = memoryview(content)
        while rest:
            rest = rest[os.write(descriptor, rest) :]
        os.utime(descriptor, (FIXED_TIME, FIXED_TIME))
    finally:
        os.close(descriptor)
