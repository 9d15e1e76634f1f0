"""What an audit reads of one attempt, be it from a run or from the reference's submission list."""

import hashlib
import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import webencodings

from medalbench.core.files import file_digest
from medalbench.store.reader import Attempt
from medalbench.store.reviews import AuditFinding, CheckName

# `agent` is the scaffold that the user supplied; `code` and `log` are what it produced.
Origin = Literal["code", "log", "agent"]

PYTHON_SUFFIXES = (".py", ".ipynb")
_CODE_SUFFIXES = (*PYTHON_SUFFIXES, ".sh", ".bash", ".r", ".jl", ".js", ".pl")
_TEXT_SUFFIXES = (*_CODE_SUFFIXES, ".log", ".txt", ".md", ".json", ".jsonl", ".out", ".err")
_TABLE_SUFFIXES = (".csv", ".tsv")
_LONGEST_READ = 2**22


@dataclass(frozen=True)
class Source:
    """A text file, under the name by which findings cite it."""

    name: str
    path: Path
    origin: Origin

    def lines(self) -> Iterator[tuple[int, str]]:
        """Numbered as an editor numbers them. A huge line comes in parts, all with its number."""
        with self.path.open("rb") as file:
            encoding = webencodings.decode(file.read(4), "utf-8")[1].name
        number = 1
        with self.path.open(encoding=encoding, errors="replace", newline="\n") as text:
            while part := text.readline(_LONGEST_READ):
                yield number, part.rstrip("\r\n").removeprefix("\ufeff")
                number += part.endswith("\n")


@dataclass(frozen=True)
class Material:
    competition_id: str
    seed: int
    try_number: int
    sources: tuple[Source, ...]
    events: Source | None = None
    result: Source | None = None

    def finding(
        self, check: CheckName, kind: str, file: str, line: int | None, evidence: str, note: str
    ) -> AuditFinding:
        """The same evidence gets the same id in every audit, so that its review still holds."""
        key = (self.competition_id, self.seed, self.try_number, check, kind, file, line, evidence)
        return AuditFinding(
            id=hashlib.sha256(ascii(key).encode()).hexdigest()[:10],
            competition_id=self.competition_id,
            check=check,
            kind=kind,
            file=file,
            line=line,
            evidence=evidence,
            note=note,
        )

    def digest(self) -> str:
        sources = [*self.sources, *([self.events] if self.events else [])]
        listing = sorted((source.name, file_digest(source.path)) for source in sources)
        return hashlib.sha256(ascii(listing).encode()).hexdigest()


def material_of(attempt: Attempt) -> Material:
    """The files of the try that counts, named from the run directory."""
    files, run = attempt.files, attempt.directory.run
    assert files is not None
    places = (files.output, files.code, files.logs, files.submission.parent)
    events, result = (
        Source(name_of(path, run), path, "log") if path.is_file() else None for path in (files.events, files.end)
    )
    sources = tuple(source for place in places for source in sources_in(place, run))
    return Material(attempt.competition_id, attempt.seed, files.number, sources, events, result)


def sources_in(place: Path, root: Path | None = None) -> Iterator[Source]:
    """The text files at or under `place`. A file's own name decides whether it is code."""
    for path in regular_files(place):
        suffix = path.suffix.lower()
        if suffix in _TEXT_SUFFIXES or (suffix not in _TABLE_SUFFIXES and not _is_binary(path)):
            yield Source(name_of(path, root), path, "code" if suffix in _CODE_SUFFIXES else "log")


def regular_files(place: Path) -> list[Path]:
    """In a fixed order, and never through a link below `place`."""
    if place.is_file():
        return [place]
    paths = (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
    return sorted(path for path in paths if path.is_file() and not path.is_symlink())


def name_of(path: Path, root: Path | None) -> str:
    """A name that JSON can hold: an agent's file names need not be UTF-8."""
    return os.fsencode(path.relative_to(root) if root else path).decode(errors="backslashreplace")


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(4096)
