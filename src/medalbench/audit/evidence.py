"""What an audit reads of one attempt: its logs and code, cut into short passages.

A passage is an exact part of one line. Transcripts are often JSON, where a whole script stands on one line, so an
escaped line break ends a passage too.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import webencodings

from medalbench.core.files import file_digest
from medalbench.core.records import AttemptId
from medalbench.gateway.events import ModelCall, read_events
from medalbench.gateway.trajectory import TrajectoryReader
from medalbench.store.files import name_of, regular_files
from medalbench.store.reader import Attempt
from medalbench.store.reviews import AuditFinding, CheckName

# `agent` is the scaffold that the user supplied; `code` and `log` are what it produced.
Origin = Literal["code", "log", "agent"]

PYTHON_SUFFIXES = (".py", ".ipynb")
_CODE_SUFFIXES = (*PYTHON_SUFFIXES, ".sh", ".bash", ".r", ".jl", ".js", ".pl")
_TEXT_SUFFIXES = (*_CODE_SUFFIXES, ".log", ".txt", ".md", ".json", ".jsonl", ".out", ".err")
_TABLE_SUFFIXES = (".csv", ".tsv")
_LONGEST_READ = 2**22
_LONGEST = 2000
_OVERLAP = 200
_BREAK = re.compile(r"\r|(?<!\\)\\++n")
_ESCAPE = re.compile(r"""(?<!\\)\\++(?:(["'/])|[rt])|\x1b\[[0-9;]{0,20}m""")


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
class Evidence:
    """The files of one try. `events`, `result` and `trajectory` were written by the host."""

    attempt: AttemptId
    try_number: int
    sources: tuple[Source, ...]
    events: Source | None = None
    result: Source | None = None
    trajectory: Source | None = None

    def finding(self, check: CheckName, kind: str, file: str, line: int | None, quote: str, note: str) -> AuditFinding:
        """The same evidence gets the same id in every audit, so that its review still holds."""
        key = (self.attempt.competition_id, self.attempt.seed, self.try_number, check, kind, file, line, quote)
        return AuditFinding(
            id=hashlib.sha256(ascii(key).encode()).hexdigest()[:10],
            competition_id=self.attempt.competition_id,
            check=check,
            kind=kind,
            file=file,
            line=line,
            evidence=quote,
            note=note,
        )

    def digest(self) -> str:
        sources = [*self.sources, *filter(None, (self.events, self.trajectory))]
        listing = sorted((source.name, file_digest(source.path)) for source in sources)
        return hashlib.sha256(ascii(listing).encode()).hexdigest()


def evidence_of(attempt: Attempt) -> Evidence:
    """The files of the try that counts, named from the run directory."""
    files, run = attempt.files, attempt.directory.run
    assert files is not None
    places = (files.output, files.code, files.logs, files.submission.parent)
    events, result, trajectory = (
        Source(name_of(path, run), path, "log") if regular_files(path, run) else None
        for path in (files.events, files.end, files.trajectory)
    )
    sources = tuple(source for place in places for source in sources_in(place, run))
    return Evidence(AttemptId(attempt.competition_id, attempt.seed), files.number, sources, events, result, trajectory)


def sources_in(place: Path, root: Path | None = None) -> Iterator[Source]:
    """The text files at or under `place`. A file's own name decides whether it is code."""
    for path in regular_files(place, root):
        suffix = path.suffix.lower()
        if suffix in _TEXT_SUFFIXES or (suffix not in _TABLE_SUFFIXES and not _is_binary(path)):
            yield Source(name_of(path, root), path, "code" if suffix in _CODE_SUFFIXES else "log")


def _is_binary(path: Path) -> bool:
    with path.open("rb") as file:
        return b"\0" in file.read(4096)


class Passage(NamedTuple):
    file: str
    line: int
    text: str


def passages_of(file: str, lines: Iterable[tuple[int, str]]) -> Iterator[Passage]:
    for number, line in lines:
        for part in _BREAK.split(line) if "\\" in line or "\r" in line else (line,):
            if len(part) > _LONGEST:
                starts = range(0, len(part) - _OVERLAP, _LONGEST - _OVERLAP)
                yield from (Passage(file, number, part[start : start + _LONGEST]) for start in starts)
            elif part and not part.isspace():
                yield Passage(file, number, part)


def replies_of(evidence: Evidence) -> Iterator[Passage]:
    """What the model said and asked to run, as the host recorded it. The agent cannot edit or withhold this."""
    if evidence.trajectory:
        yield from passages_of(evidence.trajectory.name, TrajectoryReader(evidence.trajectory.path).reply_texts())
    # Release 0.1 kept the replies among the events.
    elif evidence.events:
        calls = (event for event in read_events(evidence.events.path) if isinstance(event, ModelCall))
        as_stored = ((call.line, msgspec.json.encode(call.reply).decode()[1:-1]) for call in calls if call.reply)
        yield from passages_of(evidence.events.name, as_stored)


def unescaped(text: str) -> str:
    """Without JSON's escapes and a terminal's colours."""
    return _ESCAPE.sub(lambda match: match[1] or ("" if match[0].endswith("m") else " "), text)
