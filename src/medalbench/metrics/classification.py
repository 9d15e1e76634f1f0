"""Metrics for one predicted class a row."""

import math

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Integers

Labels = Integers | pl.Series


def accuracy(truth: Labels, predicted: Labels) -> float:
    if isinstance(truth, pl.Series):
        # Comparing text is slow enough to need all cores.
        pairs = pl.LazyFrame({"truth": truth, "predicted": predicted})
        hits = pairs.select((pl.col("truth") == pl.col("predicted")).sum()).collect(engine="streaming").item()
        return float(hits / len(truth))
    return float((truth == predicted).sum() / len(truth))


def error_rate(truth: Labels, predicted: Labels) -> float:
    return 1 - accuracy(truth, predicted)


def macro_f1(truth: Labels, predicted: Labels) -> float:
    """The mean F1 of the classes that occur on either side."""
    true, guessed, count = _positions(truth, predicted)
    hits = np.bincount(true[true == guessed], minlength=count)
    return float(np.mean(2 * hits / (np.bincount(true, minlength=count) + np.bincount(guessed, minlength=count))))


def balanced_accuracy(truth: Labels, predicted: Labels) -> float:
    """The mean recall of the classes that occur in the truth."""
    true, guessed, count = _positions(truth, predicted)
    hits, sizes = np.bincount(true[true == guessed], minlength=count), np.bincount(true, minlength=count)
    return float(np.mean(hits[sizes > 0] / sizes[sizes > 0]))


def matthews_of_classes(truth: Labels, predicted: Labels) -> float:
    """Matthews' correlation for any number of classes. It is 0 where a side is constant."""
    true, guessed, count = _positions(truth, predicted)
    actual, chosen = (np.bincount(side, minlength=count) / len(true) for side in (true, guessed))
    spread = (1 - actual @ actual) * (1 - chosen @ chosen)
    return float((np.mean(true == guessed) - actual @ chosen) / np.sqrt(spread)) if spread > 0 else 0.0


def quadratic_weighted_kappa(truth: Integers, predicted: Integers) -> float:
    """Cohen's kappa as scikit-learn has it: distances are between positions among the classes that occur."""
    true, guessed, _ = _positions(truth, predicted)
    return quadratic_weighted_kappa_by_value(true, guessed)


def quadratic_weighted_kappa_by_value(truth: Integers, predicted: Integers) -> float:
    """Cohen's kappa on a fixed scale. It is 1 where both sides are the same constant."""
    true, guessed = truth.astype(np.float64), predicted.astype(np.float64)
    by_chance = true.var() + guessed.var() + (true.mean() - guessed.mean()) ** 2
    return float(1 - np.mean((true - guessed) ** 2) / by_chance) if by_chance else 1.0


def _positions(truth: Labels, predicted: Labels) -> tuple[Integers, Integers, int]:
    """Both sides as positions in the sorted list of the classes that occur, and that list's length."""
    positions = pl.concat([pl.Series(truth), pl.Series(predicted)]).rank("dense").to_numpy().astype(np.int64) - 1
    return positions[: len(truth)], positions[len(truth) :], int(positions.max()) + 1


def matthews_correlation(truth: Integers, predicted: Integers) -> float:
    """For labels 0 and 1. It is 0 where either side is constant."""
    true, guessed = truth.mean(), predicted.mean()
    spread = math.sqrt(true * (1 - true) * guessed * (1 - guessed))
    return float(((truth & predicted).mean() - true * guessed) / spread) if spread else 0.0
