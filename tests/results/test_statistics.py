from itertools import combinations

import numpy as np
import pytest
from hypothesis import given
from hypothesis.extra.numpy import array_shapes, arrays
from scipy import stats

from medalbench.results.statistics import Rate, bootstrap_interval, pass_at_k, rate

grids = arrays(bool, array_shapes(min_dims=2, max_dims=2, max_side=8))


@given(grids)
def test_pass_at_k_equals_a_count_over_all_subsets_of_seeds(won):
    seeds = won.shape[1]
    for k in range(1, seeds + 1):
        subsets = list(combinations(range(seeds), k))
        passes = sum(any(row[seed] for seed in subset) for row in won for subset in subsets)
        assert pass_at_k(won, k) == pytest.approx(100 * passes / (len(won) * len(subsets)))


def test_pass_at_k_holds_where_the_counts_outgrow_a_float():
    assert pass_at_k(np.arange(2000)[None, :] == 0, 1000) == 50


@given(grids.filter(lambda won: won.shape[1] > 1))
def test_the_standard_error_is_over_the_seeds_rates(won):
    by_seed = 100 * won.mean(axis=0)
    assert rate(won).mean == pytest.approx(by_seed.mean())
    assert rate(won).sem == pytest.approx(stats.sem(by_seed), abs=1e-9)


def test_one_seed_has_no_standard_error():
    assert rate(np.array([[True], [False]])) == Rate(50, None)


def test_the_bootstrap_agrees_with_scipys():
    random = np.random.default_rng(1)
    won = random.random((75, 3)) < random.random((75, 1))
    theirs = stats.bootstrap((100 * won.mean(axis=1),), np.mean, method="percentile", rng=random).confidence_interval
    assert bootstrap_interval(won) == pytest.approx(tuple(theirs), abs=0.5)


@pytest.mark.parametrize("won", [[[True, False]], [[False], [False]], [[True, False], [False, True]]])
def test_competitions_that_do_not_differ_give_no_interval(won):
    assert bootstrap_interval(np.array(won)) is None
