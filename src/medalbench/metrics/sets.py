"""Metrics for a set of labels a row. Order and repeats within a list do not matter."""

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Integers
from medalbench.metrics.ranking import items_by_row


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
