"""What there is to learn: how the submission's columns follow from the training table."""

import re
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from .scoring import Loss, loss_for
from .tables import Tables
from .task import CannotModelError, Column, Task

Array = NDArray[Any]

MOST_CLASSES = 1000
_YES = {"1", "1.0", "true", "t", "yes", "y", "positive", "pos"}


@dataclass(frozen=True, kw_only=True)
class Target:
    """One thing to learn. `values` has a number or a class's index for each of the training `rows`."""

    name: str
    rows: Array
    values: Array
    task: Task
    classes: list[str] = field(default_factory=list)

    @property
    def loss(self) -> Loss:
        return loss_for(self.task.metric)

    @property
    def learned_values(self) -> Array:
        """What models are fitted to. `in_metric_terms` takes their predictions back."""
        return self.values

    def in_metric_terms(self, predicted: Array) -> Array:
        return predicted

    def cells(self, predicted: Array) -> dict[str, Array]:
        """The submission's columns."""
        return {self.name: self.in_metric_terms(predicted)}


@dataclass(frozen=True, kw_only=True)
class Quantity(Target):
    column: Column

    @property
    def _logarithmic(self) -> bool:
        return self.task.metric_is("rmsle", "squared-log") and self.values.min() >= 0

    @property
    def learned_values(self) -> Array:
        return np.log1p(self.values) if self._logarithmic else self.values

    def in_metric_terms(self, predicted: Array) -> Array:
        values = np.expm1(predicted.clip(0, 700)) if self._logarithmic else predicted
        return np.clip(values, self.column.minimum, self.column.maximum)


@dataclass(frozen=True, kw_only=True)
class Grades(Target):
    """Ordered whole numbers: learned as a quantity, then cut so that each grade is as common as in training."""

    def in_metric_terms(self, predicted: Array) -> Array:
        shares = (pd.Series(predicted).rank().to_numpy() - 0.5) / len(predicted)
        return np.asarray(np.quantile(self.values, shares, method="inverted_cdf")).astype(int)


@dataclass(frozen=True, kw_only=True)
class Labels(Target):
    def in_metric_terms(self, predicted: Array) -> Array:
        if self.task.metric_is("f1", "balanced", "matthews", "kappa"):
            # These metrics prize a rare class more than its chance alone would.
            shares = np.bincount(self.values) / len(self.values)
            predicted = predicted / shares ** (1 if self.task.metric_is("balanced") else 0.5)
        return np.asarray(predicted.argmax(axis=1))

    def cells(self, predicted: Array) -> dict[str, Array]:
        return {self.name: np.array(self.classes)[self.in_metric_terms(predicted)]}


@dataclass(frozen=True, kw_only=True)
class Chances(Target):
    """Probabilities of classes. `columns` says which class each submission column asks for."""

    columns: dict[str, str]

    def cells(self, predicted: Array) -> dict[str, Array]:
        by_class = dict(zip(self.classes, predicted.T, strict=True))
        return {name: by_class.get(label, np.zeros(len(predicted))) for name, label in self.columns.items()}


def find_targets(task: Task, tables: Tables) -> list[Target]:
    train = tables.train
    if any(column.kind not in ("number", "label") for column in task.columns):
        raise CannotModelError("it asks for text, masks or boxes")
    if all(name in train for name in task.names):
        if len(task.names) > 1 and task.rows_sum_to_one:
            labels = train[task.names].apply(pd.to_numeric).dropna().idxmax(axis=1).reindex(train.index)
            return [Chances(name="the class", columns={name: name for name in task.names}, **_classes(task, labels))]
        return [_column_target(task, column, train[column.name]) for column in task.columns]
    only_in_training = [name for name in train if name not in tables.test]
    for name in only_in_training:
        if len(task.names) > 1 and (columns := _columns_of_classes(task.names, train[name])):
            return [Chances(name=name, columns=columns, **_classes(task, train[name]))]
    if len(task.columns) == len(only_in_training) == 1:
        return [_column_target(task, task.columns[0], train[only_in_training[0]])]
    raise CannotModelError("no training column matches the submission's")


def _column_target(task: Task, column: Column, labels: pd.Series) -> Target:
    numbers = pd.to_numeric(labels, errors="coerce").to_numpy(dtype=float)
    known = np.flatnonzero(np.isfinite(numbers))
    numeric = len(known) == labels.count()
    if task.metric_is("quadratic") and numeric:
        return Grades(name=column.name, task=task, rows=known, values=numbers[known])
    if column.kind == "label" or task.metric_is("accuracy", "f1", "kappa", "matthews"):
        return Labels(name=column.name, **_classes(task, labels))
    if task.metric_is("auc", "log-loss", "precision", "brier"):
        if labels.nunique() > 2:
            raise CannotModelError(f"{column.name} is scored as a yes or no, but has other values in training")
        is_positive = labels.eq(_positive_label(task, column, labels)).astype(str).where(labels.notna())
        return Chances(name=column.name, columns={column.name: "True"}, **_classes(task, is_positive))
    if not len(known):
        raise CannotModelError(f"{column.name} holds no numbers in training")
    return Quantity(name=column.name, task=task, rows=known, values=numbers[known], column=column)


def _classes(task: Task, labels: pd.Series) -> dict[str, Any]:
    indices, classes = pd.factorize(labels, sort=True)
    if not 0 < len(classes) <= MOST_CLASSES:
        raise CannotModelError(f"there are {len(classes)} classes")
    rows = np.flatnonzero(indices >= 0)
    return {"task": task, "rows": rows, "values": indices[rows], "classes": list(classes)}


def _columns_of_classes(names: list[str], labels: pd.Series) -> dict[str, str]:
    """Each column's class, where every class has a column: `cat`, or `class_cat` if all begin so."""
    classes = set(labels.dropna())
    prefixes = {name.removesuffix(label) for name in names[:1] for label in classes} if len(classes) < 2000 else set()
    for prefix in ["", *sorted(prefixes)]:
        columns = {name: name.removeprefix(prefix) for name in names}
        if classes and classes <= set(columns.values()):
            return columns
    return {}


def _positive_label(task: Task, column: Column, labels: pd.Series) -> str:
    """The class whose probability is asked for: the one that the task quotes, or a word for yes, or the last."""
    classes: list[str] = sorted(labels.dropna().unique())
    statement = " ".join([column.expects, *task.rules])
    quoted = [label for label in classes if re.search(rf"['\"`]{re.escape(label)}['\"`]", statement)]
    if len(quoted) == 1:
        return quoted[0]
    if yes := [label for label in classes if label.lower() in _YES]:
        return yes[0]
    return classes[-1] if len(classes) > 1 else "1"
