"""The array types and small operations that metrics share.

Items that belong to numbered groups, such as the runs or boxes of each row, are kept in flat arrays.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float64]
Integers = NDArray[np.int64]
Mask = NDArray[np.bool_]


def average_ranks(values: NDArray[Any]) -> Floats:
    """Ranks from 1, with tied values sharing their mean rank."""
    _, group, sizes = np.unique(values, return_inverse=True, return_counts=True)
    return np.asarray((np.cumsum(sizes) - (sizes - 1) / 2)[group], dtype=np.float64)


def expand(counts: Integers) -> tuple[Integers, Integers]:
    """For groups of these sizes laid end to end: each item's group, and its place in that group."""
    groups = np.repeat(np.arange(len(counts)), counts)
    return groups, np.arange(len(groups)) - (np.cumsum(counts) - counts)[groups]


def places_in_groups(sorted_groups: Integers) -> Integers:
    """Each item's place in its group, from 0."""
    return np.arange(len(sorted_groups)) - np.searchsorted(sorted_groups, sorted_groups)


def first_of_each(values: Integers) -> Integers:
    """The place where each distinct value first occurs, in ascending order of place."""
    return np.sort(np.unique(values, return_index=True)[1])
