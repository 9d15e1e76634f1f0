"""Ids, row order, file sizes and times. They should say nothing about the answer, so a weaker relation counts.

How the test rows are openly sorted and grouped is allowed for, as that honestly makes neighbours alike.
"""

import math
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from medalbench.data.leaks import chance
from medalbench.data.leaks.columns import pairs_of, report
from medalbench.data.leaks.features import Clue, Feature, Pair
from medalbench.data.leaks.findings import ScanLog
from medalbench.data.leaks.rows import Link, Rows, covers_test
from medalbench.data.leaks.values import EXTENSION, Values, take
from medalbench.metrics.arrays import Integers

_COUNTER = re.compile(r"(^|[^a-z])(id|uid|uuid|idx|index|row|key|serial|no|number)$|^unnamed|^$", re.I | re.A)
_FEWEST_STEPS = 12
# The share of the answer's entropy that is explained. 0.08 is about an AUC of 0.7.
WEAK = 0.08
# For a file's size or a date, which have honest ties to the answer: a fuller picture compresses worse.
STRONG = 0.5
_NEIGHBOURS = 0.35
_FEWEST_ROWS = 12


@dataclass(frozen=True)
class Structure:
    """An order that only repeats that of a public column tells nothing new."""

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
    return up + down >= _FEWEST_STEPS and max(up, down) > 0.98 * (up + down)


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


def compare_order(feature: Feature, bar: float, structure: Structure, rows: Rows, log: ScanLog) -> None:
    with log.guard(feature.file):
        pieces = [feature, *feature.parts(), *(_ends(feature) if bar == WEAK else ())]
        for pair in (pair for piece in pieces for pair in pairs_of(piece, rows) if pair.y.nature != "text"):
            log.comparisons += 1
            classes = _classes(pair)
            clues = list(_by_order(pair, classes, structure.independent(pair), bar))
            is_slot = (
                feature.kind == "predictive-id" and structure.has_slots(rows.test_count) and pair.y.class_count < 12
            )
            if (pair.feature is not feature or not pair.x.is_numeric) and not is_slot:
                clues += _by_value(pair, classes, structure, bar)
            if clues:
                best = min(clues, key=lambda clue: clue.log_chance)
                report(pair, best._replace(log_chance=best.log_chance + math.log(20)), rows, log)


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
    # An id's piece with few values has no order worth the name, but sizes and times do repeat.
    may_repeat = pair.feature.kind in ("predictive-file-size", "predictive-time")
    if len(rows) >= _FEWEST_ROWS and (may_repeat or len(np.unique(pair.x.order[rows])) >= len(rows) / 2):
        if pair.feature.kind == "predictive-file-size" or not _is_recording(classes[rows]):
            yield from _by_stretches(pair, classes, rows, bar)
        yield from _by_neighbours(pair, classes, rows, max(_NEIGHBOURS, 1.5 * bar))


def _is_recording(y: Integers) -> bool:
    """Whether classes come and go in runs, as in a series. That alone tells no answer."""
    runs = np.diff(np.flatnonzero(np.diff(y, prepend=-1, append=-1)))
    return bool(len(runs) > len(np.unique(y)) and np.quantile(runs, 0.25) >= 3)


def _predicted(pair: Pair) -> str:
    return pair.answer if pair.y.nature == "classes" else f"the quarter of {pair.answer}"


def _by_stretches(pair: Pair, classes: Integers, rows: Integers, bar: float) -> Iterator[Clue]:
    x, y = pair.x.order[rows], classes[rows]
    groupings = {f"cut into {n} stretches": chance.bins(x, n) for n in (2, 3, 5, 10, 30) if n * 4 <= len(x)}
    is_whole = pair.x.is_numeric and (x == np.rint(x)).all() and np.abs(x).max() < 2**53
    if is_whole and len(rows) > 0.8 * pair.x.filled[pair.test].sum():
        for divisor in sorted({2, 3, 4, 5, 10, min(pair.y.class_count, 100)}):
            groupings[f"by its remainder after division by {divisor}"] = (x % divisor).astype(np.int64)
    for how, groups in groupings.items():
        if (found := chance.information(groups, y)).share >= bar:
            yield Clue(f"predicts {_predicted(pair)}: {how}, {_hits(groups, y)}", found.log_chance, rows[0])


def _by_neighbours(pair: Pair, classes: Integers, rows: Integers, bar: float) -> Iterator[Clue]:
    """With many classes, no few stretches can tell them, but the next row can."""
    order, y = pair.x.order, classes[rows]
    luck = f"where luck gives {np.square(np.bincount(y) / len(y)).sum():.0%}"
    is_sorted = abs(chance.correlation(chance.ranks(order[rows]), chance.ranks(pair.y.order[rows]))) > 0.9
    if is_sorted and (found := chance.agreement(y[:-1], y[1:])).share >= bar:
        says = f"sorts the test rows by {_predicted(pair)}: {(y[:-1] == y[1:]).sum():,} of {len(y) - 1:,} neighbours"
        yield Clue(f"{says} share it, {luck}", found.log_chance, rows[0])
    if len(train := pair.train[~np.isnan(order[pair.train])]):
        train = train[np.lexsort((np.random.default_rng(0).random(len(train)), order[train]))]
        guessed = classes[train[np.searchsorted(order[train], order[rows]).clip(max=len(train) - 1)]]
        if (found := chance.agreement(guessed, y)).share >= bar:
            right = rows[guessed == y]
            says = f"predicts {_predicted(pair)}: the next training row in that order has it for {len(right):,}"
            yield Clue(f"{says} of {len(y):,} test rows, {luck}", found.log_chance, right[0])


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


def bookkeeping_columns(features: list[Feature], rows: Rows) -> Iterator[tuple[Feature, float]]:
    """Further ids and dates among the columns, each with its bar. A number may well follow the calendar."""
    for feature in features:
        if is_counter(feature, rows):
            yield replace(feature, kind="predictive-id"), WEAK
        elif feature.values.is_date and all(target.nature == "classes" for target in rows.targets):
            yield replace(feature, kind="predictive-time"), STRONG
