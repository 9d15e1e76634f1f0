"""Metrics for predicted probabilities and scores."""

import numpy as np

from medalbench.metrics.arrays import Floats, Integers, Mask

# scikit-learn, and so the reference, clips at the machine epsilon; Kaggle clips at 1e-15.
MACHINE_CLIP = 2.0**-52
KAGGLE_CLIP = 1e-15
_BIAS_POWER = -5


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


def bias_weighted_auc(shares: Floats, scores: Floats, **identities: Mask) -> float:
    """The mean of the overall ROC AUC and three power means of AUCs, one for each way to cut around an identity.

    It punishes doing worse on some groups of people. A row is positive if its share is at least a half.
    """
    positive = shares >= 0.5
    labels = positive.astype(np.float64)
    # The identity alone; its negatives with the others' positives; its positives with the others' negatives.
    cuts = [(member, member != positive, member == positive) for member in identities.values()]
    areas = np.array([[roc_auc(labels[rows], scores[rows]) for rows in cut] for cut in cuts])
    means = [np.mean(column**_BIAS_POWER) ** (1 / _BIAS_POWER) if column.all() else 0.0 for column in areas.T]
    return float(np.mean([roc_auc(labels, scores), *means]))


def label_weighted_ranking_precision(truth: Floats, scores: Floats) -> float:
    """For each true tag, the share of true ones among its row's tags that score at least as high; then the mean."""
    rows, tags = np.nonzero(truth)
    as_high = scores[rows] >= scores[rows, tags][:, None]
    return float(np.mean((as_high & (truth[rows] == 1)).sum(axis=1) / as_high.sum(axis=1)))
