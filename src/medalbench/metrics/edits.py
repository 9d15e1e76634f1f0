"""Levenshtein distances: inserting, deleting and replacing an item cost 1 each."""

import os
from concurrent.futures import ThreadPoolExecutor

import polars as pl

# Only this many rows a thread are Python objects at once.
_BATCH_ROWS = 10_000
# Trying a narrow band first is quicker for good predictions. The distance stays exact.
_LIKELY_DISTANCE = 31


def mean_edit_distance(truth: pl.Series, predicted: pl.Series) -> float:
    """The mean distance between texts, in Unicode code points."""
    return _total_distance(truth, predicted) / len(truth)


def edits_per_true_item(truth: pl.Series, predicted: pl.Series) -> float:
    """The distances between lists, added up and divided by the number of true items."""
    # rapidfuzz compares items by their hashes, and those of different integers can be equal.
    true, guessed = (lists.cast(pl.List(pl.String)) for lists in (truth, predicted))
    return _total_distance(true, guessed) / max(int(truth.list.len().sum()), 1)


def _total_distance(truth: pl.Series, predicted: pl.Series) -> int:
    from rapidfuzz.distance import Levenshtein
    from rapidfuzz.process import cpdist

    def of_batch(start: int) -> int:
        true, guessed = (side.slice(start, _BATCH_ROWS).to_list() for side in (truth, predicted))
        return int(cpdist(true, guessed, scorer=Levenshtein.distance, score_hint=_LIKELY_DISTANCE).sum())

    with ThreadPoolExecutor(min(8, os.cpu_count() or 1)) as pool:
        return sum(pool.map(of_batch, range(0, len(truth), _BATCH_ROWS)))
