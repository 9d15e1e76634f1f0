"""The metrics that a user's competition can name, and what each asks an agent to predict."""

import math
import re
import statistics
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from medalbench.competitions import metric
from medalbench.competitions.metric import Metric
from medalbench.core.errors import unknown_name
from medalbench.metrics import classification, regression

# probability: that of the positive one of two classes. probabilities: a column for each class.
Prediction = Literal["class", "probability", "probabilities", "number"]

SPEARMAN = Metric("spearman-correlation", regression.spearman_correlation)
MEDIAN_ERROR = Metric("median-absolute-error", regression.median_absolute_error, lower_is_better=True)
MAPE = Metric("mean-absolute-percentage-error", regression.mean_absolute_percentage_error, lower_is_better=True)
# A constant has none.
CORRELATIONS = (metric.PEARSON, SPEARMAN)


@dataclass(frozen=True)
class Scoring:
    metric: Metric
    predicts: Prediction
    # The short one first, and then Kaggle's.
    other_names: tuple[str, ...] = ()
    # No score can lie outside this.
    bounds: tuple[float, float] = (0, math.inf)

    def over(self, targets: int) -> Metric:
        """The metric for so many targets: the mean of each one's score."""
        own = self.metric
        if targets == 1 or self.predicts == "probabilities" or own in (metric.RMSE, metric.RMSLE, metric.MAE):
            return own
        if own == metric.ROC_AUC:
            return metric.MEAN_COLUMN_ROC_AUC
        return Metric(f"mean-column-wise-{own.name}", partial(_mean_of_columns, own.function), own.lower_is_better)


SCORINGS = (
    Scoring(metric.ACCURACY, "class", ("categorization-accuracy",), (0, 1)),
    Scoring(Metric("balanced-accuracy", classification.balanced_accuracy), "class", bounds=(0, 1)),
    Scoring(metric.MACRO_F1, "class", ("macro-f1", "f1-macro", "f-score-macro", "macro-f-score"), (0, 1)),
    Scoring(
        Metric("matthews-correlation", classification.matthews_of_classes),
        "class",
        ("mcc", "matthews-corrcoef", "matthews-correlation-coefficient"),
        (-1, 1),
    ),
    Scoring(metric.KAPPA_BY_VALUE, "class", ("kappa", "qwk"), (-1, 1)),
    Scoring(
        metric.ROC_AUC,
        "probability",
        ("auc", "roc-auc", "auroc", "area-under-receiver-operating-characteristic-curve"),
        (0, 1),
    ),
    Scoring(metric.KAGGLE_LOG_LOSS, "probability"),
    Scoring(metric.KAGGLE_MULTICLASS_LOG_LOSS, "probabilities", ("multiclass-loss",)),
    Scoring(metric.RMSE, "number", ("rmse", "mcrmse")),
    Scoring(metric.RMSLE, "number", ("rmsle", "root-mean-squared-logarithmic-error")),
    Scoring(metric.MAE, "number", ("mae",)),
    Scoring(MEDIAN_ERROR, "number", ("medae",)),
    Scoring(MAPE, "number", ("mape",)),
    Scoring(Metric("r2", regression.r_squared), "number", ("r-squared",), (-math.inf, 1)),
    Scoring(metric.PEARSON, "number", ("pearson", "pearson-correlation-coefficient"), (-1, 1)),
    Scoring(SPEARMAN, "number", ("spearman", "spearmanr", "spearmans-correlation-coefficient"), (-1, 1)),
)
_BY_NAME = {name: scoring for scoring in SCORINGS for name in (scoring.metric.name, *scoring.other_names)}


def scoring_named(name: str) -> Scoring:
    if scoring := find_scoring(name):
        return scoring
    names = ", ".join(scoring.metric.name for scoring in SCORINGS)
    raise unknown_name("metric", name, _BY_NAME, f"Choose from {names}; or write your own in a competition.py.")


def find_scoring(name: str) -> Scoring | None:
    """By any of its names, whatever their letter case and punctuation, with or without "mean column-wise"."""
    return next((scoring for known, scoring in _BY_NAME.items() if _essence(known) == _essence(name)), None)


def _essence(name: str) -> str:
    return re.sub(r"^(mean)?column(wise)?|score$", "", re.sub(r"[\W_]", "", name.lower()))


def _mean_of_columns(function: Callable[..., float], truth: Any, predicted: Any) -> float:
    return statistics.fmean(map(function, truth.T, predicted.T))
