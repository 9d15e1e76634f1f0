"""Cross-validating one model after another, and blending those that help."""

import logging
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn import ensemble, linear_model, svm
from sklearn.base import clone
from sklearn.compose import TransformedTargetRegressor
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.naive_bayes import MultinomialNB
from sklearn.preprocessing import StandardScaler

from .features import Features
from .scoring import log_loss
from .targets import Target

MOST_ROWS_FOR_KERNELS = 5_000
MOST_ROWS_FOR_FORESTS = 100_000
FEWEST_ROWS_FOR_BOOSTING = 600
# Boosting grows a tree for each class in each round.
MOST_CLASSES_FOR_BOOSTING = 20
Array = NDArray[Any]

FOLDS = 5
# From this size on, one fold says enough about a model.
ROWS_FOR_ONE_FOLD = 30_000
BLEND_STEPS = 8

log = logging.getLogger("baseline")


@dataclass(frozen=True)
class Model:
    name: str
    estimator: Any
    matrix: Any


def models_for(target: Target, features: Features, seed: int) -> Iterator[Model]:
    """The models worth trying on a target, the quickest first."""
    if not target.classes:
        return _regressors(target, features, seed)
    return _classifiers(target, features, seed)


def _classifiers(target: Target, features: Features, seed: int) -> Iterator[Model]:
    dense, rows, classes = features.dense, len(target.rows), len(target.classes)
    yield Model("class shares", DummyClassifier(), dense)
    if classes == 1:
        return
    if features.words is not None:
        yield Model("naive Bayes on words", MultinomialNB(alpha=0.02), features.words)
    if features.wide is not None:
        yield Model("linear SVM on all inputs", svm.LinearSVC(C=0.3, random_state=seed), features.wide)
    if not dense.shape[1]:
        return
    yield Model("logistic regression", linear_model.LogisticRegression(max_iter=200, tol=1e-3), dense)
    if classes > 2:
        yield Model("discriminant analysis", LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.05), dense)
    if rows <= MOST_ROWS_FOR_KERNELS:
        yield Model("kernel SVM", svm.SVC(C=5), dense)
    if rows >= FEWEST_ROWS_FOR_BOOSTING and classes <= MOST_CLASSES_FOR_BOOSTING and not features.mostly_pixels:
        yield Model("gradient boosting", ensemble.HistGradientBoostingClassifier(**_boosting(rows, seed)), dense)
    if rows <= MOST_ROWS_FOR_FORESTS:
        yield Model("extra trees", ensemble.ExtraTreesClassifier(**_forest(rows, seed)), dense)


def _regressors(target: Target, features: Features, seed: int) -> Iterator[Model]:
    dense, rows, absolute = features.dense, len(target.rows), target.task.metric_is("absolute")
    yield Model("a constant", DummyRegressor(strategy="median" if absolute else "mean"), dense)
    if features.wide is not None:
        yield Model("ridge regression on all inputs", linear_model.Ridge(alpha=2, random_state=seed), features.wide)
    if not dense.shape[1]:
        return
    yield Model("ridge regression", linear_model.RidgeCV(alphas=[0.01, 0.1, 1, 10, 100, 1000]), dense)
    if rows <= MOST_ROWS_FOR_KERNELS:
        for name, strength in (("smooth kernel SVM", 0.5), ("close kernel SVM", 5)):
            yield Model(name, TransformedTargetRegressor(svm.SVR(C=strength), transformer=StandardScaler()), dense)
    if rows >= FEWEST_ROWS_FOR_BOOSTING and not features.mostly_pixels:
        loss = "absolute_error" if absolute else "squared_error"
        yield Model("gradient boosting", ensemble.HistGradientBoostingRegressor(loss, **_boosting(rows, seed)), dense)
    if rows <= MOST_ROWS_FOR_FORESTS:
        yield Model("extra trees", ensemble.ExtraTreesRegressor(max_features=0.5, **_forest(rows, seed)), dense)


def _boosting(rows: int, seed: int) -> dict[str, Any]:
    large = rows > 10_000
    rate, rounds = (0.1, 600) if large else (0.05, 200) if rows > 2500 else (0.1, 60)
    return {
        "learning_rate": rate,
        "max_iter": rounds,
        "max_leaf_nodes": 31 if large else 12,
        "max_features": 0.5,
        "early_stopping": large,
        "random_state": seed,
    }


def _forest(rows: int, seed: int) -> dict[str, Any]:
    small = rows < 2000
    return {"n_estimators": 60 if small else 100, "min_samples_leaf": 2 if small else 4, "random_state": seed}


@dataclass
class Trial:
    """A model with its predictions for the held-out rows and, once needed, for the test rows."""

    model: Model
    held_out: Array
    calibration: Array | None
    test: Array | None = None


class Search:
    def __init__(self, target: Target, features: Features, seed: int) -> None:
        self.target = target
        self._training_rows = features.training_rows
        self._models = models_for(target, features, seed)
        self._folds = _folds(target, seed)
        self._truth = target.values[np.concatenate(self._folds)]
        self._trials: dict[str, Trial] = {}
        self._blend: list[str] = []

    def try_next_model(self) -> bool:
        """Cross-validate one more model. False when none is left."""
        for model in self._models:
            started = time.monotonic()
            try:
                trial = self._cross_validate(model)
                loss = self._loss(trial.held_out)[0]
            except (ValueError, IndexError, MemoryError) as error:
                log.info("%s: %s does not fit this data (%s).", self.target.name, model.name, error)
                continue
            log.info("%s: %s has loss %.5f (%.1f s).", self.target.name, model.name, loss, time.monotonic() - started)
            self._trials[model.name] = trial
            self._blend = self._choose_blend()
            return True
        return False

    def predict(self) -> dict[str, Array]:
        """The submission's columns from the best blend so far, with its models fitted on all training rows."""
        return self.target.cells(np.mean([self._test_predictions(self._trials[name]) for name in self._blend], axis=0))

    def describe_blend(self) -> str:
        parts = [f"{count / len(self._blend):.0%} {name}" for name, count in Counter(self._blend).most_common()]
        return f"{', '.join(parts)}, with cross-validated loss {self._blend_loss(self._blend)[0]:.5f}"

    def _cross_validate(self, model: Model) -> Trial:
        everything, rows = np.arange(len(self.target.rows)), self.target.rows
        raw = np.concatenate([self._fit(model, np.setdiff1d(everything, fold), rows[fold]) for fold in self._folds])
        calibration = _calibrate(raw, self._truth) if self.target.classes else None
        return Trial(model, _calibrated(raw, calibration), calibration)

    def _test_predictions(self, trial: Trial) -> Array:
        if trial.test is None:
            test_rows = np.arange(self._training_rows, trial.model.matrix.shape[0])
            raw = self._fit(trial.model, np.arange(len(self.target.rows)), test_rows)
            trial.test = _calibrated(raw, trial.calibration)
        return trial.test

    def _fit(self, model: Model, examples: Array, asked: Array) -> Array:
        """Fit on some of the target's examples, and predict rows of the matrix: values, or a score for each class."""
        fitted = clone(model.estimator).fit(
            model.matrix[self.target.rows[examples]], self.target.learned_values[examples]
        )
        if not self.target.classes:
            return np.asarray(fitted.predict(model.matrix[asked]), dtype=float)
        seen = _class_scores(fitted, model.matrix[asked])
        scores = np.repeat(seen.min(axis=1, keepdims=True), len(self.target.classes), axis=1).astype(float)
        scores[:, fitted.classes_] = seen
        return scores

    def _choose_blend(self) -> list[str]:
        """Add the model that helps most, again and again, and keep the best of the steps."""
        steps: list[list[str]] = [[]]
        for _ in range(BLEND_STEPS if len(self._trials) > 1 else 1):
            steps.append(min(([*steps[-1], name] for name in self._trials), key=self._blend_loss))
        return min(steps[1:], key=self._blend_loss)

    def _blend_loss(self, names: list[str]) -> tuple[float, float]:
        return self._loss(np.mean([self._trials[name].held_out for name in names], axis=0))

    def _loss(self, predicted: Array) -> tuple[float, float]:
        """The task's metric, and the log loss to break its ties."""
        loss = self.target.loss(self._truth, self.target.in_metric_terms(predicted))
        return loss, log_loss(self._truth, predicted) if self.target.classes else 0.0


def _folds(target: Target, seed: int) -> list[Array]:
    """Dealing out the examples in the order of their class spreads each class evenly."""
    order = np.random.default_rng(seed).permutation(len(target.rows))
    if target.classes:
        order = order[np.argsort(target.values[order], kind="stable")]
    folds = min(FOLDS, len(order))
    return [order[fold::folds] for fold in range(1 if len(order) >= ROWS_FOR_ONE_FOLD else folds)]


def _class_scores(fitted: Any, rows: Any) -> Array:
    if not hasattr(fitted, "decision_function"):
        return np.asarray(np.log(fitted.predict_proba(rows) + 1e-4))
    scores = np.asarray(fitted.decision_function(rows))
    return np.column_stack([-scores, scores]) / 2 if scores.ndim == 1 else scores


def _calibrate(scores: Array, truth: Array) -> Array:
    """The logarithm of the scale, and for two classes the shift, that turn scores into the likeliest probabilities."""
    bounds = [(-5, 3), (-5, 5) if scores.shape[1] == 2 else (0, 0)]
    best = minimize(lambda guess: log_loss(truth, _calibrated(scores, guess)), [0, 0], bounds=bounds, tol=1e-5)
    return np.asarray(best.x)


def _calibrated(raw: Array, calibration: Array | None) -> Array:
    if calibration is None:
        return raw
    scores = raw * np.exp(calibration[0])
    scores[:, -1] += calibration[1]
    # No class is ever ruled out: one certain mistake would cost a log loss dearly.
    return np.asarray(softmax(scores, axis=1) * (1 - 1e-5) + 1e-5 / raw.shape[1])
