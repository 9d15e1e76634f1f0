"""Metrics on the words of a text."""

import numpy as np
import polars as pl

# Python's str.split also cuts at four control characters that Unicode does not call white space.
_WORD = r"[^\s\x1c-\x1f]+"
_NOT_SINGLE_SPACED = r"[^\S ]|[\x1c-\x1f]|  |^ | $|^$"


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
