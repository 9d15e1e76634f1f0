import numpy as np
import polars as pl
import pytest
from hypothesis import given
from sklearn.metrics.pairwise import haversine_distances

from medalbench.metrics.regression import mean_angular_error, mean_trip_distance
from tests.support.strategies import generators

ROWS = 20


@given(generators)
def test_the_angle_between_directions_is_scikit_learns_distance_on_a_unit_sphere(rng):
    directions = rng.uniform(-7, 7, (2, ROWS, 2))
    places = [np.column_stack([np.pi / 2 - zenith, azimuth]) for azimuth, zenith in directions.transpose(0, 2, 1)]

    assert mean_angular_error(*directions) == pytest.approx(haversine_distances(*places).diagonal().mean())


@given(generators)
def test_trips_are_scored_by_percentiles_of_scikit_learns_distance(rng):
    truth = rng.uniform(-80, 80, (ROWS, 2))
    predicted = truth + rng.normal(0, rng.choice([1e-5, 5]), truth.shape)
    trips = rng.choice(["a", "b", "c"], ROWS)
    metres = haversine_distances(np.radians(truth), np.radians(predicted)).diagonal() * 6_371_000
    expected = np.mean([np.percentile(metres[trips == trip], [50, 95]) for trip in set(trips)])

    assert mean_trip_distance(truth, predicted, pl.Series(trips)) == pytest.approx(expected)
