"""The ladder of a competition made from a table: models that learn from its public files, ranked on its test set."""

import math
import warnings
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medalbench.authoring.assembly import ANSWERS
from medalbench.authoring.declaration import LADDER_TIME, Declaration
from medalbench.authoring.features import Matrix, feature_matrix
from medalbench.authoring.splits import labels_of
from medalbench.authoring.tuning import Features, Problem, predictions_of
from medalbench.competitions.answers import scan_text
from medalbench.competitions.competition import Competition
from medalbench.competitions.facts import PRIVATE_LEADERBOARD
from medalbench.competitions.ladder import ranking_of, standard_classifiers, standard_regressors
from medalbench.competitions.metric import RMSLE
from medalbench.competitions.steps.output import Output
from medalbench.competitions.steps.tables import Table, new_table
from medalbench.core.errors import UsageError
from medalbench.core.progress import tell
from medalbench.core.quantities import parse_duration
from medalbench.data.leaks.features import one_hot_classes
from medalbench.submissions.contract import combine, read_predictions

_CONSTANT, _SAMPLE = "constant", "sample submission"
_WIDEST = 1024
# What a second of the ladder's time can turn into features.
_CELLS_A_SECOND, _FILES_A_SECOND = 300_000, 300

# The standard ladder's limits. Its models learn from, and are scored on, at most so many rows each.
_STANDARD_ROWS, _STANDARD_FILES, _STANDARD_WIDEST = 10_000, 3_000, 128
_MOST_SPLIT_FEATURES = 8
_MOST_BOOSTED_CLASSES = 30
# A tree stores a number for each class in each of its leaves.
_MOST_LEAF_VALUES = 50_000


def write_own_ladder(competition: Competition, declaration: Declaration, prepared: Path) -> None:
    """Write the leaderboard of the data in the folder `prepared`. The models see only what an agent gets."""
    from threadpoolctl import threadpool_limits

    tell(f"{competition.id}: training the ladder")
    answers = scan_text(prepared / "private" / ANSWERS).collect()[:, 1:]
    train, test = (scan_text(prepared / "public" / f"{side}.csv").collect() for side in ("train", "test"))
    # One thread gives the same sums on every machine.
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        if declaration.has_standard_ladder:
            ranking = _standard_ranking(declaration, train, test, answers, prepared / "public")
        else:
            ranking = _tuned_ranking(competition, declaration, train, test, answers, prepared)
    Output(prepared / "private").write_table(PRIVATE_LEADERBOARD, ranking)


def _tuned_ranking(
    competition: Competition,
    declaration: Declaration,
    train: pl.DataFrame,
    test: pl.DataFrame,
    answers: pl.DataFrame,
    prepared: Path,
) -> Table:
    """Each model's score and training rows, best first, down to the better of a constant and the sample."""
    seconds, metric = parse_duration(declaration.ladder_time or LADDER_TIME), competition.metric
    affordable = seconds * (_FILES_A_SECOND if declaration.files else _CELLS_A_SECOND / test.width)
    train = train.tail(max(int(affordable), _STANDARD_FILES))
    table, matrix = _inputs(declaration, train, test, prepared / "public", _WIDEST)
    features, labels = Features.of(table, matrix, seconds), labels_of(train, declaration)
    problems = [Problem(declaration, _codes(declaration, column)) for column in labels.iter_columns()]
    by_target = [predictions_of(problem, features, seconds / len(problems)) for problem in problems]
    truth = combine([problems[0].truth_of(_codes(declaration, column)) for column in _labels(declaration, answers)])

    entries = []
    for name in (name for name in by_target[0] if all(name in each for each in by_target)):
        predicted = combine([each[name].values for each in by_target])
        entries.append((name, metric.function(truth, predicted), min(each[name].rows for each in by_target)))
    loaded = competition.load_answers(prepared / "private")
    sample, _ = read_predictions(prepared / "public" / "sample_submission.csv", competition.contract, loaded)
    entries.append((_SAMPLE, metric.function(loaded.truth, sample), 0))
    scored = [(name, round(score, 5), rows) for name, score, rows in entries if math.isfinite(score)]
    if not scored:
        raise UsageError(f"No model has a finite {metric.name}.", "Look for huge values in the target.")
    scored.sort(key=lambda entry: entry[1], reverse=not metric.lower_is_better)
    last = next((place for place, (name, *_) in enumerate(scored) if name in (_CONSTANT, _SAMPLE)), len(scored))
    return new_table(scored[: last + 1], columns=["model", "score", "rows"])


def _inputs(
    declaration: Declaration, train: pl.DataFrame, test: pl.DataFrame, public: Path, widest: int
) -> tuple[pl.DataFrame, Matrix]:
    """The columns to learn from, and their matrix: the training rows, and then the test rows."""
    table = pl.concat([train[test.columns], test])
    files = [public / path for path in table[declaration.files]] if declaration.files else []
    table = table[[name for name in table.columns[1:] if name != declaration.files]]
    matrix = feature_matrix(table, files, widest)
    if matrix is None:
        raise UsageError(
            "The ladder finds nothing to learn from. It reads numbers, dates, categories, text, images and WAV.",
            "Check the columns, or take the medals from a leaderboard or from stated thresholds.",
        )
    return table, matrix


def _labels(declaration: Declaration, answers: pl.DataFrame) -> list[pl.Series]:
    """The answers as the training table spells its labels."""
    if declaration.scoring.predicts == "probabilities":
        return [pl.Series(one_hot_classes(answers))]
    return answers.get_columns()


def _codes(declaration: Declaration, labels: pl.Series) -> Any:
    """Numbers as they are, and classes by their place in the declaration; but 1 for the positive class."""
    predicts = declaration.scoring.predicts
    if predicts == "number":
        return labels.cast(float).to_numpy()
    if predicts == "probability":
        return (labels == declaration.positive).cast(int).to_numpy()
    return labels.cast(pl.Enum(declaration.classes)).to_physical().cast(int).to_numpy()


def _standard_ranking(
    declaration: Declaration, train: pl.DataFrame, test: pl.DataFrame, answers: pl.DataFrame, public: Path
) -> Table:
    """The ladder of format 1: untuned models on a sample of the rows. Its scores must never change."""
    most = _STANDARD_FILES if declaration.files else _STANDARD_ROWS
    train, test, answers = (
        rows[np.linspace(0, len(rows) - 1, most).astype(int)] if len(rows) > most else rows
        for rows in (train, test, answers)
    )
    _, matrix = _inputs(declaration, train, test, public, _STANDARD_WIDEST)
    scoring, is_regression = declaration.scoring, declaration.scoring.predicts == "number"
    problem = Problem(declaration, _codes(declaration, train[declaration.target[0]]))
    known = problem.truth_of(problem.labels) if scoring.predicts == "class" else problem.labels
    inputs, unseen = matrix[: len(train)], matrix[len(train) :]

    def fit_predict(model: Any) -> Any:
        if scoring.metric == RMSLE:
            return np.expm1(model.fit(inputs, np.log1p(known)).predict(unseen).clip(0, 700))
        model.fit(inputs, known)
        if scoring.predicts in ("number", "class"):
            return model.predict(unseen)
        return problem.decisions(problem.outputs_of(model, unseen))[0]

    classes, models = 1 if is_regression else len(np.unique(known)), {}
    for name, model in (standard_regressors() if is_regression else standard_classifiers()).items():
        learner = model[-1]
        if hasattr(learner, "n_estimators"):
            learner.max_features = min(matrix.shape[1], _MOST_SPLIT_FEATURES) if is_regression else "sqrt"
            learner.max_leaf_nodes = max(classes, _MOST_LEAF_VALUES // classes) if classes > 5 else None
        too_slow = name == "gradient boosting" and classes > _MOST_BOOSTED_CLASSES
        if not too_slow and getattr(learner, "n_neighbors", 0) <= len(known):
            models[name] = model
    truth = problem.truth_of(_codes(declaration, _labels(declaration, answers)[0]))
    return ranking_of(scoring.metric, truth, models, fit_predict)
