"""The metrics that a user's competition can name, and what each asks an agent to predict."""

from dataclasses import dataclass
from typing import Literal

from medalbench.competitions import metric
from medalbench.competitions.metric import Metric
from medalbench.core.errors import unknown_name
from medalbench.core.text import fold

# probability: that of the positive one of two classes. probabilities: a column for each class.
Prediction = Literal["class", "probability", "probabilities", "number"]


@dataclass(frozen=True)
class Scoring:
    metric: Metric
    predicts: Prediction
    short_names: tuple[str, ...] = ()
    # No score can lie outside this.
    bounds: tuple[float, float] = (0, float("inf"))


SCORINGS = (
    Scoring(metric.ACCURACY, "class", bounds=(0, 1)),
    Scoring(metric.MACRO_F1, "class", ("macro-f1", "f1-macro"), (0, 1)),
    Scoring(metric.KAPPA_BY_VALUE, "class", ("kappa", "qwk"), (-1, 1)),
    Scoring(metric.ROC_AUC, "probability", ("auc", "roc-auc", "auroc"), (0, 1)),
    Scoring(metric.KAGGLE_LOG_LOSS, "probability"),
    Scoring(metric.KAGGLE_MULTICLASS_LOG_LOSS, "probabilities"),
    Scoring(metric.RMSE, "number", ("rmse",)),
    Scoring(metric.MAE, "number", ("mae",)),
    Scoring(metric.RMSLE, "number", ("rmsle",)),
    Scoring(metric.PEARSON, "number", ("pearson",), (-1, 1)),
)


def scoring_named(name: str) -> Scoring:
    by_name = {known: scoring for scoring in SCORINGS for known in (scoring.metric.name, *scoring.short_names)}
    for known, scoring in by_name.items():
        if fold(known).replace("-", "") == fold(name).replace("-", ""):
            return scoring
    names = ", ".join(scoring.metric.name for scoring in SCORINGS)
    raise unknown_name("metric", name, by_name, f"Choose from {names}; or write your own in a competition.py.")
