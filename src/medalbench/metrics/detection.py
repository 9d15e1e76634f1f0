"""Metrics for detected objects. Among equal confidences, the earlier row and then the earlier box comes first."""

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Floats, Integers, Mask, places_in_groups
from medalbench.metrics.matching import (
    Candidates,
    Classes,
    Objects,
    corner_overlap,
    find_candidates,
    sized_overlap,
    upright_cuboid_overlap,
)

CUBOID_THRESHOLDS = np.arange(10, 20) / 20
_COCO_MOST_BOXES = 100
_COCO_LARGEST_AREA = 1e10


def point_f1(truth: Objects, predicted: Objects) -> float:
    """F1 where each true box (left, top, width, height) in turn takes the first free point strictly inside it."""

    def inside(boxes: Floats, points: Floats) -> Floats:
        return np.asarray(((boxes[:, :2] < points) & (points < boxes[:, :2] + boxes[:, 2:])).all(axis=1), np.float64)

    pairs = find_candidates(truth, predicted, Classes(truth, predicted), inside, 1)
    hits = len(pairs[np.lexsort((pairs.predicted, pairs.true))].take_free().true)
    return 2 * hits / (len(truth.rows) + len(predicted.rows)) if hits else 0.0


def voc_mean_average_precision(truth: Objects, predicted: Objects, threshold: float) -> float:
    """PASCAL VOC 2010: precision interpolated at every recall, averaged over the answers' classes."""
    classes = Classes(truth, predicted)
    pairs = find_candidates(truth, predicted, classes, corner_overlap, threshold)
    hits = pairs[pairs.overlaps > threshold].by_confidence(predicted.confidences).take_best().hits(predicted)
    order = _ranked(classes.predicted, predicted.confidences)
    found, precisions = _precision_at_hits(classes.predicted[order], hits[order])
    return float((precisions / np.bincount(classes.true)[found]).sum() / classes.count)


def lenient_mean_average_precision(truth: Objects, predicted: Objects, threshold: float) -> float:
    """Uninterpolated average precision in which a box that nobody found is a hit at confidence 0.

    A row without any box of a class, true or predicted, is a miss at confidence 0.
    """
    classes = Classes(truth, predicted)
    pairs = find_candidates(truth, predicted, classes, corner_overlap, threshold)
    hits = pairs[pairs.overlaps > threshold].by_confidence(predicted.confidences).take_free().hits(predicted)
    values = []
    for label in range(classes.count):
        true, guessed = classes.true == label, classes.predicted == label
        not_found = true.sum() - hits[guessed].sum()
        bare_rows = truth.row_count - len(np.union1d(truth.rows[true], predicted.rows[guessed]))
        outcomes = np.concatenate([hits[guessed], np.ones(not_found), np.zeros(bare_rows)])
        confidences = np.concatenate([predicted.confidences[guessed], np.zeros(not_found + bare_rows)])
        _, levels, sizes = np.unique(-confidences, return_inverse=True, return_counts=True)
        gains = np.bincount(levels, outcomes)
        values.append((gains * np.cumsum(gains) / np.cumsum(sizes)).sum() / gains.sum())
    return float(np.mean(values))


def misread_coco_average_precision(truth: Objects, predicted: Objects, threshold: float) -> float:
    """COCO's 101-point average precision, as it comes out when given corners for sizes and boxes numbered from 0.

    To COCO the number 0 means "unmatched". So a hit on the first true box is a miss, and the file's first box
    leaves what it hits free.
    """
    classes = Classes(truth, predicted)
    in_groups = _ranked(classes.predicted_groups, predicted.confidences)
    kept = np.zeros(len(predicted.rows), dtype=bool)
    kept[in_groups] = places_in_groups(classes.predicted_groups[in_groups]) < _COCO_MOST_BOXES

    pairs = find_candidates(truth, predicted, classes, sized_overlap, threshold)
    pairs = pairs[kept[pairs.predicted]].by_confidence(predicted.confidences, last_of_equals=True)
    pairs = pairs.take_free(sharing=predicted.first_in_file)
    hits = pairs[pairs.true != 0].hits(predicted)
    sides = predicted.coordinates[:, 2:] - predicted.coordinates[:, :2]
    kept &= hits | ~(sides[:, 0] * sides[:, 1] > _COCO_LARGEST_AREA)

    order = _ranked(np.where(kept, classes.predicted, -1), predicted.confidences)
    found, precisions = _precision_at_hits(classes.predicted[order], hits[order])
    values = []
    for label, true_count in enumerate(np.bincount(classes.true)):
        reached = precisions[found == label]
        recalls = np.arange(1, len(reached) + 1) / true_count
        values.append(np.append(reached, 0)[np.searchsorted(recalls, np.linspace(0, 1, 101))].mean())
    return float(np.mean(values))


def cuboid_average_precision_by_row(truth: Objects, predicted: Objects) -> float:
    """Interpolated average precision, averaged over each row's true classes, the thresholds and the rows."""
    classes = Classes(truth, predicted)
    pairs = _cuboid_candidates(truth, predicted, classes)
    true_counts = np.bincount(classes.true_groups, minlength=truth.row_count * classes.count)
    classes_in_row = (true_counts.reshape(truth.row_count, classes.count) > 0).sum(axis=1)
    order = _ranked(classes.predicted_groups, predicted.confidences)
    total = 0.0
    for threshold in CUBOID_THRESHOLDS:
        hits = pairs[pairs.overlaps > threshold].take_best().hits(predicted)
        groups, precisions = _precision_at_hits(classes.predicted_groups[order], hits[order])
        total += (precisions / true_counts[groups] / classes_in_row[groups // classes.count]).sum()
    return float(total / len(CUBOID_THRESHOLDS) / truth.row_count)


def cuboid_hit_share_by_row(truth: Objects, predicted: Objects) -> float:
    """Hits over hits, wrong boxes and missed boxes together, averaged over the thresholds and the rows."""
    pairs = _cuboid_candidates(truth, predicted, Classes(truth, predicted))
    boxes = np.bincount(np.concatenate([truth.rows, predicted.rows]), minlength=truth.row_count)
    shares = []
    for threshold in CUBOID_THRESHOLDS:
        found = pairs[pairs.overlaps > threshold].take_free().true
        hits = np.bincount(truth.rows[found], minlength=truth.row_count)
        shares.append(np.where(boxes == 0, 1, hits / np.maximum(boxes - hits, 1)))
    return float(np.mean(shares))


def _cuboid_candidates(truth: Objects, predicted: Objects, classes: Classes) -> Candidates:
    pairs = find_candidates(truth, predicted, classes, upright_cuboid_overlap, CUBOID_THRESHOLDS[0])
    return pairs.by_confidence(predicted.confidences)


def _ranked(groups: Integers, confidences: Floats) -> Integers:
    """The places of the predictions outside group -1, by group and then by falling confidence."""
    order = np.lexsort((-confidences, groups))
    return order[groups[order] >= 0]


def _precision_at_hits(ranked_groups: Integers, hits: Mask) -> tuple[Integers, Floats]:
    """Each hit's group, and the highest precision in that group at the hit's rank or later."""
    groups = ranked_groups[hits]
    precisions = (places_in_groups(groups) + 1) / (places_in_groups(ranked_groups)[hits] + 1)
    highest = pl.col("precision").cum_max(reverse=True).over("group")
    return groups, pl.DataFrame({"group": groups, "precision": precisions}).select(highest).to_series().to_numpy()
