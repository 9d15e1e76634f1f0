"""The hidden answers, as columns that public data can be compared with."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np
import polars as pl

from medalbench.competitions.answers import AnswerTable, scan_text
from medalbench.core.errors import MedalbenchError
from medalbench.data.layout import Prepared
from medalbench.data.leaks import limits
from medalbench.data.leaks.findings import Ledger
from medalbench.data.leaks.values import Values, spelled
from medalbench.metrics.arrays import Integers, Mask
from medalbench.submissions.contract import Answers

Nature = Literal["classes", "numbers", "text"]
_MOST_NUMBERED_CLASSES = 12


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
class Hidden:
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


def hottest(columns: pl.DataFrame) -> pl.Series | None:
    """The name of the column that holds each row's 1, if every row has just one."""
    hot = columns.select(pl.all().cast(pl.Float64, strict=False)).to_numpy()
    if columns.width < 2 or not np.isin(hot, (0, 1)).all() or (hot.sum(axis=1) != 1).any():
        return None
    return pl.Series(columns.columns).gather(hot.argmax(axis=1))


def load_hidden(prepared: Prepared, ledger: Ledger) -> Hidden:
    competition = prepared.competition
    try:
        loaded = competition.load_answers(prepared.private)
    except (MedalbenchError, pl.exceptions.PolarsError, ValueError, KeyError) as error:
        raise MedalbenchError(f"The answers in {prepared.answers_file} are damaged.", "Prepare them again.") from error
    kinds = competition.contract.with_classes(loaded.classes).columns
    total = loaded.keys.height
    rows = limits.sample(total, limits.TEST_ROWS)
    if len(rows) < total:
        ledger.gap(f"Of {total:,} test rows, {len(rows):,} were sampled")

    names = {name: [name] for name in kinds}
    if isinstance(competition.answers, AnswerTable):
        names = {name: [competition.answers.names.get(name, name), name] for name in kinds}
        table = scan_text(prepared.answers_file).select(pl.col(names[name][0]).alias(name) for name in kinds)
        cells = table.collect()[rows]
    else:
        cells = _as_cells(loaded.truth, list(kinds), rows)

    columns: dict[str, tuple[pl.Series, Nature]] = {}
    if (classes := hottest(cells)) is not None:
        columns["class"] = (classes, "classes")
    else:
        for name in limits.some_of(cells.columns, limits.ANSWER_COLUMNS):
            columns[name] = (cells[name].fill_null(""), _nature(cells[name], kinds[name].family))
        if len(columns) < len(kinds):
            ledger.gap(f"Of {len(kinds):,} answer columns, {len(columns)} were compared")
    keys = loaded.keys.cast(pl.String)
    one_hot = [] if classes is None else cells.columns
    return Hidden(total, rows, keys[rows], joined_key(keys), columns, names, one_hot, loaded)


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
