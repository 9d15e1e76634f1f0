"""Numbers that follow the answer more closely than a measurement does: scaled, rounded or slightly noisy copies."""

import math
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from medalbench.data.leaks import chance
from medalbench.data.leaks.features import Clue, Pair
from medalbench.metrics.arrays import Floats, Integers

# A copy with noise of a seventh of the answer's spread. Petal length and width correlate at 0.96.
_CORRELATION = 0.99
_CORRELATION_FOR_TEST_ONLY = 0.9
# The distance between neighbouring classes, in standard deviations within a class.
_APART = 8.5
_APART_IF_SUSPECT = 4.5
_FEWEST_ROWS = 8


def _numeric_subsets(pair: Pair) -> list[tuple[Integers, Integers]]:
    if not pair.x.is_numeric:
        return []
    has_number = ~np.isnan(pair.x.numbers)
    subsets = [(test[has_number[test]], train[has_number[train]]) for test, train in pair.subsets()]
    return [(test, train) for test, train in subsets if len(test) >= _FEWEST_ROWS]


def follows_number(pair: Pair) -> Clue | None:
    if pair.y.nature == "text" or not pair.y.is_numeric or pair.y.class_count < 3:
        return None
    x, y = pair.x.numbers, pair.y.numbers
    for test, train in _numeric_subsets(pair):
        test, train = test[~np.isnan(y[test])], train[~np.isnan(y[train])]
        if len(np.unique(y[test])) < 3:
            continue
        on_test = _closeness(x[test], y[test])
        if abs(on_test) >= _CORRELATION_FOR_TEST_ONLY:
            on_train = abs(_closeness(x[train], y[train])) if len(train) >= _FEWEST_ROWS else None
            is_new = pair.is_test_only or (on_train is not None and on_train < 0.5)
            pooled = (
                abs(on_test)
                if on_train is None
                else np.average([abs(on_test), on_train], weights=[len(test), len(train)])
            )
            if is_new or pooled >= _CORRELATION or 1 - abs(on_test) < (1 - pooled) / 20:
                says = f"follows {pair.answer} with a correlation of {on_test:.4f} over {pair.among(test)}"
                says += "" if on_train is None else f" (its size in training is {on_train:.4f})"
                log_chance = max(chance.of_explaining(on_test**2, len(test)), _of_sorting(x[test], y[test]))
                return Clue(says, log_chance, test[0])
        if _is_rounded(x[test], y[test]) and (len(test) >= 100 or _is_rounded(x[train], y[train]) or not len(train)):
            says = f"is {pair.answer} rounded or binned: its values never overlap in it, over {pair.among(test)}"
            return Clue(says, _of_sorting(x[test], y[test]), test[0])
    return None


def _closeness(x: Floats, y: Floats) -> float:
    """The stronger of Spearman's and Pearson's correlation. For the latter, no few outliers may decide."""
    by_rank = chance.correlation(chance.ranks(x), chance.ranks(y))
    # Two far clusters correlate with anything that tells them apart, unless the answer is itself that coarse.
    if abs(by_rank) < (0.9 if len(np.unique(y)) > 0.8 * len(y) else 0.3):
        return by_rank
    clipped = (np.clip(part, *np.quantile(part, [0.05, 0.95])) for part in (x, y))
    return max(by_rank, chance.correlation(*clipped), key=abs)


def _of_sorting(x: Floats, y: Floats) -> float:
    return math.log(2) + max(chance.of_arrangement(chance.dense(part)) for part in (x, y))


def _is_rounded(x: Floats, y: Floats) -> bool:
    if not 2 <= len(np.unique(x)) <= len(np.unique(y)) / 2:
        return False
    for sign in (1, -1):
        order = np.lexsort((sign * x, y))
        if ((steps := np.diff(sign * x[order])) >= 0).all():
            # Bins touch. Honest kinds of example that never overlap lie far apart.
            return bool(np.diff(y[order])[steps > 0].min() <= max(y.std() / 2, np.diff(np.unique(y)).min()))
    return False


class _Cluster(NamedTuple):
    mean: float
    spread: float
    low: float
    high: float
    size: int
    label: float


def separates_classes(pair: Pair) -> Clue | None:
    if pair.y.nature != "classes":
        return None
    for test, train in _numeric_subsets(pair):
        clusters = _clusters(pair, test)
        if len(clusters) < 2 or len(test) < 4 * len(clusters) or (apart := _apart(clusters)) < 2:
            continue
        pooled = _clusters(pair, np.append(test, train))
        is_new = pair.is_test_only or (len(train) > len(test) and _apart(_clusters(pair, train)) < min(1, apart / 4))
        bar = _APART_IF_SUSPECT if is_new or _is_on_labels(clusters) else _APART
        log_chance = chance.of_arrangement(pair.y.codes[test]) + math.lgamma(len(clusters) + 1)
        # Noise is alike in all classes, which measurements seldom are.
        spreads = [cluster.spread for cluster in (clusters if is_new else pooled) if cluster.size >= 20]
        is_even = not spreads or max(spreads) <= 1.6 * min(spreads)
        if (is_even and _apart(clusters if is_new else pooled) >= bar) or apart >= 2 * _APART:
            says = f"is {pair.answer} with a little noise: over {pair.among(test)}, its classes lie about "
            return Clue(says + f"{min(apart, 999):.0f}  standard deviations apart", log_chance, test[0])
        if _is_cut(pooled):
            says = f"determines {pair.answer}: its classes meet at {pooled[0].high:g} and never overlap"
            return Clue(f"{says}, over {pair.among(test)} and {len(train):,} training rows", log_chance, test[0])
    return None


def _clusters(pair: Pair, rows: Integers) -> list[_Cluster]:
    """The feature in each class, in rising order."""
    rows = rows[np.argsort(pair.y.codes[rows], kind="stable")]
    starts = np.flatnonzero(np.diff(pair.y.codes[rows], prepend=-1))
    x, sizes = pair.x.numbers[rows], np.diff(starts, append=len(rows))
    means = np.add.reduceat(x, starts) / sizes
    spreads = np.sqrt(np.add.reduceat((x - np.repeat(means, sizes)) ** 2, starts) / np.maximum(sizes - 1, 1))
    lows, highs = np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)
    return sorted(map(_Cluster, means, spreads, lows, highs, sizes, pair.y.numbers[rows[starts]]))


def _apart(clusters: list[_Cluster]) -> float:
    if len(clusters) < 2:
        return 0.0
    within = math.sqrt(sum(c.size * c.spread**2 for c in clusters) / sum(c.size for c in clusters))
    gap = min(upper.mean - lower.mean for lower, upper in pairwise(clusters))
    return float(gap / max(within, 1e-9 * gap, 1e-100))


def _is_on_labels(clusters: list[_Cluster]) -> bool:
    """Whether each class is centred on its own number."""
    return all(abs(abs(cluster.mean) - abs(cluster.label)) < 0.15 for cluster in clusters)


def _is_cut(clusters: list[_Cluster]) -> bool:
    """Whether the classes were cut from this number: measurements so close together would overlap in many rows."""
    neighbours = list(pairwise(clusters))
    if any(lower.high >= upper.low for lower, upper in neighbours):
        return False
    distances = ((b.mean - a.mean) / (a.spread + b.spread + 1e-100) for a, b in neighbours)
    return bool(sum((a.size + b.size) * ndtr(-z) for (a, b), z in zip(neighbours, distances, strict=True)) >= 8)


def summed_columns(columns: list[Floats], answer: Floats) -> list[tuple[int, int]] | None:
    """The places and signs of a few columns that add up to the answer exactly."""
    rows = np.flatnonzero(~np.isnan(answer))[:2_000]
    usable = [n for n, column in enumerate(columns) if not np.isnan(column[rows]).any()][: len(rows) // 3][:200]
    if len(usable) < 2 or len(np.unique(answer[rows])) < _FEWEST_ROWS:
        return None
    matrix = np.column_stack([columns[n][rows] for n in usable])
    signs = np.rint(np.linalg.lstsq(matrix, answer[rows])[0])
    if not 2 <= np.count_nonzero(signs) <= 6 or np.abs(signs).max() > 1:
        return None
    is_exact = np.abs(matrix @ signs - answer[rows]).max() <= 0.005 * answer[rows].std()
    return [(n, int(sign)) for n, sign in zip(usable, signs, strict=True) if sign] if is_exact else None
