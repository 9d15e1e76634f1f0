"""Metrics for a list of items a row. To F1 and accuracy it is a set, in which order and repeats do not matter."""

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


def micro_f1(truth: pl.Series, predicted: pl.Series) -> float:
    return _pooled(*_counts(items_by_row(truth), items_by_row(predicted), len(truth)))


def micro_f1_of_known_labels(truth: pl.Series, predicted: pl.Series) -> float:
    """Micro F1 after dropping every predicted label that no row of the truth has."""
    true = items_by_row(truth)
    return _pooled(*_counts(true, items_by_row(predicted).join(true, on="item", how="semi"), len(truth)))


def mean_row_f1(truth: pl.Series, predicted: pl.Series) -> float:
    """The mean of each row's own F1, which is 1 where both sides are empty."""
    shared, total = _counts(items_by_row(truth), items_by_row(predicted), len(truth))
    return float(np.where(total > 0, 2 * shared / np.maximum(total, 1), 1).mean())


def accuracy_of_any(accepted: pl.Series, predicted: pl.Series) -> float:
    """The share of rows whose text is one of the accepted ones, or is empty where there are none."""
    _, false_alarms, misses = _outcomes(accepted, predicted)
    return 1 - (false_alarms + misses) / len(accepted)


def f1_of_any(accepted: pl.Series, predicted: pl.Series) -> float:
    """F1 for the same rows, in which being rightly empty earns nothing."""
    hits, false_alarms, misses = _outcomes(accepted, predicted)
    return 2 * hits / max(2 * hits + false_alarms + misses, 1)


def _outcomes(accepted: pl.Series, predicted: pl.Series) -> tuple[int, int, int]:
    """How many texts are right, how many are wrong, and how many are wrongly empty."""
    rows = pl.DataFrame({"accepted": accepted, "text": predicted})
    hits = rows.select(pl.col("accepted").list.contains(pl.col("text")).sum()).item()
    empty = predicted == ""
    return hits, int((~empty).sum()) - hits, int((empty & (accepted.list.len() > 0)).sum())


def _counts(true: pl.DataFrame, guessed: pl.DataFrame, rows: int) -> tuple[Integers, Integers]:
    """For each row, how many labels both sides have, and the two sides' sizes added up."""
    true, guessed = true.unique(), guessed.unique()
    shared, true_sizes, guessed_sizes = (
        np.bincount(labels["row"].to_numpy(), minlength=rows)
        for labels in (guessed.join(true, on=["row", "item"], how="semi"), true, guessed)
    )
    return shared, true_sizes + guessed_sizes


def _pooled(shared: Integers, total: Integers) -> float:
    return float(2 * shared.sum() / max(total.sum(), 1))
