"""A score that punishes a classifier for doing worse on some groups of people."""

import numpy as np

from medalbench.metrics.arrays import Floats, Mask
from medalbench.metrics.probabilities import roc_auc

_POWER = -5


def bias_weighted_auc(shares: Floats, scores: Floats, **identities: Mask) -> float:
    """The mean of the overall ROC AUC and three power means of AUCs, one for each way to cut around an identity.

    A row is positive if its share is at least a half.
    """
    positive = shares >= 0.5
    labels = positive.astype(np.float64)
    # The identity alone; its negatives with the others' positives; its positives with the others' negatives.
    cuts = [(member, member != positive, member == positive) for member in identities.values()]
    areas = np.array([[roc_auc(labels[rows], scores[rows]) for rows in cut] for cut in cuts])
    means = [np.mean(column**_POWER) ** (1 / _POWER) if column.all() else 0.0 for column in areas.T]
    return float(np.mean([roc_auc(labels, scores), *means]))
