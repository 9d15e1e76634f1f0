"""Rates, their uncertainty, and the paired test of two agents.

Each array of outcomes has a row per competition and a column per seed. Two arrays list the same competitions.
"""

from collections.abc import Sequence
from functools import lru_cache
from math import comb

import msgspec
import numpy as np
from numpy.typing import NDArray

Outcomes = NDArray[np.bool_]

RESAMPLES = 10_000
LEVEL = 0.05
# Five competitions that all move one way give p = 2 / 2**5, which is still above the level.
FEWEST_COMPETITIONS = 6
_DRAWN_BITS = 15
# The normal quantiles of a two-sided 5% test and of 80% power, added.
_STANDARD_ERRORS_TO_DETECT = 1.960 + 0.842


class Rate(msgspec.Struct, frozen=True):
    """A percentage, as the mean over seeds. One seed has no standard error."""

    mean: float
    sem: float | None


def rate(won: Outcomes | NDArray[np.float64]) -> Rate:
    competitions, seeds = won.shape
    wins_by_seed = won.sum(axis=0)
    sem = 100 * float(wins_by_seed.std(ddof=1)) / competitions / seeds**0.5 if seeds > 1 else None
    return Rate(100 * float(wins_by_seed.sum()) / won.size, sem)


def bootstrap_interval(won: Outcomes) -> tuple[float, float] | None:
    """The 95% percentile interval of the rate when competitions are drawn again, each with all its seeds.

    There is none where all competitions have the same rate: every draw would agree, and feign certainty.
    """
    wins, competitions = np.unique(won.sum(axis=1), return_counts=True)
    if len(wins) == 1:
        return None
    drawn = np.random.default_rng(0).multinomial(len(won), competitions / len(won), size=RESAMPLES)
    low, high = np.quantile(100 * (drawn @ wins) / won.size, [0.025, 0.975])
    return float(low), float(high)


def pass_at_k(won: Outcomes, k: int) -> float:
    """The percentage of competitions with a win among k seeds, averaged over all choices of those seeds."""
    seeds: int = won.shape[1]
    choices = len(won) * comb(seeds, k)
    without_a_win = sum(comb(seeds - int(wins), k) for wins in won.sum(axis=1))
    return 100 * (choices - without_a_win) / choices


class PairedTest(msgspec.Struct, frozen=True, kw_only=True):
    """B minus A, in points. The 95% interval leaves out zero exactly when the test rejects."""

    difference: float
    interval: tuple[float, float]
    p_value: float
    significant: bool


class PairedDifference(PairedTest, frozen=True, kw_only=True):
    detectable_difference: float | None


def paired_difference(a: Outcomes, b: Outcomes) -> PairedDifference:
    """The test of two rates."""
    test = _paired_test(a.astype(np.int64), b.astype(np.int64), whole=1)
    return PairedDifference(**msgspec.structs.asdict(test), detectable_difference=_detectable_difference(a, b))


def paired_shares(a: NDArray[np.float64], b: NDArray[np.float64]) -> PairedTest:
    """The same test of values from 0 to 1, such as percentiles."""
    whole = 10**6
    return _paired_test(np.rint(a * whole).astype(np.int64), np.rint(b * whole).astype(np.int64), whole)


def holm(p_values: Sequence[float], tests: int = 0) -> list[float]:
    """Holm's correction for many comparisons. `tests` is the size of the family, where only a part of it was made."""
    corrected, highest = [1.0] * len(p_values), 0.0
    for rank, place in enumerate(np.argsort(p_values).tolist()):
        highest = max(highest, min(1.0, (max(tests, len(p_values)) - rank) * p_values[place]))
        corrected[place] = highest
    return corrected


def _paired_test(a: NDArray[np.int64], b: NDArray[np.int64], whole: int) -> PairedTest:
    """The values are whole numbers from 0 to `whole`, so that ties are exact."""
    seeds_a, seeds_b = a.shape[1], b.shape[1]
    differences = b.sum(axis=1) * seeds_a - a.sum(axis=1) * seeds_b
    points = 100 / (seeds_a * seeds_b * whole)
    p_value, low, high = _swap_test(differences)
    if seeds_a != seeds_b:
        # Unequal seeds skew the differences of equal agents, and swapping alone would raise false alarms.
        p_value = max(p_value, _shuffle_test(a, b) if whole == 1 else _drawn_shuffle_test(a, b))
        if p_value > LEVEL:
            low, high = min(low, 0), max(high, 0)
    return PairedTest(
        difference=float(differences.mean()) * points,
        interval=(max(low * points, -100.0), min(high * points, 100.0)),
        p_value=p_value,
        significant=p_value <= LEVEL,
    )


def _swap_test(differences: NDArray[np.int_]) -> tuple[float, float, float]:
    """The p-value of swapping A and B within competitions, and the shifts that this test would not reject.

    A swap lowers the total exactly when the swapped competitions' mean is positive. So the means of all subsets give
    both: the p-value is their share on the far side of zero, and the interval is their middle 95%.
    """
    subsets, sizes = _subsets(len(differences))
    # Not `@`: its threads cost more than they save on a busy machine.
    means = np.sort(np.einsum("ij,j->i", subsets, differences.astype(float)) / sizes)
    # The empty subset is the observed result, and counts on both sides.
    draws = len(means) + 1
    far_side = 1 + min(int((means <= 0).sum()), int((means >= 0).sum()))
    p_value = min(1.0, 2 * far_side / draws)
    outside = int(draws * LEVEL / 2)
    if not outside:
        return p_value, -np.inf, np.inf
    return p_value, float(means[outside - 1]), float(means[-outside])


@lru_cache(maxsize=1)
def _subsets(size: int) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
    """Subsets that are not empty, as rows of 0 and 1, and their sizes: all where they are few, else a fixed draw."""
    if size <= _DRAWN_BITS:
        rows = np.arange(2**size)[:, None] >> np.arange(size) & 1
    else:
        rows = np.random.default_rng(0).integers(2, size=(2**_DRAWN_BITS - 1, size))
    subsets = rows[rows.any(axis=1)].astype(np.float64)
    return subsets, subsets.sum(axis=1)


def _shuffle_test(a: NDArray[np.int64], b: NDArray[np.int64]) -> float:
    """The exact p-value of dealing each competition's attempts out to A and B again."""
    seeds_a, seeds_b = a.shape[1], b.shape[1]
    chances = np.ones(1)
    for wins in (a.sum(axis=1) + b.sum(axis=1)).tolist():
        deals = comb(seeds_a + seeds_b, wins)
        chances_here = [comb(seeds_b, to_b) * comb(seeds_a, wins - to_b) / deals for to_b in range(wins + 1)]
        chances = np.convolve(chances, chances_here)
    observed = int(b.sum())
    return min(1.0, 2 * float(min(chances[: observed + 1].sum(), chances[observed:].sum())))


def _drawn_shuffle_test(a: NDArray[np.int64], b: NDArray[np.int64]) -> float:
    """The same from a fixed draw of deals, for values other than 0 and 1."""
    generator, totals = np.random.default_rng(0), np.zeros(RESAMPLES - 1, dtype=np.int64)
    for row in np.hstack([b, a]):
        totals += generator.permuted(np.tile(row, (len(totals), 1)), axis=1)[:, : b.shape[1]].sum(axis=1)
    far_side = 1 + min(int((totals <= b.sum()).sum()), int((totals >= b.sum()).sum()))
    return min(1.0, 2 * far_side / RESAMPLES)


def _detectable_difference(a: Outcomes, b: Outcomes) -> float | None:
    """About the smallest true gain, spread over many competitions, that the test finds three times in four."""
    competitions, seeds_a, seeds_b = len(a), a.shape[1], b.shape[1]
    if competitions < FEWEST_COMPETITIONS:
        return None
    variance = np.hstack([a, b]).var(axis=1, ddof=1).sum() * (1 / seeds_a + 1 / seeds_b)
    # In competitions won. Medals come whole, which costs the test about one of them.
    one_medal = 1 / min(seeds_a, seeds_b)
    needed = max(_STANDARD_ERRORS_TO_DETECT * float(variance) ** 0.5 + one_medal, FEWEST_COMPETITIONS * one_medal)
    return min(100.0, 100 * needed / competitions)
