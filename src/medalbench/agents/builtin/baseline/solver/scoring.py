"""The task's metric as a loss, for choosing among models. Lower is always better."""

from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn import metrics

Array = NDArray[Any]
Loss = Callable[[Array, Array], float]


def log_loss(truth: Array, chances: Array) -> float:
    return float(-np.log(chances[np.arange(len(truth)), truth].clip(1e-15)).mean())


def squared_error(truth: Array, predicted: Array) -> float:
    return float(np.sqrt(np.mean((truth - predicted) ** 2)))


def _auc(truth: Array, chances: Array) -> float:
    """The mean over the classes, each against the rest."""
    members = truth[:, None] == np.arange(chances.shape[1])
    inside, outside = members.sum(axis=0), (~members).sum(axis=0)
    pairs_in_order = (rankdata(chances, axis=0) * members).sum(axis=0) - inside * (inside + 1) / 2
    return float(np.nanmean(pairs_in_order / (inside * outside)))


def _correlation(truth: Array, predicted: Array) -> float:
    return float(np.nan_to_num(np.corrcoef(truth, predicted)[0, 1]))


def _error_rate(truth: Array, labels: Array) -> float:
    return float(np.mean(truth != labels))


def _usual_loss(truth: Array, predicted: Array) -> float:
    """For a metric that is not named below: by whether probabilities, labels or quantities are predicted."""
    if predicted.ndim == 2:
        return log_loss(truth, predicted)
    return _error_rate(truth, predicted) if predicted.dtype.kind == "i" else squared_error(truth, predicted)


# By the first of these words that the metric's name holds.
_LOSSES: dict[str, Loss] = {
    "auc": lambda truth, chances: 1 - _auc(truth, chances),
    "balanced": lambda truth, labels: 1 - metrics.balanced_accuracy_score(truth, labels),
    "accuracy": _error_rate,
    "micro-f1": _error_rate,
    "f1": lambda truth, labels: 1 - metrics.f1_score(truth, labels, average="macro"),
    "quadratic": lambda truth, grades: 1 - metrics.cohen_kappa_score(truth.astype(int), grades, weights="quadratic"),
    "matthews": lambda truth, labels: 1 - metrics.matthews_corrcoef(truth, labels),
    "rmsle": lambda truth, values: squared_error(np.log1p(truth.clip(0)), np.log1p(values.clip(0))),
    "absolute": lambda truth, values: float(np.abs(truth - values).mean()),
    "pearson": lambda truth, values: 1 - _correlation(truth, values),
    "spearman": lambda truth, values: 1 - _correlation(rankdata(truth), rankdata(values)),
}


def loss_for(metric: str) -> Loss:
    return next((loss for word, loss in _LOSSES.items() if word in metric), _usual_loss)
