"""Metrics on texts: shared words, and Levenshtein distances (inserting, deleting and replacing cost 1 each)."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import polars as pl

# Python's str.split also cuts at four control characters that Unicode does not call white space.
_WORD = r"[^\s\x1c-\x1f]+"
_NOT_SINGLE_SPACED = r"[^\S ]|[\x1c-\x1f]|  |^ | $|^$"
# Only this many rows a thread are Python objects at once.
_BATCH_ROWS = 10_000
# Trying a narrow band first is quicker for good predictions. The distance stays exact.
_LIKELY_DISTANCE = 31


def split_words(text: pl.Series) -> pl.Series:
    """Each text's words, as Python's str.split gives them."""
    # Cutting at a fixed character is several times quicker than matching each word.
    return text.str.extract_all(_WORD) if text.str.contains(_NOT_SINGLE_SPACED).any() else text.str.split(" ")


def mean_word_jaccard(truth: pl.Series, predicted: pl.Series) -> float:
    """The mean share of lower-cased words that both sides have, among those that either has; 0 if there are none."""
    true, guessed = (split_words(text.str.to_lowercase()) for text in (truth, predicted))
    shared = true.list.set_intersection(guessed).list.len().to_numpy()
    either = true.list.set_union(guessed).list.len().to_numpy()
    return float(np.mean(shared / np.maximum(either, 1)))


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
