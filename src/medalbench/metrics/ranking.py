"""Metrics for ranked and ordered lists."""

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Integers


def mean_average_precision(truth: pl.Series, predicted: pl.Series, k: int) -> float:
    """MAP@k of lists of items. A repeated item uses up a rank and earns nothing."""
    relevant = items_by_row(truth).unique()
    hits = (
        items_by_row(predicted.list.head(k))
        .with_columns(rank=_count_within_row())
        .join(relevant, on=["row", "item"], how="semi", maintain_order="left")
        .unique(["row", "item"], keep="first", maintain_order=True)
        .select("row", precision=_count_within_row() / pl.col("rank"))
    )
    attainable = np.minimum(np.bincount(relevant["row"].to_numpy(), minlength=1), k)
    return float((hits["precision"].to_numpy() / attainable[hits["row"].to_numpy()]).sum() / len(truth))


def pooled_kendall_tau(sizes: Integers, places: Integers) -> float:
    """Kendall's tau over the pairs of all lists together.

    `places` holds one list after another, each of its size, and gives for every item its place in the true order.
    """
    pairs = int((sizes * (sizes - 1)).sum()) // 2
    starts = np.cumsum(sizes) - sizes
    inversions = sum(
        _count_inversions(places[starts[sizes == size, None] + np.arange(size)]) for size in set(sizes.tolist())
    )
    return 1 - 2 * inversions / pairs if pairs else 1.0


def items_by_row(lists: pl.Series) -> pl.DataFrame:
    """Every `item` of every list, in order, with the number of its `row`."""
    return lists.to_frame("item").with_row_index("row").filter(pl.col("item").list.len() > 0).explode("item")


def _count_within_row() -> pl.Expr:
    """1, 2, 3... starting again with each `row`, in a frame that is sorted by it."""
    place = pl.int_range(pl.len())
    return place + 1 - (place * (pl.col("row") != pl.col("row").shift(fill_value=0))).cum_max()


def _count_inversions(permutations: Integers) -> int:
    # Comparing narrow integers at every distance beats merge sort up to thousands of items.
    columns = np.ascontiguousarray(permutations.T, dtype=np.min_scalar_type(permutations.shape[1]))
    return sum(int(np.count_nonzero(columns[:-gap] > columns[gap:])) for gap in range(1, len(columns)))
