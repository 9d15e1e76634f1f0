"""Pairing predicted objects with the true ones of the same row and class, by their overlap.

An overlap is the intersection over union of boxes that are paired row by row. One without a proper size has none.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Floats, Integers, Mask, expand, first_of_each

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


def corner_overlap(first: Floats, second: Floats) -> Floats:
    """For rows of x_min, y_min, x_max, y_max."""
    areas = [(boxes[:, 2] - boxes[:, 0]) * (boxes[:, 3] - boxes[:, 1]) for boxes in (first, second)]
    return _over_union(_shared_area(first[:, :2], first[:, 2:], second[:, :2], second[:, 2:]), *areas)


def sized_overlap(first: Floats, second: Floats) -> Floats:
    """For rows of x, y, width, height."""
    ends = [boxes[:, :2] + boxes[:, 2:] for boxes in (first, second)]
    shared = _shared_area(first[:, :2], ends[0], second[:, :2], ends[1])
    return _over_union(shared, first[:, 2] * first[:, 3], second[:, 2] * second[:, 3])


def upright_cuboid_overlap(first: Floats, second: Floats) -> Floats:
    """For rows of the centre's x, y and z, width, length, height and yaw. The length points along the yaw."""
    tops, bottoms = ([boxes[:, 2] + sign * boxes[:, 5] / 2 for boxes in (first, second)] for sign in (1, -1))
    heights = np.minimum(*tops) - np.maximum(*bottoms)
    reach = (np.hypot(first[:, 3], first[:, 4]) + np.hypot(second[:, 3], second[:, 4])) / 2
    near = (heights > 0) & (np.hypot(*(first[:, :2] - second[:, :2]).T) < reach)
    shared = np.zeros(len(first))
    shared[near] = _shared_footprint(first[near], second[near]) * heights[near]
    return _over_union(shared, first[:, 3:6].prod(axis=1), second[:, 3:6].prod(axis=1))


def _shared_area(first_low: Floats, first_high: Floats, second_low: Floats, second_high: Floats) -> Floats:
    sides = np.maximum(np.minimum(first_high, second_high) - np.maximum(first_low, second_low), 0)
    return np.asarray(sides[:, 0] * sides[:, 1])


def _over_union(shared: Floats, first: Floats, second: Floats) -> Floats:
    union = first + second - shared
    return np.asarray(np.divide(shared, union, out=np.zeros(len(shared)), where=(shared > 0) & (union > 0)))


def _shared_footprint(first: Floats, second: Floats) -> Floats:
    """Press the second's outline into the first, point by point. What it then encloses is the shared area."""
    # Points are complex numbers, in the frame where the first box is centred and straight.
    turn = np.exp(-1j * first[:, 6:])
    centre = (second[:, :1] - first[:, :1] + 1j * (second[:, 1:2] - first[:, 1:2])) * turn
    corners = (second[:, 4:5] * [1, -1, -1, 1] + 1j * second[:, 3:4] * [1, 1, -1, -1]) / 2
    corners = centre + corners * np.exp(1j * second[:, 6:]) * turn
    starts, edges = corners[..., None], (np.roll(corners, -1, axis=1) - corners)[..., None]
    reach_x, reach_y = first[:, 4, None, None] / 2, first[:, 3, None, None] / 2

    # An edge bends, when pressed, only where it crosses the line of one of the first's sides.
    with np.errstate(divide="ignore", invalid="ignore"):
        across_x, across_y = (
            (reach_x * [1, -1] - starts.real) / edges.real,
            (reach_y * [1, -1] - starts.imag) / edges.imag,
        )
    bends = np.concatenate([np.zeros(starts.shape), across_x, across_y], axis=2)
    outline = starts + np.sort(np.nan_to_num(bends).clip(0, 1), axis=2) * edges
    x = outline.real.clip(-reach_x, reach_x).reshape(-1, 20)
    y = outline.imag.clip(-reach_y, reach_y).reshape(-1, 20)
    return np.asarray((x * np.roll(y, -1, axis=1) - y * np.roll(x, -1, axis=1)).sum(axis=1) / 2)
