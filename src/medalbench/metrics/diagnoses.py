"""Metrics for rare findings and uncertain measurements."""

import math

import numpy as np

from medalbench.metrics.arrays import Floats, Integers, Mask
from medalbench.metrics.probabilities import KAGGLE_CLIP

_LEAST_DEVIATION = 70
_LARGEST_ERROR = 1000


def matthews_correlation(truth: Integers, predicted: Integers) -> float:
    """For labels 0 and 1. It is 0 where either side is constant."""
    true, guessed = truth.mean(), predicted.mean()
    spread = math.sqrt(true * (1 - true) * guessed * (1 - guessed))
    return float(((truth & predicted).mean() - true * guessed) / spread) if spread else 0.0


def probabilistic_f1(truth: Floats, predicted: Floats) -> float:
    """F1 in which a prediction, clipped to between 0 and 1, counts as that share of a positive."""
    shares = predicted.clip(0, 1)
    hits = shares[truth == 1].sum()
    return float(2 * hits / (shares.sum() + (truth == 1).sum())) if hits else 0.0


def log_loss_by_study(truth: Floats, probabilities: Floats, studies: Integers, weights: Floats) -> float:
    """The mean over the studies, numbered from 0, of each one's weighted log loss. A positive row weighs double."""
    clipped = probabilities.clip(KAGGLE_CLIP, 1 - KAGGLE_CLIP)
    losses = -np.log(np.where(truth == 1, clipped, 1 - clipped))
    doubled = weights * (1 + truth)
    return float(np.mean(np.bincount(studies, doubled * losses) / np.bincount(studies, doubled)))


def laplace_log_likelihood(truth: Floats, predicted: Floats, scored: Mask) -> float:
    """For rows of a value and its standard deviation, which is raised to 70, as is a NaN. An error is cut to 1,000."""
    deviations = np.fmax(predicted[scored, 1], _LEAST_DEVIATION)
    errors = np.minimum(np.abs(truth[scored, 0] - predicted[scored, 0]), _LARGEST_ERROR)
    return float(np.mean(-math.sqrt(2) * errors / deviations - np.log(deviations)) - math.log(2) / 2)
