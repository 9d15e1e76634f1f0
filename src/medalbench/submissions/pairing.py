"""Finding, for each row of one table of keys, the row of another that has the same key."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

_ROW = "\0row"


def pair_rows(given: pl.DataFrame, wanted: pl.DataFrame) -> NDArray[np.integer] | None:
    """For each row of `wanted`, its row in `given`. None unless each has exactly one; `given` may have more."""
    if given.height != wanted.height:
        return _by_join(given, wanted)
    # Sorting both sides' hashes is several times quicker than a join, and right except where two hashes collide.
    rows = np.empty(wanted.height, np.uint32)
    rows[_order_of_hashes(wanted)] = _order_of_hashes(given)
    guessed = given.rechunk()[rows]
    wrong = np.flatnonzero(np.any([(guessed[name] != wanted[name]).to_numpy() for name in wanted.columns], axis=0))
    if len(wrong):
        if (mended := _by_join(guessed[wrong], wanted.rechunk()[wrong])) is None:
            return None
        rows[wrong] = rows[wrong][mended]
    return rows


def _order_of_hashes(keys: pl.DataFrame) -> NDArray[np.uint32]:
    """With the row's number in the low bits of its hash, a plain sort does the work of the far slower argsort."""
    row_bits = np.uint64(2 ** keys.height.bit_length() - 1)
    marked = keys.hash_rows().to_numpy() & ~row_bits
    marked |= np.arange(keys.height, dtype=np.uint32)
    marked.sort()
    marked &= row_bits
    return np.asarray(marked, np.uint32)


def _by_join(given: pl.DataFrame, wanted: pl.DataFrame) -> NDArray[np.integer] | None:
    paired = wanted.join(given.with_row_index(_ROW), on=wanted.columns, how="left", maintain_order="left")[_ROW]
    return paired.to_numpy() if len(paired) == wanted.height and not paired.has_nulls() else None
