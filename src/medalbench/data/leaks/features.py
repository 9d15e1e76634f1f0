"""The two sides of a comparison: the columns of the answers, and the public features of each row."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Literal, NamedTuple

import numpy as np
import polars as pl

from medalbench.competitions.answers import AnswerTable, scan_text
from medalbench.core.errors import MedalbenchError
from medalbench.data.layout import Prepared
from medalbench.data.leaks import limits
from medalbench.data.leaks.findings import LeakKind, ScanLog
from medalbench.data.leaks.values import Values, spelled
from medalbench.metrics.arrays import Integers, Mask
from medalbench.submissions.contract import Answers

Nature = Literal["classes", "numbers", "text"]
_MOST_NUMBERED_CLASSES = 12
_MOST_PARTS = 8


@dataclass(frozen=True)
class Target(Values):
    name: str
    nature: Nature

    @cached_property
    def known(self) -> Mask:
        return ~np.isnan(self.numbers) if self.nature == "numbers" else self.raw.is_not_null().to_numpy()

    @cached_property
    def class_count(self) -> int:
        return len(np.unique(self.codes[self.known]))


@dataclass(frozen=True)
class AnswerSample:
    """A sample of the test rows, in the answers' order."""

    total: int
    rows: Integers
    keys: pl.DataFrame
    all_keys: pl.Series
    columns: dict[str, tuple[pl.Series, Nature]]
    # Every name that an answer goes by.
    names: dict[str, list[str]]
    # The columns of a one-hot answer, which is compared as a single column of their names.
    classes: list[str]
    loaded: Answers


def joined_key(keys: pl.DataFrame) -> pl.Series:
    parts = [spelled(column, key=True).alias(str(n)) for n, column in enumerate(keys)]
    return parts[0] if len(parts) == 1 else pl.select(pl.concat_str(parts, separator="\t")).to_series()


def one_hot_classes(columns: pl.DataFrame) -> pl.Series | None:
    """The name of the column that holds each row's 1, if every row has just one."""
    hot = columns.select(pl.all().cast(pl.Float64, strict=False)).to_numpy()
    if columns.width < 2 or not np.isin(hot, (0, 1)).all() or (hot.sum(axis=1) != 1).any():
        return None
    return pl.Series(columns.columns).gather(hot.argmax(axis=1))


def sample_answers(prepared: Prepared, log: ScanLog) -> AnswerSample:
    competition = prepared.competition
    try:
        loaded = competition.load_answers(prepared.private)
    except (MedalbenchError, pl.exceptions.PolarsError, ValueError, KeyError) as error:
        raise MedalbenchError(f"The answers in {prepared.answers_file} are damaged.", "Prepare them again.") from error
    kinds = competition.contract.with_classes(loaded.classes).columns
    total = loaded.keys.height
    rows = limits.sample(total, limits.TEST_ROWS)
    if len(rows) < total:
        log.gap(f"Of {total:,} test rows, {len(rows):,} were sampled")

    names = {name: [name] for name in kinds}
    if isinstance(competition.answers, AnswerTable):
        names = {name: [competition.answers.names.get(name, name), name] for name in kinds}
        table = scan_text(prepared.answers_file).select(pl.col(names[name][0]).alias(name) for name in kinds)
        cells = table.collect()[rows]
    else:
        cells = _as_cells(loaded.truth, list(kinds), rows)

    columns: dict[str, tuple[pl.Series, Nature]] = {}
    if (classes := one_hot_classes(cells)) is not None:
        columns["class"] = (classes, "classes")
    else:
        for name in limits.some_of(cells.columns, limits.ANSWER_COLUMNS):
            columns[name] = (cells[name].fill_null(""), _nature(cells[name], kinds[name].family))
        if len(columns) < len(kinds):
            log.gap(f"Of {len(kinds):,} answer columns, {len(columns)} were compared")
    keys = loaded.keys.cast(pl.String)
    one_hot = [] if classes is None else cells.columns
    return AnswerSample(total, rows, keys[rows], joined_key(keys), columns, names, one_hot, loaded)


def _as_cells(truth: Any, names: list[str], rows: Integers) -> pl.DataFrame:
    """Answers that a competition's own function has read. Those that are not columns are left out."""
    if isinstance(truth, np.ndarray) and truth.size == len(truth) * len(names):
        return pl.DataFrame(truth.reshape(len(truth), -1)[rows].astype(str), schema=names, orient="row")
    if isinstance(truth, pl.Series) and len(names) == 1:
        cells = truth.gather(rows)
        return (cells.cast(pl.List(pl.String)).list.join(" ") if cells.dtype == pl.List else cells).to_frame(names[0])
    return pl.DataFrame()


def _nature(cells: pl.Series, family: str) -> Nature:
    values = Values(cells)
    distinct = len(np.unique(values.codes[values.filled]))
    if family == "number":
        is_class = distinct <= min(_MOST_NUMBERED_CLASSES, max(2, len(cells) / 3)) and values.filled.all()
        return "classes" if is_class else "numbers"
    is_repeated = family in ("text", "tokens") and distinct <= len(cells) / 10 and values.filled.all()
    return "classes" if family == "label" or is_repeated else "text"


@dataclass(frozen=True)
class Feature:
    values: Values
    # The subject of a sentence: "column `age` of test.csv".
    title: str
    file: str
    column: str | None = None
    kind: LeakKind = "answer-in-column"
    # Whether training rows have it too. None where that cannot be told.
    in_training: bool | None = None

    def parts(self) -> Iterator["Feature"]:
        """The pieces of a code such as `B/12/x`, counted from both ends. Prose has none."""
        values = self.values
        if values.is_numeric or values.is_date or values.text.str.count_matches(" ").to_numpy().mean() > 0.5:
            return
        lengths = values.words.list.len().to_numpy()[values.filled]
        if not len(lengths) or lengths.max() < 2:
            return
        is_regular = lengths.min() == lengths.max() <= _MOST_PARTS
        for place in range(lengths.max()) if is_regular else (0, 1, -2, -1):
            name = f"part {place + 1}" if place >= 0 else "the last part" if place == -1 else "the last part but one"
            part = Values(values.words.list.get(place, null_on_oob=True))
            yield replace(self, values=part, title=f"{name} of {self.title}")


class Clue(NamedTuple):
    # Completes a sentence that starts with the feature's title.
    says: str
    log_chance: float
    # A test row that shows it.
    example: int


@dataclass(frozen=True)
class Pair:
    feature: Feature
    y: Target
    test_count: int

    @property
    def x(self) -> Values:
        return self.feature.values

    @property
    def answer(self) -> str:
        return f"the answer `{self.y.name}`"

    @property
    def is_test_only(self) -> bool:
        """No model could learn from such a feature, so a weaker relation is suspect."""
        return self.feature.in_training is False

    @cached_property
    def test(self) -> Integers:
        return np.flatnonzero(self.y.known[: self.test_count])

    @cached_property
    def train(self) -> Integers:
        rows = np.flatnonzero(self.y.known[self.test_count :]) + self.test_count
        return rows if self.feature.in_training else rows[:0]

    @cached_property
    def default(self) -> int | None:
        """The code of a value that fills much of the test rows, as `0`, `-1` or `unknown` does."""
        counts, share = np.bincount(self.x.codes[self.test]), 0.5 if self.y.nature == "text" else 0.2
        return int(counts.argmax()) if counts.max() >= max(2, share * len(self.test)) else None

    def subsets(self) -> Iterator[tuple[Integers, Integers]]:
        """The test and training rows that have a value, and then those that have another than the default."""
        kept = self.x.filled
        yield self.test[kept[self.test]], self.train[kept[self.train]]
        if self.default is not None and (kept & (self.x.codes == self.default)).any():
            kept = kept & (self.x.codes != self.default)
            yield self.test[kept[self.test]], self.train[kept[self.train]]

    def among(self, rows: Integers) -> str:
        whole = len(rows) == len(self.test)
        return f"{len(rows):,} test rows" + ("" if whole else f" where it is set (of {len(self.test):,})")
