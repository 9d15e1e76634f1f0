"""What a family of generated competitions declares, and what one simulation of it gives."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from medalbench.authoring.generated.rng import Rng
from medalbench.competitions.metric import Metric
from medalbench.metrics.arrays import Floats
from medalbench.submissions.kinds import Kind

Array = NDArray[Any]


@dataclass(frozen=True, kw_only=True)
class Simulation:
    """Each array has the training rows, then the test rows, both in random order. A row's id is its position."""

    training_rows: int
    columns: Mapping[str, Any]
    target: Array
    # The predictions of the true process, which knows everything but the noise.
    best: Array
    # The predictions of the true process without the part that the family hides. Default models learn no more.
    naive: Array
    # The sample submission's prediction.
    constant: float
    # Further public files, by name. They are made only when the competition is prepared.
    files: Callable[[], Iterable[tuple[str, str | bytes]]] = tuple


@dataclass(frozen=True, kw_only=True)
class Family:
    name: str
    category: str
    complexity: Literal["low", "medium", "high"]
    description: str
    target: str
    kind: Kind
    metric: Metric
    # Of the prepared data, at scale 1.
    megabytes: float
    # Takes the scale, by which the number of rows is multiplied.
    simulate: Callable[[Rng, int], Simulation]


def sigmoid(logits: Floats) -> Floats:
    return np.asarray(1 / (1 + np.exp(-logits)))


def standardised(values: Array) -> Floats:
    return np.asarray((values - values.mean()) / values.std())


def file_names(training_rows: int, rows: int, suffix: str) -> list[str]:
    return [f"{'train' if row < training_rows else 'test'}/{row}{suffix}" for row in range(rows)]
