"""Metrics for predicted quantities."""

import numpy as np

from medalbench.metrics.arrays import Floats, Integers, average_ranks


def mean_absolute_error(truth: Floats, predicted: Floats) -> float:
    return float(np.abs(truth - predicted).mean())


def pinball_loss(truth: Floats, predicted: Floats, quantile: float) -> float:
    shortfall = truth - predicted
    return float(np.maximum(quantile * shortfall, (quantile - 1) * shortfall).mean())


def root_mean_squared_error(truth: Floats, predicted: Floats) -> float:
    """With several columns, the mean of each one's error."""
    errors = truth - predicted
    return float(np.sqrt(np.square(errors, out=errors).mean(axis=0)).mean())


def root_mean_squared_log_error(truth: Floats, predicted: Floats) -> float:
    return root_mean_squared_error(np.log1p(truth), np.log1p(predicted))


def pearson_correlation(truth: Floats, predicted: Floats) -> float:
    # Scaling changes no correlation, and keeps huge and tiny predictions from overflowing.
    return float(np.corrcoef(truth, predicted / np.abs(predicted).max())[0, 1])


def mean_column_spearman(truth: Floats, predicted: Floats) -> float:
    columns = zip(truth.T, predicted.T, strict=True)
    return float(np.mean([pearson_correlation(*map(average_ranks, sides)) for sides in columns]))


def mean_log_group_error(truth: Floats, predicted: Floats, groups: Integers) -> float:
    """The mean logarithm of each group's mean absolute error, taken as 1e-9 at least. Groups count from 0."""
    errors = np.bincount(groups, np.abs(truth - predicted)) / np.bincount(groups)
    return float(np.log(np.maximum(errors, 1e-9)).mean())


def median_absolute_error(truth: Floats, predicted: Floats) -> float:
    return float(np.median(np.abs(truth - predicted)))


def mean_absolute_percentage_error(truth: Floats, predicted: Floats) -> float:
    """As a fraction, like scikit-learn's."""
    return float((np.abs(truth - predicted) / np.maximum(np.abs(truth), np.finfo(float).eps)).mean())


def r_squared(truth: Floats, predicted: Floats) -> float:
    return float(1 - ((truth - predicted) ** 2).mean() / truth.var())


def spearman_correlation(truth: Floats, predicted: Floats) -> float:
    return pearson_correlation(average_ranks(truth), average_ranks(predicted))
