"""The metrics that only users' competitions name, against scikit-learn and SciPy."""

import numpy as np
import pytest
from scipy.stats import spearmanr
from sklearn import metrics

from medalbench.authoring.metrics import find_scoring, scoring_named

PEERS = {
    "balanced-accuracy": metrics.balanced_accuracy_score,
    "mcc": metrics.matthews_corrcoef,
    "medae": metrics.median_absolute_error,
    "mape": metrics.mean_absolute_percentage_error,
    "r2": metrics.r2_score,
    "spearman": lambda truth, predicted: spearmanr(truth, predicted).statistic,
}


@pytest.mark.parametrize("name", PEERS)
def test_it_agrees_with_its_peer_for_one_target_and_for_two(name):
    truth, noise = np.random.default_rng(0).integers(1, 5, (2, 50, 2))
    predicted, scoring = np.maximum(truth, noise), scoring_named(name)
    expected = [PEERS[name](*sides) for sides in zip(truth.T, predicted.T, strict=True)]
    assert scoring.metric.function(truth[:, 0], predicted[:, 0]) == pytest.approx(expected[0])
    assert scoring.over(2).function(truth, predicted) == pytest.approx(np.mean(expected))


@pytest.mark.parametrize("name", ["Mean Squared Error", "Cohen Kappa Score", "F1 Score", ""])
def test_a_name_that_stands_for_several_metrics_is_not_guessed(name):
    assert find_scoring(name) is None
