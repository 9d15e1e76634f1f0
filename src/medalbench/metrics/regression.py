"""Metrics for predicted quantities."""

import numpy as np

from medalbench.metrics.arrays import Floats


def mean_absolute_error(truth: Floats, predicted: Floats) -> float:
    return float(np.abs(truth - predicted).mean())


def root_mean_squared_error(truth: Floats, predicted: Floats) -> float:
    """With several columns, the mean of each one's error."""
    return float(np.sqrt(np.square(truth - predicted).mean(axis=0)).mean())


def root_mean_squared_log_error(truth: Floats, predicted: Floats) -> float:
    return root_mean_squared_error(np.log1p(truth), np.log1p(predicted))


def pearson_correlation(truth: Floats, predicted: Floats) -> float:
    # Scaling changes no correlation, and keeps huge and tiny predictions from overflowing.
    return float(np.corrcoef(truth, predicted / np.abs(predicted).max())[0, 1])
