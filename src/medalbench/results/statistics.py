"""Rates and their uncertainty. `won` is a boolean array with a row per competition and a column per seed."""

from math import comb

import msgspec
import numpy as np
from numpy.typing import NDArray

Outcomes = NDArray[np.bool_]

RESAMPLES = 10_000


class Rate(msgspec.Struct, frozen=True):
    """A percentage, as the mean over seeds. One seed has no standard error."""

    mean: float
    sem: float | None


def rate(won: Outcomes) -> Rate:
    competitions, seeds = won.shape
    wins_by_seed = won.sum(axis=0)
    sem = 100 * float(wins_by_seed.std(ddof=1)) / competitions / seeds**0.5 if seeds > 1 else None
    return Rate(100 * int(wins_by_seed.sum()) / won.size, sem)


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
