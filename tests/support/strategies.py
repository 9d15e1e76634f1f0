"""Inputs for the metrics' property tests."""

import numpy as np
import polars as pl
from hypothesis import strategies as st

generators = st.integers(0, 2**32).map(np.random.default_rng)


def paired_rows(truth, predicted=None):
    """Two lists of one length: the truth and the predictions."""
    rows = st.lists(st.tuples(truth, truth if predicted is None else predicted), min_size=1, max_size=12)
    return rows.map(lambda pairs: tuple(map(list, zip(*pairs, strict=True))))


def list_series(rows, item=pl.String):
    return pl.Series(rows, dtype=pl.List(item))


def tied_scores(rng, shape):
    """Numbers from 0 to 1, ends included, on a grid that is often coarse enough for ties."""
    steps = rng.choice([2, 10, 10**6])
    return rng.integers(0, steps + 1, shape) / steps


def both_classes(rng, rows):
    return rng.permutation([0.0, 1.0, *(rng.random(rows - 2) < rng.random())])
