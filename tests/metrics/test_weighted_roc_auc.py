import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

from medalbench.metrics.probabilities import weighted_roc_auc


@pytest.mark.parametrize("seed", range(30))
def test_it_agrees_with_scikit_learns_partial_area(seed):
    rng = np.random.default_rng(seed)
    truth = np.append(rng.integers(0, 2, rng.integers(1, 60)), [0, 1]).astype(float)
    scores = (truth * rng.normal() + rng.normal(size=len(truth))).round(seed % 3)

    # With the classes swapped, the part left of the curve and below 0.4 is a partial area, which comes standardised.
    standardised = roc_auc_score(1 - truth, scores, max_fpr=0.4)
    beside_the_curve = 0.08 + (2 * standardised - 1) * (0.4 - 0.08)

    expected = (roc_auc_score(truth, scores) + 0.4 - beside_the_curve) / 1.4
    assert weighted_roc_auc(truth, scores) == pytest.approx(expected)
