"""Pairing predicted objects with the true ones of the same row and class."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Floats, Integers, Mask
from medalbench.metrics.groups import expand, first_of_each

_PAIRS_AT_ONCE = 200_000


@dataclass(frozen=True)
class Objects:
    """The boxes or points of all rows, in order of row and then as listed."""

    row_count: int
    rows: Integers
    labels: pl.Series
    # All 1 where none is given.
    confidences: Floats
    coordinates: Floats
    # The object that stands first in the submitted file.
    first_in_file: int = 0


@dataclass(frozen=True)
class Candidates:
    """Pairs of a prediction and a true object that overlap, as their places in their `Objects`."""

    predicted: Integers
    true: Integers
    overlaps: Floats

    def __getitem__(self, chosen: Integers | Mask) -> "Candidates":
        return Candidates(self.predicted[chosen], self.true[chosen], self.overlaps[chosen])

    def by_confidence(self, confidences: Floats, *, last_of_equals: bool = False) -> "Candidates":
        """The surest prediction's pairs first, and each prediction's best overlap first."""
        ties = -self.true if last_of_equals else self.true
        return self[np.lexsort((ties, -self.overlaps, self.predicted, -confidences[self.predicted]))]

    def take_free(self, sharing: int = -1) -> "Candidates":
        """In order, keep each pair whose two sides are both still free. Prediction `sharing` leaves its object free."""
        used, taken, kept = set[int](), set[int](), []
        for place, (predicted, true) in enumerate(zip(self.predicted.tolist(), self.true.tolist(), strict=True)):
            if predicted not in used and true not in taken:
                kept.append(place)
                used.add(predicted)
                if predicted != sharing:
                    taken.add(true)
        return self[np.array(kept, dtype=np.int64)]

    def take_best(self) -> "Candidates":
        """In order, each prediction tries its first pair alone, and keeps it if the object is still free."""
        best = self[first_of_each(self.predicted)]
        return best[first_of_each(best.true)]

    def hits(self, predicted: Objects) -> Mask:
        """Which of all the predictions are in a pair."""
        return np.bincount(self.predicted, minlength=len(predicted.rows)) > 0


class Classes:
    """The answers' classes, numbered. A prediction of any other has the class and the group -1."""

    def __init__(self, truth: Objects, predicted: Objects) -> None:
        names = truth.labels.unique().sort()
        self.count = len(names)
        self.true, self.predicted = (_places_among(names, objects.labels) for objects in (truth, predicted))
        # A group is one class in one row.
        self.true_groups = truth.rows * self.count + self.true
        self.predicted_groups = np.where(self.predicted < 0, -1, predicted.rows * self.count + self.predicted)


def find_candidates(
    truth: Objects, predicted: Objects, classes: Classes, overlap: Callable[[Floats, Floats], Floats], least: float
) -> Candidates:
    """The pairs of one row and class that overlap by `least` or more."""
    order = np.argsort(classes.true_groups, kind="stable")
    firsts, ends = (
        np.searchsorted(classes.true_groups[order], classes.predicted_groups, side) for side in ("left", "right")
    )
    counts = ends - firsts
    cuts = np.searchsorted(np.cumsum(counts), np.arange(_PAIRS_AT_ONCE, counts.sum(), _PAIRS_AT_ONCE))
    parts = []
    for batch in np.split(np.arange(len(counts)), cuts):
        owners, places = expand(counts[batch])
        guesses = batch[owners]
        trues = order[firsts[guesses] + places]
        overlaps = overlap(truth.coordinates[trues], predicted.coordinates[guesses])
        parts.append([values[overlaps >= least] for values in (guesses, trues, overlaps)])
    return Candidates(*(np.concatenate(values) for values in zip(*parts, strict=True)))


def _places_among(names: pl.Series, labels: pl.Series) -> Integers:
    known = pl.DataFrame({"label": names}).with_row_index("place")
    places = pl.DataFrame({"label": labels}).join(known, on="label", how="left", maintain_order="left")["place"]
    return places.cast(pl.Int64).fill_null(-1).to_numpy()
