"""How strong a relation is, and how likely luck alone would show it.

Chances are natural logarithms. Those for classes come from likelihood ratios, which stay on the safe side for few rows
and rare classes, where the chi-squared approximation does not.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import gammaln

from medalbench.metrics.arrays import Floats, Integers, average_ranks


class Strength(NamedTuple):
    # 0 for what luck gives, 1 for a perfect relation.
    share: float
    log_chance: float


NONE = Strength(0.0, 0.0)


def agreement(guessed: Integers, actual: Integers) -> Strength:
    """Cohen's kappa of two rows of codes."""
    if len(actual) < 2:
        return NONE
    frequency = np.bincount(actual, minlength=guessed.max() + 1) / len(actual)
    right, expected = guessed == actual, frequency[guessed].mean()
    if expected > 1 - 1e-12 or right.mean() <= expected + 1e-12:
        return NONE
    kappa = float((right.mean() - expected) / (1 - expected))
    return Strength(kappa, -float(np.log(kappa * right / frequency[actual] + 1 - kappa).sum()))


def information(groups: Integers, classes: Integers) -> Strength:
    """The share of the classes' entropy that knowing the group saves, after the cost of learning each group."""
    groups, classes = dense(groups), dense(classes)
    counts = np.bincount(classes)
    if len(counts) < 2:
        return NONE
    frequency = counts / len(classes)
    entropy = -float(counts @ np.log(frequency))
    cells, in_cell = np.unique(groups * len(counts) + classes, return_counts=True)
    saved = 0.0
    for weight in (0.5, 4.0):
        prior = weight * frequency[cells % len(counts)]
        likelihood = (gammaln(in_cell + prior) - gammaln(prior)).sum()
        likelihood -= (gammaln(np.bincount(groups) + weight) - gammaln(weight)).sum()
        saved = max(saved, float(likelihood) + entropy)
    return Strength(saved / entropy, math.log(2) - saved)


def correlation(first: Floats, second: Floats) -> float:
    if len(first) < 3 or np.ptp(first) == 0 or np.ptp(second) == 0:
        return 0.0
    first, second = (part / np.abs(part).max() for part in (first, second))
    return float(np.corrcoef(first, second)[0, 1])


def of_explaining(share: float, rows: int, parameters: int = 1) -> float:
    """The chance that a fit explains this share of a variance, and no less than that of one order of the rows."""
    return max((rows - parameters - 1) / 2 * math.log(max(1 - share, 1e-300)), math.log(2) - math.lgamma(rows + 1))


def of_arrangement(codes: Integers) -> float:
    """The chance that shuffling gives one particular arrangement of these values."""
    return float(gammaln(np.bincount(codes) + 1).sum() - gammaln(len(codes) + 1))


def of_hits(hits: int, tries: int, rate: float) -> float:
    """Chernoff's bound on so many hits at this rate."""
    share = hits / max(tries, 1)
    if share <= rate:
        return 0.0
    misses = (tries - hits) * math.log((1 - rate) / (1 - share)) if hits < tries else 0.0
    return hits * math.log(rate / share) + misses


def dense(values: Integers | Floats) -> Integers:
    """Codes from 0, in the order of the values."""
    return np.unique(values, return_inverse=True)[1]


def ranks(values: Floats) -> Floats:
    return average_ranks(values) - 1


def bins(values: Floats, count: int) -> Integers:
    """Stretches of about equal size. Equal values stay together."""
    return (ranks(values) * count / len(values)).astype(np.int64)


def commonest(groups: Integers, codes: Integers, size: int) -> Integers:
    """For each of `size` groups its most frequent code, or -1."""
    width, found = codes.max() + 1, np.full(size, -1)
    cells, counts = np.unique(groups * width + codes, return_counts=True)
    cells = cells[np.argsort(counts, kind="stable")]
    found[cells // width] = cells % width
    return found
