"""Items that belong to numbered groups, such as the runs or boxes of each row, kept in flat arrays."""

import numpy as np

from medalbench.metrics.arrays import Integers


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
