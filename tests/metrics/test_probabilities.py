import numpy as np
import pytest
from hypothesis import given
from scipy import special, stats
from sklearn import metrics as sklearn

from medalbench.metrics import probabilities
from medalbench.metrics.probabilities import bias_weighted_auc
from tests.support.strategies import both_classes, generators, tied_scores

ROWS, CLASSES = 30, 4


def weights(rng):
    """Rows that hold zeros, but not zeros alone."""
    return tied_scores(rng, (ROWS, CLASSES)) + one_hot(rng)


def shares(rows):
    return rows / rows.sum(axis=1, keepdims=True)


def one_hot(rng):
    return np.eye(CLASSES)[rng.integers(0, CLASSES, ROWS)]


@given(generators)
def test_roc_auc_is_scikit_learns(rng):
    truth, scores = both_classes(rng, ROWS), tied_scores(rng, ROWS) * 20 - 10

    assert probabilities.roc_auc(truth, scores) == pytest.approx(sklearn.roc_auc_score(truth, scores))


@given(generators)
def test_mean_column_roc_auc_is_scikit_learns_macro_average(rng):
    truth, scores = np.column_stack([both_classes(rng, ROWS) for _ in range(3)]), tied_scores(rng, (ROWS, 3))

    assert probabilities.mean_column_roc_auc(truth, scores) == pytest.approx(sklearn.roc_auc_score(truth, scores))


@given(generators)
def test_log_loss_is_scikit_learns(rng):
    truth, predicted = both_classes(rng, ROWS), tied_scores(rng, ROWS)

    assert probabilities.log_loss(truth, predicted) == pytest.approx(sklearn.log_loss(truth, predicted))


@given(generators)
def test_multiclass_log_loss_is_scikit_learns(rng):
    truth, predicted = one_hot(rng), shares(weights(rng))

    assert probabilities.multiclass_log_loss(truth, predicted) == pytest.approx(sklearn.log_loss(truth, predicted))


@given(generators)
def test_rescaled_log_loss_is_scikit_learns_of_the_clipped_shares(rng):
    truth, predicted = one_hot(rng), weights(rng)
    expected = sklearn.log_loss(truth, shares(predicted).clip(1e-15, 1 - 1e-15))

    assert probabilities.rescaled_multiclass_log_loss(truth, predicted) == pytest.approx(expected)


@given(generators)
def test_kl_divergence_is_scipys(rng):
    votes, predicted = np.ceil(weights(rng) * 3), shares(weights(rng))
    expected = special.rel_entr(shares(votes), predicted.clip(1e-15, 1 - 1e-15)).sum(axis=1).mean()

    assert probabilities.kl_divergence(votes, predicted) == pytest.approx(expected)


@given(generators)
def test_bias_weighted_auc_is_a_power_mean_of_scikit_learns(rng):
    toxic = np.r_[0, 1, 0, 1, both_classes(rng, ROWS)] == 1
    identities = {name: np.r_[True, True, False, False, rng.random(ROWS) < 0.4] for name in "ab"}
    scores = tied_scores(rng, len(toxic))

    def auc(rows):
        return sklearn.roc_auc_score(toxic[rows], scores[rows])

    areas = [
        [auc(group), auc(group & ~toxic | ~group & toxic), auc(group & toxic | ~group & ~toxic)]
        for group in identities.values()
    ]
    means = [stats.pmean(column, -5) if all(column) else 0 for column in zip(*areas, strict=True)]

    assert bias_weighted_auc(toxic * 0.5, scores, **identities) == pytest.approx((auc(...) + sum(means)) / 4)
