"""Metrics for predicted quantities, directions and places on the globe."""

import math

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Floats, Integers, Mask, average_ranks

_LEAST_DEVIATION = 70
_LARGEST_ERROR = 1000
_EARTH_RADIUS_METRES = 6_371_000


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


def laplace_log_likelihood(truth: Floats, predicted: Floats, scored: Mask) -> float:
    """For rows of a value and its standard deviation, which is raised to 70, as is a NaN. An error is cut to 1,000."""
    deviations = np.fmax(predicted[scored, 1], _LEAST_DEVIATION)
    errors = np.minimum(np.abs(truth[scored, 0] - predicted[scored, 0]), _LARGEST_ERROR)
    return float(np.mean(-math.sqrt(2) * errors / deviations - np.log(deviations)) - math.log(2) / 2)


def mean_angular_error(truth: Floats, predicted: Floats) -> float:
    """The mean angle between directions, each a row of azimuth and zenith. All are in radians."""
    cosines = sum(true * guessed for true, guessed in zip(_unit_vector(truth), _unit_vector(predicted), strict=True))
    return float(np.arccos(np.clip(cosines, -1, 1)).mean())


def mean_trip_distance(truth: Floats, predicted: Floats, trips: pl.Series) -> float:
    """The mean over trips of the midpoint of the median and the 95th percentile of the errors, in metres."""
    errors = pl.DataFrame({"trip": trips, "error": _haversine(truth, predicted)})
    median, high = (pl.col("error").quantile(share, "linear") for share in (0.5, 0.95))
    return float(errors.group_by("trip", maintain_order=True).agg((median + high) / 2)["error"].to_numpy().mean())


def _unit_vector(angles: Floats) -> tuple[Floats, Floats, Floats]:
    azimuth, zenith = angles.T
    radius = np.sin(zenith)
    return radius * np.cos(azimuth), radius * np.sin(azimuth), np.cos(zenith)


def _haversine(here: Floats, there: Floats) -> Floats:
    """Metres between rows of latitude and longitude, in degrees."""
    north, east = np.radians(there - here).T
    shrink = np.cos(np.radians(here[:, 0])) * np.cos(np.radians(there[:, 0]))
    chord = np.sin(north / 2) ** 2 + shrink * np.sin(east / 2) ** 2
    return np.asarray(2 * _EARTH_RADIUS_METRES * np.arcsin(np.sqrt(np.clip(chord, 0, 1))))
