"""Finds what in an agent's folder could give answers away: downloads, prepared data, runs and competitions."""

import bz2
import gzip
import itertools
import lzma
import os
import re
import tarfile
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path, PurePath
from typing import IO, Any

from medalbench.authoring.folders import MODULE, holds_competition
from medalbench.catalog.lookup import is_built_in
from medalbench.core.files import file_digest
from medalbench.core.text import decode_lossy
from medalbench.data.layout import Prepared
from medalbench.sandboxes.benchmark_source import is_benchmark_package

_CODE = {".py", ".sh", ".r", ".jl", ".js", ".ts", ".md", ".yaml", ".yml", ".toml"}
_DECOMPRESSORS: dict[str, Callable[..., Any]] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
# Searched for the columns' names, and never loaded.
_UNSTRUCTURED = {".json", ".jsonl", ".ndjson", ".pkl", ".pickle", ".joblib", ".db", ".sqlite", ".sqlite3"}
_NOT_ALPHANUMERIC = bytes(byte for byte in range(128) if not chr(byte).isalnum())
_MOST_SEARCHED = 2**27
_HEAD_BYTES = 2**16
_HEADER_LINES = 20
_SAMPLE = re.compile(r"(\w+_)?sample_?submission[\w-]*\.(csv|7z|zip)(\.\w+)?", re.IGNORECASE)
_SPLIT_NAME = re.compile(r"train|test|valid|label", re.IGNORECASE)
_ANSWERS_IN_ARCHIVE = re.compile(r"(^|/)(prepared[\w-]*/private/|attempts/[^/]+/seed-\d+/|competition\.yaml$)")


class Screen:
    """Judges files by their names and neighbours, and by their content against the run's competitions."""

    def __init__(self, competitions: Sequence[Prepared] = ()) -> None:
        self._headers: dict[frozenset[str], str] = {}
        self._files_by_size: dict[int, list[tuple[Path, str]]] = defaultdict(list)
        self._downloads: dict[Path, bool] = {}
        for prepared in competitions:
            competition = prepared.competition
            keys = set(map(_fold, competition.contract.key_names))
            labelled = [table for table in prepared.public.glob("*.csv") if not table.name.startswith("test")]
            for table in (*labelled, *prepared.private.glob("*.csv")):
                with table.open("rb") as file:
                    names = next(_headers_in_text(file), set())
                # The table behind a competition may lack the key, which `new` adds.
                names = names - keys if len(names - keys) > 1 else names
                if len(names) > 1:
                    self._headers[frozenset(names)] = competition.id
            for path in _files_under(competition.source) if competition.source else ():
                self._files_by_size[path.stat().st_size].append((path, competition.id))

    def reason(self, path: Path) -> str | None:
        """What the file or folder is, if an agent must not have it."""
        if path.suffix.lower() in _CODE and path.is_file():
            return None
        if path.is_dir() and (kind := folder_kind(path)):
            return kind
        if self._is_download(path):
            return "a competition's download"
        return self._content_reason(path) if path.is_file() else None

    def _is_download(self, path: Path) -> bool:
        if path.suffix.lower() == ".zip" and is_built_in(re.sub(r" ?\(\d+\)$", "", path.stem)):
            return True
        if path.parent not in self._downloads:
            self._downloads[path.parent] = any(_SAMPLE.fullmatch(entry.name) for entry in path.parent.iterdir())
        # An unpacked download is known by its sample submission. An agent's tests or training code may lie beside it.
        if not self._downloads[path.parent] or not _SPLIT_NAME.match(path.name):
            return False
        return not any(file.suffix.lower() in _CODE for file in path.rglob("*"))

    def _content_reason(self, path: Path) -> str | None:
        for original, competition_id in self._files_by_size.get(path.stat().st_size, ()):
            if path.stat().st_size and file_digest(original) == file_digest(path):
                return f"data of {competition_id}"
        # Each library has errors of its own for a file that is not what its name says.
        with suppress(Exception):
            for name, file in _members(path):
                if name != path.name and _SAMPLE.fullmatch(PurePath(name).name):
                    return "a competition's download"
                if _ANSWERS_IN_ARCHIVE.search(name):
                    return "an archive of prepared data, a run or a competition"
                if match := self._competition_of_table(name, file):
                    return f"a table with the columns of {match}"
        return None

    def _competition_of_table(self, name: str, file: IO[bytes]) -> str | None:
        headers = self._headers_of(name, file) if self._headers else ()
        matches = (match for header in headers for names, match in self._headers.items() if names <= header)
        return next(matches, None)

    def _headers_of(self, name: str, file: IO[bytes]) -> Iterator[set[str]]:
        """Each set of names that may be the file's columns."""
        suffix = PurePath(name).suffix.lower()
        if suffix not in _UNSTRUCTURED:
            yield from _table_headers(suffix, file)
            return
        if "json" in suffix:
            found = set(map(_fold, re.findall(r'"([^"\n]*)"\s*:', decode_lossy(file.read(_HEAD_BYTES)))))
        else:
            content = file.read(_MOST_SEARCHED).lower().translate(None, _NOT_ALPHANUMERIC)
            found = {column for names in self._headers for column in names if column.encode() in content}
        # Two names, such as `id` and `label`, stand in many a file that is no table.
        yield from (set(names) for names in self._headers if len(names) > 2 and names <= found)


def folder_kind(folder: Path) -> str | None:
    """What the folder is, if it is one of those that hold answers or grades."""
    if (folder / "run.json").exists() and (folder / "attempts").exists():
        return "a run"
    if any(folder.glob("prepared*/private")) or all((folder / name).is_dir() for name in ("public", "private")):
        return "prepared data"
    if is_benchmark_package(folder):
        return "the benchmark's source"
    # An agent may have a competition.py of its own.
    module = folder / MODULE
    if holds_competition(folder) and (not module.is_file() or b"medalbench" in module.read_bytes()):
        return "a competition"
    return None


def _files_under(folder: Path) -> Iterator[Path]:
    paths = (Path(parent, name) for parent, _, names in os.walk(folder) for name in names)
    return filter(Path.is_file, paths)


def _members(path: Path) -> Iterator[tuple[str, IO[bytes]]]:
    """The files in an archive, or else the file itself."""
    suffix = path.suffix.lower()
    if suffix != ".xlsx" and zipfile.is_zipfile(path):
        with zipfile.ZipFile(path) as archive:
            for name in archive.namelist():
                with archive.open(name) as member:
                    yield name, member
    elif re.search(r"\.(tgz|tar(\.\w+)?)$", path.name.lower()):
        with tarfile.open(path) as tar:
            yield from ((entry.name, file) for entry in tar if entry.isfile() and (file := tar.extractfile(entry)))
    else:
        with _DECOMPRESSORS.get(suffix, open)(path, "rb") as plain:
            yield path.stem if suffix in _DECOMPRESSORS else path.name, plain


def _table_headers(suffix: str, file: IO[bytes]) -> Iterator[set[str]]:
    if suffix in (".parquet", ".pq", ".feather", ".arrow"):
        import polars

        read = polars.read_parquet_schema if suffix in (".parquet", ".pq") else polars.read_ipc_schema
        yield set(map(_fold, read(file)))
    elif suffix == ".xlsx":
        import openpyxl

        for sheet in openpyxl.load_workbook(file, read_only=True):
            yield from (set(map(_fold, row)) for row in sheet.iter_rows(max_row=_HEADER_LINES, values_only=True))
    elif suffix not in _CODE:
        yield from _headers_in_text(file)


def _headers_in_text(file: IO[bytes]) -> Iterator[set[str]]:
    for line in itertools.islice(decode_lossy(file.read(_HEAD_BYTES)).splitlines(), _HEADER_LINES):
        yield set(map(_fold, re.split(r"[,;\t|]", line))) - {""}


def _fold(name: object) -> str:
    return re.sub(r"[\W_]", "", str(name).casefold())
