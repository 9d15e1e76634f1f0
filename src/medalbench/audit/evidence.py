"""What an audit reads of one attempt: its logs and code, cut into short passages.

A passage is an exact part of one line. Transcripts are often JSON, where a whole script stands on one line, so an
escaped line break ends a passage too.
"""

import hashlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

import msgspec
import polars as pl
import webencodings

from medalbench.core.files import file_digest
from medalbench.core.records import AttemptId
from medalbench.gateway.events import Event, ModelCall, parse_events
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
BLOCK_BYTES = 2**22
_LONGEST = 2000
_OVERLAP = 200
_BREAK = r"\r|\\+n"
# JSON's escapes, however often they were applied, and a terminal's colours.
_ESCAPES = {r'\\+"': '"', r"\\+'": "'", r"\\+/": "/", r"\\+[rt]": " ", r"\x1b\[[0-9;]{0,20}m": ""}


@dataclass
class Source:
    """A text file, under the name by which findings cite it. Reading it to its end also gives its `digest`."""

    name: str
    path: Path
    origin: Origin
    digest: str | None = None

    def blocks(self) -> Iterator[bytes]:
        """Blocks that end where a line ends, unless the line is huge."""
        digest = hashlib.sha256()
        with self.path.open("rb") as file:
            while block := file.read(BLOCK_BYTES) + file.readline(BLOCK_BYTES):
                if not self.digest:
                    digest.update(block)
                yield block
        self.digest = self.digest or digest.hexdigest()

    def line_tables(self) -> Iterator[pl.DataFrame]:
        """Tables of `line` and `text`, numbered as an editor numbers them. A huge line comes in parts."""
        number = 1
        for text in webencodings.iter_decode(self.blocks(), "utf-8")[0]:
            lines = pl.Series("text", [text]).str.split("\n").explode()
            yield lines.to_frame().with_row_index("line", number)
            number += len(lines) - 1

    def lines(self) -> Iterator[tuple[int, str]]:
        for table in self.line_tables():
            yield from ((number, text.rstrip("\r")) for number, text in table.iter_rows())

    def passages(self) -> Iterator[pl.DataFrame]:
        return map(passages_of, self.line_tables())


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

    @property
    def files(self) -> list[Source]:
        return [*self.sources, *filter(None, (self.events, self.trajectory))]

    def size(self) -> int:
        return sum(source.path.stat().st_size for source in self.files)

    def digest(self) -> str:
        listing = sorted((source.name, source.digest or file_digest(source.path)) for source in self.files)
        return hashlib.sha256(ascii(listing).encode()).hexdigest()

    def read_events(self) -> list[Event]:
        return list(parse_events(_whole_lines(self.events.blocks()), self.events.path)) if self.events else []

    def replies(self, events: Iterable[Event]) -> Iterator[tuple[str, Iterable[pl.DataFrame]]]:
        """The file with what the model said and asked to run, and those passages. The agent cannot edit them."""
        if self.trajectory:
            texts = TrajectoryReader(self.trajectory.path).reply_texts(_whole_lines(self.trajectory.blocks()))
            yield self.trajectory.name, [passages_of(table_of(texts))]
        elif self.events:
            # Release 0.1 kept the replies among the events.
            calls = (event for event in events if isinstance(event, ModelCall) and event.reply)
            texts = ((call.line, msgspec.json.encode(call.reply).decode()[1:-1]) for call in calls)
            yield self.events.name, [passages_of(table_of(texts))]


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
    return Evidence(attempt.id, files.number, sources, events, result, trajectory)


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


def passages_of(lines: pl.DataFrame) -> pl.DataFrame:
    """Cut a table of `line` and `text` at every break, and long passages into overlapping ones. Blank ones go."""
    text = pl.col("text")
    if lines["text"].str.contains(_BREAK).any():
        lines = lines.with_columns(text.str.replace_all(_BREAK, "\n").str.split("\n")).explode("text")
    lines = lines.filter(text.str.strip_chars_start().str.len_bytes() > 0)
    if not (lines["text"].str.len_bytes() > _LONGEST).any():
        return lines
    starts = pl.int_ranges(0, (text.str.len_chars().cast(pl.Int64) - _OVERLAP).clip(1), _LONGEST - _OVERLAP)
    return lines.with_columns(start=starts).explode("start").select("line", text.str.slice("start", _LONGEST))


def table_of(lines: Iterable[tuple[int, str]]) -> pl.DataFrame:
    return pl.DataFrame(list(lines), {"line": pl.get_index_type(), "text": pl.String}, orient="row")


def unescaped(texts: pl.Series) -> pl.Series:
    """Without JSON's escapes and a terminal's colours."""
    for pattern, plain in _ESCAPES.items():
        texts = replaced(texts, pattern, plain)
    return texts


def replaced(texts: pl.Series, pattern: str, replacement: str) -> pl.Series:
    """Searches first, since replacing copies every text."""
    return texts.str.replace_all(pattern, replacement) if texts.str.contains(pattern).any() else texts


def _whole_lines(blocks: Iterable[bytes]) -> Iterator[bytes]:
    rest = b""
    for block in blocks:
        *lines, rest = (rest + block).split(b"\n")
        yield from (line + b"\n" for line in lines)


def basis_of(*parts: str | bytes) -> str:
    """A short digest of what a check is made with."""
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:16]
