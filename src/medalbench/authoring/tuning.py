"""The tuned ladder's models for one target: standard ones, text models, tuned boosting, and ensembles of them all.

Time is estimated from the size of the data and never measured, so that every machine gives the same thresholds.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from sklearn import dummy, ensemble, linear_model, naive_bayes, neighbors, tree
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.kernel_approximation import Nystroem
from sklearn.multiclass import OneVsRestClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import scale

from medalbench.authoring.declaration import Declaration
from medalbench.authoring.features import Matrix, is_prose, many_categories
from medalbench.authoring.metrics import MAPE, MEDIAN_ERROR
from medalbench.competitions.metric import KAPPA_BY_VALUE, MAE, RMSLE

_FEWEST_ROWS, _MOST_VALIDATION_ROWS, _FEWEST_ROUNDS = 500, 30_000, 100
_FOLDS, _ENCODED_CLASSES, _STACKED_CLASSES = 5, 10, 30
# A tree stores a number for each class in each of its leaves.
_MOST_LEAF_VALUES = 200_000
# Each view of the text, and the seconds that a character takes.
_TEXT_VIEWS: dict[str, tuple[dict[str, Any], float]] = {
    "words": ({"token_pattern": r"\w+|\S", "ngram_range": (1, 2)}, 1e-6),
    "characters": ({"analyzer": "char", "ngram_range": (2, 4), "lowercase": False}, 4e-6),
}
# Leaves, learning rate, fewest rows in a leaf, share of the features, and L2 penalty. The likeliest come first.
_BOOSTINGS = (
    (15, 0.05, 20, 0.5, 1.0),
    (4, 0.1, 5, 0.5, 1.0),
    (63, 0.05, 40, 0.5, 10.0),
    (31, 0.05, 10, 1.0, 0.0),
    (8, 0.05, 40, 0.3, 10.0),
    (127, 0.05, 100, 0.7, 10.0),
)


class Prediction(NamedTuple):
    # As the metric takes them, for the test rows.
    values: Any
    # How many training rows the model learnt from.
    rows: int


@dataclass(frozen=True)
class Features:
    """The training rows, and then the test rows."""

    table: Matrix
    categories: list[Any]
    texts: dict[str, Any]

    @classmethod
    def of(cls, table: pl.DataFrame, matrix: Matrix, seconds: float) -> "Features":
        """Texts keep their whole vocabulary. Where they are too long for the time, each is cut short."""
        prose = [column.fill_null("") for column in table.iter_columns() if is_prose(column)]
        texts = {}
        for view, (settings, cost) in _TEXT_VIEWS.items() if prose else ():
            joined, affordable = pl.select(pl.concat_str(prose, separator="\n")).to_series(), seconds / 5 / cost
            if joined.str.len_chars().sum() > affordable:
                joined = joined.str.head(max(int(affordable / len(joined)), 20))
            texts[view] = TfidfVectorizer(**settings, sublinear_tf=True, dtype=np.float32).fit_transform(joined)
        return cls(scale(matrix, copy=False), many_categories(table), texts)


@dataclass(frozen=True)
class Problem:
    """One target. A model's outputs are a matrix: the probability of each class, or one column of numbers."""

    declaration: Declaration
    # Of the training rows: numbers, or the classes' codes.
    labels: Any

    @property
    def classes(self) -> int:
        """0 for a number."""
        return 0 if self.declaration.scoring.predicts == "number" else len(self.declaration.classes)

    @property
    def learnt(self) -> Any:
        return np.log1p(self.labels) if self.declaration.scoring.metric == RMSLE else self.labels

    @property
    def wants_median(self) -> bool:
        return self.declaration.scoring.metric in (MAE, MEDIAN_ERROR, MAPE)

    def outputs_of(self, model: Any, inputs: Any) -> Matrix:
        return self.spread(model, model.predict_proba(inputs) if self.classes else model.predict(inputs))

    def spread(self, model: Any, predicted: Any) -> Matrix:
        if not self.classes:
            return np.asarray(predicted)[:, None]
        # A rare class may have no training row.
        chances = np.zeros((len(predicted), self.classes))
        chances[:, model.classes_] = predicted
        return chances

    def loss(self, outputs: Matrix, rows: slice) -> float:
        """A smooth stand-in for the metric, to tune by."""
        learnt = self.learnt[rows]
        if self.classes:
            return float(-np.log(outputs[np.arange(len(learnt)), learnt] + 1e-6).mean())
        return float((np.abs(outputs[:, 0] - learnt) ** (1 if self.wants_median else 2)).mean())

    def truth_of(self, codes: Any) -> Any:
        predicts = self.declaration.scoring.predicts
        if predicts == "probabilities":
            return codes[:, None] == np.arange(self.classes)
        if predicts == "class" and self.declaration.has_numbered_classes:
            return np.array(self.declaration.classes, int)[codes]
        return codes

    def decisions(self, outputs: Matrix) -> list[Any]:
        """The ways to turn outputs into what the metric takes. Rare classes and wide grades may have to be favoured."""
        scoring = self.declaration.scoring
        if scoring.predicts == "number":
            return [np.expm1(outputs[:, 0].clip(0, 700)) if scoring.metric == RMSLE else outputs[:, 0]]
        if scoring.predicts != "class":
            return [outputs[:, 1] if scoring.predicts == "probability" else outputs]
        prior = np.bincount(self.labels, minlength=self.classes) + 1.0
        choices = [self.truth_of((outputs / prior**power).argmax(axis=1)) for power in (0, 0.5, 1)]
        if scoring.metric == KAPPA_BY_VALUE:
            expected, centre = outputs @ self.truth_of(np.arange(self.classes)), self.truth_of(self.labels).mean()
            choices += [np.rint(centre + (expected - centre) * factor).astype(int) for factor in (1, 1.2, 1.5)]
        return choices


class _Outputs(NamedTuple):
    validation: Matrix
    test: Matrix
    rows: int


class _Model(NamedTuple):
    name: str
    estimator: Any
    # The seconds for each training row, and those whatever the rows.
    per_row: float
    fixed: float = 0.0
    view: str = "table"


def predictions_of(problem: Problem, features: Features, seconds: float) -> dict[str, Prediction]:
    """Each model's predictions for the test rows. The last quarter of the training rows decides every choice."""
    views = {"table": np.column_stack([features.table, *_target_encodings(problem, features)]), **features.texts}
    search = _Search(problem, views)
    for model in _table_models(problem, views["table"], search.rows):
        search.add(model, seconds / 30)
    per_row, fixed = _boosting_round(problem, views["table"].shape[1], leaves=31)
    search.add(_Model("default boosting", _boosting(problem), 100 * per_row, 100 * fixed), seconds / 5)
    for model in _text_models(problem, features.texts):
        search.add(model, seconds / 10)
    search.add_tuned_boosting(seconds / 2)
    search.add_ensembles()

    metric, truth = problem.declaration.scoring.metric, problem.truth_of(problem.labels[search.validation])
    predictions = {}
    for name, outputs in search.outputs.items():
        choices = problem.decisions(outputs.validation)
        best = int(np.argmax([metric.function(truth, choice) for choice in choices])) if len(choices) > 1 else 0
        predictions[name] = Prediction(problem.decisions(outputs.test)[best], outputs.rows)
    return predictions


def _target_encodings(problem: Problem, features: Features) -> Iterator[Matrix]:
    """Each category's frequency and smoothed mean label. A training row's own fold is left out of its mean."""
    known, rows = problem.learnt, len(problem.labels)
    labels = [known == code for code in range(problem.classes)[-_ENCODED_CLASSES:]] or [known]
    for codes in features.categories:
        yield scale(np.bincount(codes)[codes].astype(float))
        folds = np.where(np.arange(len(codes)) < rows, np.arange(len(codes)) % _FOLDS, _FOLDS)
        for label in labels:
            encoded = np.zeros(len(codes))
            for fold in range(_FOLDS + 1):
                others, size = folds[:rows] != fold, codes.max() + 1
                sums = np.bincount(codes[:rows][others], (label - label.mean())[others], size)
                encoded[folds == fold] = (sums / (np.bincount(codes[:rows][others], None, size) + 10))[
                    codes[folds == fold]
                ]
            yield scale(encoded)


def _table_models(problem: Problem, table: Matrix, rows: int) -> Iterator[_Model]:
    classes, width = problem.classes, table.shape[1]
    outputs, kind = classes if classes > 2 else 1, "Classifier" if classes else "Regressor"

    def of(module: Any, family: str, **settings: Any) -> Any:
        return getattr(module, family + kind)(**settings)

    def linear(penalty: float) -> Any:
        return linear_model.LogisticRegression(C=1 / penalty) if classes else linear_model.Ridge(penalty)

    yield _Model("constant", of(dummy, "Dummy", **({"strategy": "median"} if problem.wants_median else {})), 0)
    for penalty in (0.1, 3, 100):
        yield _Model(f"linear, penalty {penalty:g}", linear(penalty), width * outputs * 5e-8)
    for depth in (3, 6):
        stump = of(tree, "DecisionTree", max_depth=depth, random_state=0)
        yield _Model(f"tree of depth {depth}", stump, width * depth * 1e-7)
    for count in (count for count in (5, 25) if 2 * count < rows):
        nearest = of(neighbors, "KNeighbors", n_neighbors=count, algorithm="brute")
        yield _Model(f"{count} nearest neighbours", nearest, len(table) / 4 * (width * 1e-10 + 3e-9))
    kernel = make_pipeline(Nystroem(gamma=1 / width, n_components=400, random_state=0), linear(0.1))
    yield _Model("Gaussian kernel", kernel, 1e-5 * (2 + outputs) + width * 1e-7)
    tried = math.ceil(math.sqrt(width) if classes else width / 3)
    leaves = _MOST_LEAF_VALUES // classes if classes > 5 else None
    for name, family, cost in (("random forest", "RandomForest", 1e-4), ("extra trees", "ExtraTrees", 3e-5)):
        forest = of(ensemble, family, max_features=tried, min_samples_leaf=2, max_leaf_nodes=leaves, random_state=0)
        yield _Model(name, forest, tried * cost, 0.1)


def _text_models(problem: Problem, texts: dict[str, Any]) -> Iterator[_Model]:
    for view, text in texts.items():
        per_row = text.nnz / text.shape[0] * max(problem.classes, 2)
        fixed = text.shape[1] * max(problem.classes, 1) * 1e-7
        if problem.classes:
            bayes = naive_bayes.MultinomialNB(alpha=0.03)
            yield _Model(f"naive Bayes on {view}", bayes, per_row * 1e-8, fixed, view)
        for penalty in (0.03, 0.3):
            logistic = linear_model.LogisticRegression(C=1 / penalty, solver="liblinear", dual=True, random_state=0)
            model = OneVsRestClassifier(logistic) if problem.classes else linear_model.Ridge(10 * penalty)
            yield _Model(f"linear on {view}, penalty {penalty:g}", model, per_row * 1e-7, fixed, view)


def _boosting(problem: Problem, **settings: Any) -> Any:
    settings |= {"early_stopping": False, "random_state": 0}
    if problem.classes:
        return ensemble.HistGradientBoostingClassifier(**settings)
    return ensemble.HistGradientBoostingRegressor(
        "absolute_error" if problem.wants_median else "squared_error", **settings
    )


def _boosting_round(problem: Problem, width: int, leaves: int) -> tuple[float, float]:
    """The seconds of one round: for each row, and whatever the rows."""
    trees = problem.classes if problem.classes > 2 else 1
    return trees * (width * 4e-9 + 1e-7) * math.log2(leaves) / 4, trees * leaves * (3e-5 + width * 2e-6)


@dataclass
class _Search:
    problem: Problem
    views: dict[str, Any]
    outputs: dict[str, _Outputs] = field(default_factory=dict)

    @property
    def rows(self) -> int:
        return len(self.problem.labels)

    @property
    def validation(self) -> slice:
        return slice(self.rows - min(self.rows // 4, _MOST_VALIDATION_ROWS), self.rows)

    def add(self, model: _Model, seconds: float) -> None:
        """Train twice, without and with the validation rows, on as many of the latest rows as the time allows."""
        rows = self._affordable(model.per_row, seconds / 2 - model.fixed)
        trial = self._fit(model.estimator, model.view, rows, self.validation.start) if rows else None
        if trial is not None:
            validation = self.problem.outputs_of(trial, self.views[model.view][self.validation])
            self._finish(model.name, model.estimator, model.view, rows, validation)

    def add_tuned_boosting(self, seconds: float) -> None:
        """Try settings in half of the time, and then train the best on every row that the other half allows."""
        problem, table = self.problem, self.views["table"]
        settings = _BOOSTINGS[: 2 + self.rows // 1000]
        rounds, trials = int(np.clip(self.rows // 5, _FEWEST_ROUNDS, 500)), []
        for leaves, rate, smallest, share, penalty in settings:
            per_row, fixed = _boosting_round(problem, table.shape[1], leaves)
            rows = self._affordable(rounds * per_row, seconds / 2 / len(settings) - rounds * fixed)
            tuned = {"max_leaf_nodes": leaves, "min_samples_leaf": smallest, "max_features": share}
            estimator = _boosting(problem, **tuned, l2_regularization=penalty, learning_rate=rate, max_iter=rounds)
            trial = self._fit(estimator, "table", rows, self.validation.start) if rows else None
            if trial is not None:
                stages = (trial.staged_predict_proba if problem.classes else trial.staged_predict)(
                    table[self.validation]
                )
                staged = (
                    (count, problem.spread(trial, each)) for count, each in islice(enumerate(stages, 1), 9, None, 10)
                )
                count, outputs = min(staged, key=lambda stage: problem.loss(stage[1], self.validation))
                # More rows bear more rounds.
                wanted = count * math.sqrt(self.rows / min(rows, self.validation.start))
                trials.append((problem.loss(outputs, self.validation), estimator, wanted, outputs))
        if not trials:
            return
        _, estimator, wanted, outputs = min(trials, key=lambda trial: trial[0])
        per_row, fixed = _boosting_round(problem, table.shape[1], estimator.max_leaf_nodes)
        rounds = int(min(wanted, max(seconds / 2 / (fixed + per_row * self.rows), _FEWEST_ROUNDS)))
        estimator.set_params(max_iter=rounds, learning_rate=min(estimator.learning_rate * wanted / rounds, 0.3))
        rows = self._affordable(rounds * per_row, seconds / 2 - rounds * fixed) or _FEWEST_ROWS
        self._finish("tuned boosting", estimator, "table", rows, outputs)

    def add_ensembles(self) -> None:
        problem = self.problem
        ranked = sorted(self.outputs.values(), key=lambda outputs: problem.loss(outputs.validation, self.validation))

        def add(name: str, members: list[_Outputs], merge: Callable[[list[Matrix]], Matrix]) -> None:
            validation, test, rows = zip(*members, strict=True)
            self.outputs[name] = _Outputs(merge(list(validation)), merge(list(test)), max(rows))

        def mean(outputs: list[Matrix]) -> Matrix:
            return np.asarray(sum(outputs) / len(outputs))

        def stacked(outputs: list[Matrix]) -> Matrix:
            return np.asarray(np.log(np.hstack(outputs) + 1e-4) if problem.classes else np.hstack(outputs))

        add("mean of the best three", ranked[:3], mean)
        # Caruana's ensemble selection: a model that is chosen twice weighs twice.
        chosen, total = ranked[:1], ranked[0].validation
        for size in range(2, 21):
            losses = [problem.loss((total + each.validation) / size, self.validation) for each in ranked]
            chosen.append(ranked[int(np.argmin(losses))])
            total = total + chosen[-1].validation
        add("weighted blend", chosen, mean)
        known = problem.learnt[self.validation]
        if problem.classes <= _STACKED_CLASSES and len(np.unique(known)) > 1:
            stack = linear_model.LogisticRegression(C=0.1) if problem.classes else linear_model.Ridge(positive=True)
            stack.fit(stacked([each.validation for each in ranked[:8]]), known)
            add("stack", ranked[:8], lambda outputs: problem.outputs_of(stack, stacked(outputs)))

    def _affordable(self, per_row: float, seconds: float) -> int:
        """How many rows fit into the time, or 0 if too few do."""
        rows = min(self.rows, int(seconds / per_row)) if per_row else self.rows
        return rows if rows >= min(self.rows, _FEWEST_ROWS) else 0

    def _fit(self, estimator: Any, view: str, rows: int, end: int) -> Any:
        """None if the rows have one label, which only the constant can learn."""
        start = max(0, end - rows)
        labels = self.problem.learnt[start:end]
        is_constant = isinstance(estimator, dummy.DummyClassifier | dummy.DummyRegressor)
        return clone(estimator).fit(self.views[view][start:end], labels) if is_constant or np.ptp(labels) else None

    def _finish(self, name: str, estimator: Any, view: str, rows: int, validation: Matrix) -> None:
        if (model := self._fit(estimator, view, rows, self.rows)) is not None:
            self.outputs[name] = _Outputs(
                validation, self.problem.outputs_of(model, self.views[view][self.rows :]), rows
            )
