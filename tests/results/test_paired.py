from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.compare import ALL_LUCK, REALISTIC, UNEQUAL, simulate
from medalbench.results.statistics import paired_difference


@st.composite
def two_agents(draw, most_competitions, equal_seeds=False):
    random = np.random.default_rng(draw(st.integers(0, 1000)))
    competitions, seeds_a = draw(st.integers(1, most_competitions)), draw(st.integers(1, 4))
    seeds_b = seeds_a if equal_seeds else draw(st.integers(1, 4))
    return tuple(random.random((competitions, seeds)) < random.random() for seeds in (seeds_a, seeds_b))


@given(two_agents(9, equal_seeds=True))
def test_the_p_value_is_the_share_of_swaps_that_are_as_extreme(agents):
    a, b = agents
    differences = b.sum(axis=1) - a.sum(axis=1)
    totals = np.array(list(product([1, -1], repeat=len(a)))) @ differences
    assert paired_difference(a, b).p_value == pytest.approx(np.mean(abs(totals) >= abs(differences.sum())))


@given(two_agents(30))
def test_the_interval_and_the_test_agree_and_mirror_when_sides_change(agents):
    a, b = agents
    forward, back = paired_difference(a, b), paired_difference(b, a)
    low, high = forward.interval
    assert forward.difference == pytest.approx(100 * (b.mean() - a.mean()))
    assert low - 1e-9 <= forward.difference <= high + 1e-9
    assert forward.significant == (not low <= 0 <= high)
    assert (back.p_value, *back.interval) == pytest.approx((forward.p_value, -high, -low))


@pytest.mark.parametrize(("competitions", "significant"), [(5, False), (6, True)])
def test_a_clean_sweep_needs_six_competitions(competitions, significant):
    test = paired_difference(np.zeros((competitions, 16), bool), np.ones((competitions, 16), bool))
    assert (test.difference, test.significant) == (100, significant)
    assert (test.detectable_difference is not None) == significant


def test_more_seeds_can_show_a_smaller_difference():
    random = np.random.default_rng(0)
    few, many = (paired_difference(*(random.random((2, 75, seeds)) < 0.5)) for seeds in (3, 12))
    assert few.detectable_difference == pytest.approx(2 * many.detectable_difference, rel=0.1)


@pytest.mark.parametrize("world", [REALISTIC, ALL_LUCK, UNEQUAL], ids=lambda world: world.name)
def test_equal_agents_are_rarely_told_apart(world):
    assert simulate(world, 0, trials=400).claimed <= 5.5


def test_ten_points_are_mostly_found_and_covered():
    outcome = simulate(REALISTIC, 10, trials=200)
    assert outcome.claimed > 80
    assert outcome.covered > 92
