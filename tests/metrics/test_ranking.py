import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import kendalltau

from medalbench.metrics.lists import mean_average_precision, pooled_kendall_tau
from tests.support.strategies import generators, list_series, paired_rows


@given(paired_rows(st.lists(st.sampled_from(["a", "b", "c", "d", ""]), max_size=7)), st.integers(1, 5))
def test_mean_average_precision_is_that_of_a_plain_loop(rows, k):
    def average_precision(true, guessed):
        ranks = sorted(guessed.index(item) + 1 for item in set(true) & set(guessed[:k]))
        return sum(hits / rank / min(len(set(true)), k) for hits, rank in enumerate(ranks, 1))

    expected = np.mean(list(map(average_precision, *rows)))

    assert mean_average_precision(*map(list_series, rows), k) == pytest.approx(expected)


@given(generators, st.lists(st.sampled_from([2, 3, 9, 255, 256, 257]), min_size=1, max_size=4))
def test_pooled_tau_is_scipys_weighted_by_pairs(rng, sizes):
    orders = [rng.permutation(size) for size in sizes]
    taus = [kendalltau(order, np.arange(len(order))).statistic for order in orders]
    expected = np.average(taus, weights=[size * (size - 1) for size in sizes])

    assert pooled_kendall_tau(np.array([1, *sizes]), np.concatenate([[0], *orders])) == pytest.approx(expected)
