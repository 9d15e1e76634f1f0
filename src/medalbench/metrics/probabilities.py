"""Metrics for predicted probabilities and scores."""

import numpy as np

from medalbench.metrics.arrays import Floats

# scikit-learn, and so the reference, clips at the machine epsilon; Kaggle clips at 1e-15.
MACHINE_CLIP = 2.0**-52
KAGGLE_CLIP = 1e-15


def roc_auc(truth: Floats, scores: Floats) -> float:
    """The share of positive-negative pairs in the right order, ties counting half."""
    is_positive, scores = truth == 1, np.ascontiguousarray(scores)
    # `compress` is several times as fast as a mask's index.
    positives, negatives = np.sort(scores.compress(is_positive)), np.sort(scores.compress(~is_positive))
    if not len(positives) or not len(negatives):
        raise ValueError("the answers hold only one class, so there is no area under the ROC curve")
    below = np.searchsorted(negatives, positives)
    tied = negatives.take(below, mode="clip") == positives
    doubled = 2 * below.sum() + (np.searchsorted(negatives, positives[tied], "right") - below[tied]).sum()
    return float(doubled / (2 * len(positives) * len(negatives)))


def mean_column_roc_auc(truth: Floats, scores: Floats) -> float:
    return float(np.mean([roc_auc(true, column) for true, column in zip(truth.T, scores.T, strict=True)]))


def log_loss(truth: Floats, probabilities: Floats, clip: float = MACHINE_CLIP) -> float:
    """Binary log loss, from the probability of class 1."""
    return _mean_surprise(np.where(truth == 1, probabilities, 1 - probabilities), clip)


def multiclass_log_loss(truth: Floats, probabilities: Floats, clip: float = MACHINE_CLIP) -> float:
    """Log loss against one-hot rows. The probabilities are taken as they are."""
    return _mean_surprise(probabilities[np.arange(len(truth)), truth.argmax(axis=1)], clip)


def rescaled_multiclass_log_loss(truth: Floats, weights: Floats) -> float:
    """Log loss as Kaggle has it: each row is first divided by its sum."""
    return multiclass_log_loss(truth, weights / weights.sum(axis=1, keepdims=True), KAGGLE_CLIP)


def kl_divergence(votes: Floats, probabilities: Floats) -> float:
    """The mean Kullback-Leibler divergence from each row's shares of the votes."""
    shares = votes / votes.sum(axis=1, keepdims=True)
    ratios = np.where(shares > 0, shares / np.clip(probabilities, KAGGLE_CLIP, 1 - KAGGLE_CLIP), 1)
    return float((shares * np.log(ratios)).sum(axis=1).mean())


def _mean_surprise(given_to_truth: Floats, clip: float) -> float:
    return float(-np.log(np.clip(given_to_truth, clip, 1 - clip)).mean())


def weighted_roc_auc(truth: Floats, scores: Floats, bend: float = 0.4) -> float:
    """The area under the ROC curve with the part below the true-positive rate `bend` counted twice, out of 1."""
    plain = roc_auc(truth, scores)
    _, tie = np.unique(-scores, return_inverse=True)
    widths, rises = (np.bincount(tie, side) / side.sum() for side in (truth != 1, truth == 1))
    starts = np.cumsum(rises) - rises
    # Over a segment, the curve climbs for this share of its width and is capped for the rest.
    climb = np.clip(bend - starts, 0, rises)
    climbing = np.divide(climb, rises, out=np.zeros_like(rises), where=rises > 0)
    capped = (widths * (np.minimum(starts, bend) + climb * (1 - climbing / 2))).sum()
    return float((plain + capped) / (1 + bend))
