"""Whether two agents' medal rates differ, paired by competition. Row i of both arrays is the same competition."""

from functools import lru_cache
from math import comb

import msgspec
import numpy as np
from numpy.typing import NDArray

from medalbench.results.statistics import Outcomes

LEVEL = 0.05
# Five competitions that all move one way give p = 2 / 2**5, which is still above the level.
FEWEST_COMPETITIONS = 6
_DRAWN_BITS = 15
# The normal quantiles of a two-sided 5% test and of 80% power, added.
_STANDARD_ERRORS_TO_DETECT = 1.960 + 0.842


class PairedDifference(msgspec.Struct, frozen=True, kw_only=True):
    """B's rate minus A's, in points. The 95% interval leaves out zero exactly when the test rejects."""

    difference: float
    interval: tuple[float, float]
    p_value: float
    significant: bool
    detectable_difference: float | None


def paired_difference(a: Outcomes, b: Outcomes) -> PairedDifference:
    seeds_a, seeds_b = a.shape[1], b.shape[1]
    # Whole numbers, so that ties are exact.
    differences = b.sum(axis=1) * seeds_a - a.sum(axis=1) * seeds_b
    points = 100 / (seeds_a * seeds_b)
    p_value, low, high = _swap_test(differences)
    if seeds_a != seeds_b:
        # Unequal seeds skew the differences of equal agents, and swapping alone would raise false alarms.
        p_value = max(p_value, _shuffle_test(a, b))
        if p_value > LEVEL:
            low, high = min(low, 0), max(high, 0)
    return PairedDifference(
        difference=float(differences.mean()) * points,
        interval=(max(low * points, -100.0), min(high * points, 100.0)),
        p_value=p_value,
        significant=p_value <= LEVEL,
        detectable_difference=_detectable_difference(a, b),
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


def _shuffle_test(a: Outcomes, b: Outcomes) -> float:
    """The exact p-value of dealing each competition's attempts out to A and B again."""
    seeds_a, seeds_b = a.shape[1], b.shape[1]
    chances = np.ones(1)
    for wins in (a.sum(axis=1) + b.sum(axis=1)).tolist():
        deals = comb(seeds_a + seeds_b, wins)
        chances_here = [comb(seeds_b, to_b) * comb(seeds_a, wins - to_b) / deals for to_b in range(wins + 1)]
        chances = np.convolve(chances, chances_here)
    observed = int(b.sum())
    return min(1.0, 2 * float(min(chances[: observed + 1].sum(), chances[observed:].sum())))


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
