"""Metrics for directions, and for places on the globe."""

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Floats

_EARTH_RADIUS_METRES = 6_371_000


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
