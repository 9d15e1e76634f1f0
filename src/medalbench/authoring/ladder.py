"""The ladder of a competition made from a table, in a time that does not grow with the table."""

import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medalbench.authoring.assembly import ANSWERS
from medalbench.authoring.declaration import Declaration
from medalbench.authoring.features import Matrix, feature_matrix
from medalbench.competitions.answers import scan_text
from medalbench.competitions.facts import PRIVATE_LEADERBOARD
from medalbench.competitions.ladder import ranking_of, standard_classifiers, standard_regressors
from medalbench.competitions.metric import RMSLE
from medalbench.competitions.steps.output import Output
from medalbench.core.errors import UsageError
from medalbench.data.leaks.features import one_hot_classes

# The models learn from, and are scored on, at most this many rows each.
MOST_ROWS = 10_000
MOST_FILES = 3_000
_MOST_SPLIT_FEATURES = 8
_MOST_BOOSTED_CLASSES = 30
# A tree stores a number for each class in each of its leaves.
_MOST_LEAF_VALUES = 50_000


def write_own_ladder(declaration: Declaration, key: str, prepared: Path) -> None:
    """Rank the models on the public files in the folder `prepared`, as an agent gets them."""
    from threadpoolctl import threadpool_limits

    answers = scan_text(prepared / "private" / ANSWERS).collect()[:, 1:]
    train, test = (scan_text(prepared / "public" / f"{side}.csv").collect() for side in ("train", "test"))
    targets = one_hot_classes(answers) if declaration.scoring.predicts == "probabilities" else answers.to_series()
    test = test.with_columns(pl.Series(declaration.target, targets))
    train, test = (_sample(side, MOST_FILES if declaration.files else MOST_ROWS) for side in (train, test))
    table = pl.concat([train, test.select(train.columns)])
    files = [prepared / "public" / path for path in table[declaration.files]] if declaration.files else []
    features = table.drop(pl.selectors.by_name(key, declaration.target, declaration.files, require_all=False))
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        matrix = feature_matrix(features, files)
    if matrix is None:
        raise UsageError(
            "The ladder finds nothing to learn from. It reads numbers, dates, categories, text, images and WAV.",
            "Check the columns, or take the medals from a leaderboard or from stated thresholds.",
        )
    scoring, labels = declaration.scoring, _labels(declaration, table[declaration.target])
    known, truth = labels[: len(train)], labels[len(train) :]
    if scoring.predicts == "probabilities":
        truth = truth[:, None] == np.arange(len(declaration.classes))

    def fit_predict(model: Any) -> Any:
        return _predictions(declaration, model, matrix[: len(train)], known, matrix[len(train) :])

    ranking = ranking_of(scoring.metric, truth, _models(declaration, known, matrix.shape[1]), fit_predict)
    Output(prepared / "private").write_table(PRIVATE_LEADERBOARD, ranking)


def _sample(rows: pl.DataFrame, most: int) -> pl.DataFrame:
    """Evenly spaced, since the rows are shuffled or in order of time."""
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


def _labels(declaration: Declaration, targets: pl.Series) -> Any:
    predicts = declaration.scoring.predicts
    if predicts == "probability":
        return (targets == declaration.positive).cast(int).to_numpy()
    if predicts == "number" or (predicts == "class" and declaration.has_numbered_classes):
        return targets.cast(float if predicts == "number" else int).to_numpy()
    return targets.cast(pl.Enum(declaration.classes)).to_physical().cast(int).to_numpy()


def _models(declaration: Declaration, known: Any, width: int) -> dict[str, Any]:
    is_regression = declaration.scoring.predicts == "number"
    classes = 1 if is_regression else len(np.unique(known))
    models = {}
    for name, model in (standard_regressors() if is_regression else standard_classifiers()).items():
        learner = model[-1]
        if hasattr(learner, "n_estimators"):
            learner.max_features = min(width, _MOST_SPLIT_FEATURES) if is_regression else "sqrt"
            learner.max_leaf_nodes = max(classes, _MOST_LEAF_VALUES // classes) if classes > 5 else None
        too_slow = name == "gradient boosting" and classes > _MOST_BOOSTED_CLASSES
        if not too_slow and getattr(learner, "n_neighbors", 0) <= len(known):
            models[name] = model
    return models


def _predictions(declaration: Declaration, model: Any, train: Matrix, known: Any, test: Matrix) -> Any:
    scoring = declaration.scoring
    if scoring.metric == RMSLE:
        return np.expm1(model.fit(train, np.log1p(known)).predict(test).clip(0, 700))
    model.fit(train, known)
    if scoring.predicts in ("number", "class"):
        return model.predict(test)
    # A rare class may have no training row.
    chances = np.zeros((len(test), len(declaration.classes)))
    chances[:, model.classes_] = model.predict_proba(test)
    return chances[:, 1] if scoring.predicts == "probability" else chances
