"""Cross-validating one model after another, and blending those that help."""

import logging
import time
from collections import Counter
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import softmax
from sklearn.base import clone

from .features import Features
from .models import Model, models_for
from .scoring import log_loss
from .targets import Target

Array = NDArray[Any]

FOLDS = 5
# From this size on, one fold says enough about a model.
ROWS_FOR_ONE_FOLD = 30_000
BLEND_STEPS = 8

log = logging.getLogger("baseline")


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
