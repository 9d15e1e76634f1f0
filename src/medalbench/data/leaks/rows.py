"""The test and training rows under study, and which row of each public table belongs to which of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from medalbench.data.leaks import limits
from medalbench.data.leaks.features import AnswerSample, Feature, Target, joined_key, one_hot_classes
from medalbench.data.leaks.findings import ScanLog
from medalbench.data.leaks.samples import Table
from medalbench.data.leaks.values import Values, find, spelled, take
from medalbench.metrics.arrays import Integers

_FEW_TEST_ROWS = 20
_FEWEST_ROWS = 3
# Beyond these, only a column with the key's name is tried as the key.
_TRIED_COLUMNS = 24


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
    hidden: AnswerSample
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


def study_rows(hidden: AnswerSample, tables: list[Table], log: ScanLog) -> Rows:
    labelled = []
    for table in tables:
        with log.guard(table.file):
            if (found := _labelled(table, hidden)) and not _is_test_table(found, hidden):
                labelled.append(found)
    labelled.sort(key=lambda found: (-len(found.labels), "train" not in found.table.file.lower(), -found.table.height))
    training = labelled[0] if labelled else None
    places = limits.sample(training.table.cells.height if training else 0, limits.TRAINING_ROWS)
    if training is None:
        log.gap("No table of training labels was recognised, so test rows were not sought among training rows")
    elif len(places) < training.table.height:
        log.gap(f"Columns were compared on {len(places):,} of {training.table.height:,} training rows")
    if hidden.total < _FEW_TEST_ROWS:
        log.gap(f"With a test set of {hidden.total}, few relations can be told from luck")

    def extended(test: pl.Series, train: pl.Series | None) -> pl.Series:
        return test.extend_constant(None, len(places)) if train is None else pl.concat([test, train.gather(places)])

    labels = training.labels if training else {}
    targets = [
        Target(extended(cells, labels.get(name)), name, nature) for name, (cells, nature) in hidden.columns.items()
    ]
    training_ids = training.table.cells[training.key_columns[0]] if training and training.key_columns else None
    keys = extended(hidden.all_keys.gather(hidden.rows), training.keys if training else None).fill_null("")
    return Rows(hidden, labelled, places, targets, Values(extended(hidden.keys.to_series(), training_ids)), keys)


def _labelled(table: Table, hidden: AnswerSample) -> Labelled | None:
    labels, used = {}, list[str]()
    if hidden.classes and set(hidden.classes) <= set(table.cells.columns):
        if (classes := one_hot_classes(table.cells[hidden.classes])) is not None:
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


def _is_test_table(found: Labelled, hidden: AnswerSample) -> bool:
    """Such as the sample submission. Ids that start again on each side make a training table look like one."""
    if "train" in found.table.file.lower():
        return False
    if found.keys is None:
        return found.table.height == hidden.total
    return bool(np.mean(found.keys.is_in(hidden.all_keys.implode()).to_numpy()) > 0.95)


@dataclass(frozen=True)
class Link:
    table: Table
    # For each row under study, its row of the table or -1.
    places: Integers
    # The columns that tie them. None do where rows are paired by their order.
    by: list[str]
    is_by_key: bool = False

    def cells(self, column: str) -> pl.Series:
        return take(self.table.cells[column], self.places)


def link_tables(tables: list[Table], rows: Rows, log: ScanLog) -> list[Link]:
    """By key where a table has it; else through columns shared with a table that has; else by the order of rows."""
    others = [table for table in tables if rows.training is None or table is not rows.training.table]
    links: list[Link] = []
    for table in others:
        with log.guard(table.file):
            links += _by_key(table, rows)
    whole = [link for link in links if covers_test(link, rows)]
    keyed = {link.table for link in links if link.by == _key_columns(link.table, rows)}
    for table in (table for table in others if table not in keyed):
        with log.guard(table.file):
            through = (_through(table, link, rows) for link in whole if link.table is not table)
            if link := next(filter(None, through), None):
                links.append(link)
            elif table.height == rows.hidden.total:
                links += _by_order(table, whole, rows)
    return links


def covers_test(link: Link, rows: Rows) -> bool:
    return bool((link.places[: rows.test_count] >= 0).mean() > 0.9)


def _key_columns(table: Table, rows: Rows) -> list[str]:
    names = [name for key in rows.hidden.keys.columns if (name := table.named(key))]
    return names if len(names) == rows.hidden.keys.width else []


def _by_key(table: Table, rows: Rows) -> Iterator[Link]:
    if names := _key_columns(table, rows):
        keys = joined_key(table.cells[names])
        if len(keys) == rows.hidden.total and keys.equals(rows.hidden.all_keys):
            # This also pairs keys that repeat.
            places = np.append(rows.hidden.rows, np.full(rows.count - rows.test_count, -1))
        else:
            places = find(rows.keys, keys)
        if (places >= 0).any():
            yield Link(table, places, names, is_by_key=True)
            return
    candidates = []
    for name in table.cells.columns[:_TRIED_COLUMNS]:
        cells = table.cells[name]
        if cells.count() >= _FEWEST_ROWS and cells.drop_nulls().n_unique() * 4 > cells.count():
            keys = (
                spelled(cells.str.replace("^.*/", ""), key=True) if cells.str.contains("/").any() else table.keys(name)
            )
            places = find(rows.keys, keys)
            if (found := int((places >= 0).sum())) >= max(_FEWEST_ROWS, min(rows.test_count, cells.count()) / 2):
                candidates.append((found, Link(table, places, [name], is_by_key=True)))
    # A counter can pass for a numeric key, so the runner-up is tried too.
    yield from (link for _, link in sorted(candidates, key=lambda candidate: -candidate[0])[:2])


def _through(table: Table, known: Link, rows: Rows) -> Link | None:
    """A table that is tied to the test table by another id, or that repeats its rows without their key."""
    answers = {name for names in rows.hidden.names.values() for name in names}
    shared = [name for name in table.cells.columns if name in known.table.cells.columns and name not in answers]
    for names in [shared, *([name] for name in shared[:3] if len(shared) > 1)] if shared else []:
        keys = joined_key(table.cells[names])
        if keys.n_unique() > 0.9 * len(keys):
            own = pl.DataFrame([_with_training(known, name, [], rows)[0].alias(name) for name in names])
            places = find(joined_key(own), keys)
            if len(np.unique(places[: rows.test_count])) > _FEWEST_ROWS:
                return Link(table, places, names)
    return None


def _by_order(table: Table, whole: list[Link], rows: Rows) -> Iterator[Link]:
    """In the answers' order, and in that of each public list of the test rows."""
    orders = [rows.hidden.rows]
    for link in whole:
        order = take(link.table.places, link.places[: rows.test_count]).fill_null(-1).to_numpy()
        if link.table.height == table.height and not any(np.array_equal(order, other) for other in orders):
            orders.append(order)
    for order in orders:
        places = find(pl.Series(order).cast(pl.String), table.places.cast(pl.String))
        yield Link(table, np.append(places, np.full(rows.count - rows.test_count, -1)), [])


def column_features(links: list[Link], rows: Rows) -> Iterator[Feature]:
    for link in links:
        if (link.places[: rows.test_count] < 0).all():
            continue
        file = link.table.file
        how = "" if link.is_by_key else f" (joined by `{link.by[0]}`)" if link.by else " (paired by row order)"
        for name in link.table.cells.columns:
            if name not in link.by:
                cells, in_training = _with_training(link, name, links, rows)
                yield Feature(Values(cells), f"column `{name}` of {file}{how}", file, name, in_training=in_training)
        if link.is_by_key and not covers_test(link, rows) and link.table.height == link.table.cells.height:
            listed = Values(pl.Series(np.where(link.places >= 0, "listed", "")))
            in_training = bool((link.places[rows.test_count :] >= 0).any()) or None
            yield Feature(listed, f"a row's presence in {file}", file, in_training=in_training)


def _with_training(link: Link, name: str, links: list[Link], rows: Rows) -> tuple[pl.Series, bool | None]:
    """A column's test cells, followed by the training cells of a column of that name."""
    cells, training, count = link.cells(name), rows.training, rows.test_count
    if training is None:
        return cells, None
    if name in training.label_columns or any(name in names for names in rows.hidden.names.values()):
        return cells, None
    if name in training.table.cells.columns:
        return pl.concat([cells[:count], training.table.cells[name].gather(rows.training_places)]), True
    # Where ids start again on each side, a test table seems to hold training rows.
    for other in sorted([link, *links], key=lambda other: -(other.places[count:] >= 0).sum()):
        is_own = np.isin(other.places[count:], other.places[:count], invert=True) & (other.places[count:] >= 0)
        if name in other.table.cells.columns and is_own.any():
            return pl.concat([cells[:count], other.cells(name)[count:]]), True
    return cells, False if link.is_by_key and training.keys is not None else None
