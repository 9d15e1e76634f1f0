import numpy as np
import pytest
from hypothesis import given
from scipy import stats
from sklearn import metrics as sklearn

from medalbench.metrics import regression
from tests.support.strategies import generators, tied_scores

ROWS = 30


@pytest.mark.parametrize("shape", [(ROWS,), (ROWS, 3)])
@pytest.mark.parametrize("name", ["mean_absolute_error", "root_mean_squared_error", "root_mean_squared_log_error"])
@given(rng=generators)
def test_errors_are_scikit_learns(name, shape, rng):
    truth, predicted = tied_scores(rng, (2, *shape)) * 10.0 ** rng.integers(-3, 9)

    assert getattr(regression, name)(truth, predicted) == pytest.approx(getattr(sklearn, name)(truth, predicted))


@given(generators)
def test_the_pinball_loss_is_scikit_learns(rng):
    truth, predicted = tied_scores(rng, (2, ROWS))

    expected = sklearn.mean_pinball_loss(truth, predicted, alpha=0.8)
    assert regression.pinball_loss(truth, predicted, 0.8) == pytest.approx(expected)


@given(generators)
def test_pearson_correlation_is_scipys_at_any_scale(rng):
    truth, predicted = tied_scores(rng, (2, ROWS))
    scaled = predicted * rng.choice([1e-300, 1, 1e300])

    assert regression.pearson_correlation(truth, scaled) == pytest.approx(stats.pearsonr(truth, predicted).statistic)


@given(generators)
def test_mean_column_spearman_is_scipys(rng):
    truth, predicted = tied_scores(rng, (2, ROWS, 3))
    expected = np.mean([stats.spearmanr(*sides).statistic for sides in zip(truth.T, predicted.T, strict=True)])

    assert regression.mean_column_spearman(truth, predicted) == pytest.approx(expected)


@given(generators)
def test_groups_weigh_the_same_and_an_exact_one_is_floored(rng):
    truth, predicted = rng.normal(size=(2, ROWS))
    groups = rng.permutation([0, 1, 2, *rng.integers(0, 3, ROWS - 3)])
    predicted[groups == 0] = truth[groups == 0]
    errors = [sklearn.mean_absolute_error(truth[groups == group], predicted[groups == group]) for group in (1, 2)]

    assert regression.mean_log_group_error(truth, predicted, groups) == pytest.approx(np.log([1e-9, *errors]).mean())
