import math

import numpy as np
import pytest
from hypothesis import given
from scipy.stats import laplace
from sklearn.metrics import f1_score, log_loss, matthews_corrcoef

from medalbench.metrics import classification, probabilities, regression
from tests.support.strategies import both_classes, generators


@given(generators)
def test_matthews_correlation_is_scikit_learns(rng):
    truth, predicted = both_classes(rng, 12).astype(int), (rng.random(12) < rng.choice([0, 0.5, 1])).astype(int)

    assert classification.matthews_correlation(truth, predicted) == pytest.approx(matthews_corrcoef(truth, predicted))


@given(generators)
def test_probabilistic_f1_is_f1_of_rows_split_into_a_positive_and_a_negative_share(rng):
    truth, predicted = both_classes(rng, 10), rng.uniform(-0.5, 1.5, 10)
    shares = np.concatenate([predicted.clip(0, 1), 1 - predicted.clip(0, 1)])

    expected = f1_score(np.tile(truth, 2), [1] * 10 + [0] * 10, sample_weight=shares)
    assert probabilities.probabilistic_f1(truth, predicted) == pytest.approx(expected)


@given(generators)
def test_log_loss_by_study_is_the_mean_of_scikit_learns_weighted_losses(rng):
    truth, predicted, studies = both_classes(rng, 8), rng.random(8), rng.permutation([0, 1] * 4)
    weights = rng.choice([1.0, 7.0], 8)
    doubled = np.where(truth == 1, 2 * weights, weights)

    losses = [
        log_loss(truth[at], predicted[at], sample_weight=doubled[at], labels=[0, 1])
        for at in (studies == 0, studies == 1)
    ]
    assert probabilities.log_loss_by_study(truth, predicted, studies, weights) == pytest.approx(np.mean(losses))


@given(generators)
def test_laplace_log_likelihood_is_scipys_within_its_bounds(rng):
    truth, predicted = rng.uniform(1000, 3000, (6, 2)), rng.uniform([1000, -100], [3000, 400], (6, 2))
    scored = rng.permutation([True, False] * 3)
    errors = (truth - predicted)[:, 0].clip(-1000, 1000)

    expected = laplace.logpdf(errors, scale=predicted[:, 1].clip(70) / math.sqrt(2))[scored].mean()
    assert regression.laplace_log_likelihood(truth, predicted, scored) == pytest.approx(expected)
