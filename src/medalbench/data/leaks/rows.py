"""The rows under study: the test rows, followed by the labelled training rows."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from medalbench.data.leaks import limits
from medalbench.data.leaks.answers import Hidden, Target, hottest, joined_key
from medalbench.data.leaks.findings import Ledger
from medalbench.data.leaks.samples import Table
from medalbench.data.leaks.values import Values, spelled
from medalbench.metrics.arrays import Integers

_FEW_TEST_ROWS = 20


@dataclass(frozen=True)
class Labelled:
    """A public table with labels."""

    table: Table
    labels: dict[str, pl.Series]
    label_columns: list[str]
    key_columns: list[str]

    @cached_property
    def keys(self) -> pl.Series | None:
        return joined_key(self.table.cells[self.key_columns]) if self.key_columns else None


@dataclass(frozen=True)
class Rows:
    hidden: Hidden
    # The first is the training table.
    labelled: list[Labelled]
    training_places: Integers
    targets: list[Target]
    # The first key column as it is written, and the whole key in one spelling.
    ids: Values
    keys: pl.Series

    @property
    def test_count(self) -> int:
        return len(self.hidden.rows)

    @property
    def count(self) -> int:
        return len(self.keys)

    @property
    def training(self) -> Labelled | None:
        return self.labelled[0] if self.labelled else None

    def name(self, row: int) -> str:
        """A test row, as a person would look it up."""
        key = self.hidden.keys.row(int(row), named=True)
        return ", ".join(f"{name} {value[:60]}" for name, value in key.items())


def study_rows(hidden: Hidden, tables: list[Table], ledger: Ledger) -> Rows:
    labelled = []
    for table in tables:
        with ledger.guard(table.file):
            if (found := _labelled(table, hidden)) and not _is_test_table(found, hidden):
                labelled.append(found)
    labelled.sort(key=lambda found: (-len(found.labels), "train" not in found.table.file.lower(), -found.table.height))
    training = labelled[0] if labelled else None
    places = limits.sample(training.table.cells.height if training else 0, limits.TRAINING_ROWS)
    if training is None:
        ledger.gap("No table of training labels was recognised, so test rows were not sought among training rows")
    elif len(places) < training.table.height:
        ledger.gap(f"Columns were compared on {len(places):,} of {training.table.height:,} training rows")
    if hidden.total < _FEW_TEST_ROWS:
        ledger.gap(f"With a test set of {hidden.total}, few relations can be told from luck")

    def extended(test: pl.Series, train: pl.Series | None) -> pl.Series:
        return test.extend_constant(None, len(places)) if train is None else pl.concat([test, train.gather(places)])

    labels = training.labels if training else {}
    targets = [
        Target(extended(cells, labels.get(name)), name, nature) for name, (cells, nature) in hidden.columns.items()
    ]
    training_ids = training.table.cells[training.key_columns[0]] if training and training.key_columns else None
    keys = extended(hidden.all_keys.gather(hidden.rows), training.keys if training else None).fill_null("")
    return Rows(hidden, labelled, places, targets, Values(extended(hidden.keys.to_series(), training_ids)), keys)


def _labelled(table: Table, hidden: Hidden) -> Labelled | None:
    labels, used = {}, list[str]()
    if hidden.classes and set(hidden.classes) <= set(table.cells.columns):
        if (classes := hottest(table.cells[hidden.classes])) is not None:
            labels["class"], used = classes, hidden.classes
    else:
        for name, (cells, nature) in hidden.columns.items():
            column = table.named(*hidden.names.get(name, []))
            if column := column or (
                _with_classes(table, pl.Series(hidden.classes or cells)) if nature == "classes" else None
            ):
                labels[name] = table.cells[column]
                used.append(column)
    if not any(cells.drop_nulls().n_unique() > 1 for cells in labels.values()):
        return None
    keys = [table.named(name) for name in hidden.keys.columns]
    return Labelled(table, labels, used, [key for key in keys if key] if all(keys) else [])


def _with_classes(table: Table, answers: pl.Series) -> str | None:
    """A column of the classes' names, whatever it is called."""
    if table.height < len(answers) / 4 or (classes := Values(answers)).is_numeric:
        return None
    names, start = classes.text.unique(), table.cells.gather_every(table.cells.height // 2_000 + 1)
    for column, distinct in zip(start, start.select(pl.all().n_unique()).row(0), strict=True):
        is_possible = distinct <= min(20 * len(names), len(column) - 1) and any(map(str.isalpha, column[0] or "a"))
        if is_possible and np.mean(names.is_in(spelled(column).implode()).to_numpy()) > 0.5:
            return column.name
    return None


def _is_test_table(found: Labelled, hidden: Hidden) -> bool:
    """Such as the sample submission. Ids that start again on each side make a training table look like one."""
    if "train" in found.table.file.lower():
        return False
    if found.keys is None:
        return found.table.height == hidden.total
    return bool(np.mean(found.keys.is_in(hidden.all_keys.implode()).to_numpy()) > 0.95)
