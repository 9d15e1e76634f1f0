"""Ids, row order, file sizes and times. They should say nothing about the answer, so a weaker relation counts."""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from medalbench.audit.leaks import chance
from medalbench.audit.leaks.columns import pairs_of, report
from medalbench.audit.leaks.features import Clue, Feature, Pair
from medalbench.audit.leaks.findings import Ledger
from medalbench.audit.leaks.linking import Link, covers_test
from medalbench.audit.leaks.rows import Rows
from medalbench.audit.leaks.values import EXTENSION, Values, take
from medalbench.metrics.arrays import Integers

# The share of the answer's entropy that is explained. 0.08 is about an AUC of 0.7.
WEAK = 0.08
# For a file's size or a date, which have honest ties to the answer: a fuller picture compresses worse.
STRONG = 0.5
_NEIGHBOURS = 0.35
_COUNTER = re.compile(r"(^|[^a-z])(id|uid|uuid|idx|index|row|key|serial|no|number)$|^unnamed|^$", re.I | re.A)
_FEWEST_ROWS = 12


@dataclass(frozen=True)
class Structure:
    """What the test rows are openly sorted or grouped by. An order that only repeats it tells nothing new."""

    columns: list[Values]
    # The starts of the ids, such as `patient7` of `patient7_3`.
    prefixes: list[Values]

    def independent(self, pair: Pair) -> Integers:
        """The test rows in the feature's order: one of each group, and none if a public column has that order."""
        order = pair.x.order
        rows = pair.test[~np.isnan(order[pair.test])]
        rows = fewest = rows[np.lexsort((np.random.default_rng(0).random(len(rows)), order[rows]))]
        for values in (values for values in [*self.columns, *self.prefixes] if values is not pair.x):
            codes = values.codes[rows]
            starts = np.flatnonzero(np.diff(codes, prepend=-1))
            ends = np.append(starts[1:], len(rows))
            is_grouped = 1 < len(starts) <= 1.1 * np.count_nonzero(np.bincount(codes))
            if is_grouped and len(starts) < len(fewest) and (ends - starts).max() < 0.9 * len(rows):
                fewest = rows[np.random.default_rng(0).integers(starts, ends)]
        for values in self.columns:
            if values is not pair.x and (values.is_numeric or values.is_date) and _rises_with(values, rows):
                return rows[:0]
        return fewest

    def has_slots(self, count: int) -> bool:
        """Whether many subjects have several rows each, so that the rest of an id says what is asked."""
        return any(12 <= len(np.unique(prefix.codes[:count])) <= count / 2 for prefix in self.prefixes)

    def repeats(self, values: Values, rows: Integers) -> bool:
        """Whether a public column says the same."""
        count = len(np.unique(values.codes[rows]))
        return any(
            count
            == len(np.unique(other.codes[rows]))
            == len(np.unique(other.codes[rows] * len(values.codes) + values.codes[rows]))
            for other in self.columns
        )


def _rises_with(values: Values, rows: Integers) -> bool:
    steps = np.diff(values.order[rows])
    up, down = int((steps > 0).sum()), int((steps < 0).sum())
    return up + down >= _FEWEST_ROWS and max(up, down) > 0.98 * (up + down)


def is_counter(feature: Feature, rows: Rows) -> bool:
    """Whether a column is a further id: by its name, and by having a value for each row."""
    is_unique = len(np.unique(feature.values.codes[: rows.test_count])) > 0.95 * rows.test_count
    name = re.sub("(?<=[a-z])(?=I[dD]$)", " ", feature.column or "?")
    return is_unique and bool(_COUNTER.search(name))


def structure_of(features: list[Feature], rows: Rows) -> Structure:
    answers = {name for names in rows.hidden.names.values() for name in names}
    columns = [f.values for f in features if f.column and f.column not in answers and not is_counter(f, rows)]
    keys = [Values(key) for key in rows.hidden.keys]
    columns += [key for key in keys if len(keys) > 1 or key.is_date]
    prefixes = [Values(keys[0].raw.str.extract(rf"^((?:[^-_/]+[-_/]){{{n}}})")) for n in (1, 2, 3)]
    return Structure(columns, [keys[0], *prefixes])


def id_features(links: list[Link], rows: Rows) -> Iterator[Feature]:
    """Keys of several columns, and dates, describe a row as its other columns do."""
    if rows.hidden.keys.width == 1 and not rows.ids.is_date:
        name = rows.hidden.keys.columns[0]
        lists = [link.table.file for link in links if link.is_by_key and covers_test(link, rows)]
        file = max(lists, key=lambda file: "test" in file, default=".")
        ids = Values(rows.ids.raw.str.replace(EXTENSION, ""))
        in_training = bool(ids.filled[rows.test_count :].any()) or None
        if np.mean(ids.text.str.count_matches(" ").to_numpy()) < 2:
            yield Feature(ids, f"the id `{name}`", file, None, "predictive-id", in_training)


def position_features(links: list[Link], rows: Rows) -> Iterator[Feature]:
    seen = set()
    for link in links:
        if link.is_by_key and covers_test(link, rows):
            places = take(link.table.places, link.places)
            if (order := places[: rows.test_count].arg_sort().to_numpy().tobytes()) not in seen:
                seen.add(order)
                is_shared = link.table.height >= rows.hidden.total + 0.9 * (rows.count - rows.test_count)
                values, title = Values((places + 1).cast(pl.String)), f"the row number in {link.table.file}"
                yield Feature(values, title, link.table.file, None, "predictive-order", is_shared or None)


def compare_order(feature: Feature, bar: float, structure: Structure, rows: Rows, ledger: Ledger) -> None:
    with ledger.guard(feature.file):
        pieces = [feature, *feature.parts(), *(_ends(feature) if bar == WEAK else ())]
        for pair in (pair for piece in pieces for pair in pairs_of(piece, rows) if pair.y.nature != "text"):
            ledger.comparisons += 1
            classes = _classes(pair)
            clues = list(_by_order(pair, classes, structure.independent(pair), bar))
            is_slot = (
                feature.kind == "predictive-id" and structure.has_slots(rows.test_count) and pair.y.class_count < 12
            )
            if (pair.feature is not feature or not pair.x.is_numeric) and not is_slot:
                clues += _by_value(pair, classes, structure, bar)
            if clues:
                best = min(clues, key=lambda clue: clue.log_chance)
                report(pair, best._replace(log_chance=best.log_chance + math.log(20)), rows, ledger)


def _ends(feature: Feature) -> Iterator[Feature]:
    text = feature.values.text
    if feature.kind in ("predictive-id", "predictive-file-name") and not feature.values.is_numeric:
        ends = {"first character": text.str.head(1), "last character": text.str.tail(1), "length": text.str.len_chars()}
        for name, cells in ends.items():
            yield replace(feature, values=Values(cells.cast(pl.String)), title=f"the {name} of {feature.title}")


def _classes(pair: Pair) -> Integers:
    """A number counts by its quarter."""
    if pair.y.nature == "classes":
        return pair.y.codes
    quartiles = np.quantile(pair.y.numbers[pair.test], [0.25, 0.5, 0.75])
    return np.searchsorted(quartiles, pair.y.numbers)


def _by_order(pair: Pair, classes: Integers, rows: Integers, bar: float) -> Iterator[Clue]:
    x, y = pair.x.order[rows], classes[rows]
    distinct = len(np.unique(x))
    if len(rows) < _FEWEST_ROWS or (
        pair.feature.kind != "predictive-file-size"
        and distinct < len(rows) / 2
        and pair.feature.kind != "predictive-time"
    ):
        return
    like = pair.answer if pair.y.nature == "classes" else f"the quarter of {pair.answer}"
    groupings = {
        f"cut into {count} stretches": chance.bins(x, count) for count in (2, 3, 5, 10, 30) if count * 4 <= len(x)
    }
    if (
        pair.x.is_numeric
        and len(rows) > 0.8 * pair.x.filled[pair.test].sum()
        and (x == np.rint(x)).all()
        and np.abs(x).max() < 2**53
    ):
        for divisor in sorted({2, 3, 4, 5, 10, min(pair.y.class_count, 100)}):
            groupings[f"by its remainder after division by {divisor}"] = (x % divisor).astype(np.int64)
    for how, groups in groupings.items():
        if (found := chance.information(groups, y)).share >= bar:
            yield Clue(f"predicts {like}: {how}, {_hits(groups, y)}", found.log_chance, rows[0])
    if (found := chance.agreement(y[:-1], y[1:])).share >= max(_NEIGHBOURS, 1.5 * bar):
        says = f"sorts the test rows by {like}: {int((y[:-1] == y[1:]).sum()):,} of {len(y) - 1:,} neighbours share it"
        yield Clue(f"{says}, where luck gives {_luck(y):.0%}", found.log_chance, rows[0])
    train = pair.train[~np.isnan(pair.x.order[pair.train])]
    if len(train):
        train = train[np.argsort(pair.x.order[train], kind="stable")]
        guessed = classes[train[np.searchsorted(pair.x.order[train], x).clip(max=len(train) - 1)]]
        if (found := chance.agreement(guessed, y)).share >= max(_NEIGHBOURS, 1.5 * bar):
            says = f"predicts {like}: the next training row in that order has it in {int((guessed == y).sum()):,} of "
            yield Clue(
                f"{says}{len(y):,} test rows, where luck gives {_luck(y):.0%}", found.log_chance, rows[guessed == y][0]
            )


def _by_value(pair: Pair, classes: Integers, structure: Structure, bar: float) -> Iterator[Clue]:
    """A piece with few values, such as a prefix. It must recur in training, or it names a held-out group."""
    x, y = pair.x.codes[pair.test], classes[pair.test]
    distinct = len(np.unique(x))
    if len(pair.train) and np.isin(x, pair.x.codes[pair.train]).mean() > 0.5:
        most = len(x) // 4
    else:
        most = (
            pair.y.class_count
            if pair.y.nature == "classes" and len(np.unique(pair.x.codes[pair.train])) <= 2 * distinct
            else 0
        )
    if (
        distinct <= most
        and (found := chance.information(x, y)).share >= bar
        and not structure.repeats(pair.x, pair.test)
    ):
        yield Clue(f"predicts {pair.answer}: by its {distinct:,} values, {_hits(x, y)}", found.log_chance, pair.test[0])


def _hits(groups: Integers, y: Integers) -> str:
    groups = chance.dense(groups)
    right = int((chance.commonest(groups, y, groups.max() + 1)[groups] == y).sum())
    return f"it gives {right:,} of {len(y):,} test rows, where one guess for all gives {np.bincount(y).max():,}"


def _luck(y: Integers) -> float:
    return float(((np.bincount(y) / len(y)) ** 2).sum())


def bookkeeping_columns(features: list[Feature], rows: Rows) -> Iterator[tuple[Feature, float]]:
    """Further ids and dates among the columns, each with its bar. A number may well follow the calendar."""
    for feature in features:
        if is_counter(feature, rows):
            yield replace(feature, kind="predictive-id"), WEAK
        elif feature.values.is_date and all(target.nature == "classes" for target in rows.targets):
            yield replace(feature, kind="predictive-time"), STRONG
