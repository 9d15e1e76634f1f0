"""The detection metrics, against plain loops over one box at a time."""

import numpy as np
import pytest
from hypothesis import given
from sklearn.metrics import average_precision_score

from medalbench.metrics import detection, matching
from medalbench.metrics.matching import corner_overlap, sized_overlap, upright_cuboid_overlap
from tests.support.shapes import objects_of
from tests.support.strategies import generators


@pytest.fixture(autouse=True)
def small_batches(monkeypatch):
    monkeypatch.setattr(matching, "_PAIRS_AT_ONCE", 7)


def crowded_rows(rng, low, high):
    """Truth and predictions on a coarse grid, with many ties, repeats and rival boxes."""

    def row(classes, least):
        boxes = range(rng.integers(least, 6))
        return [(rng.choice(classes), rng.integers(0, 3) / 2, *rng.integers(low, high)) for _ in boxes]

    return [row(["a", "b"], 1) for _ in range(3)], [row(["a", "b", "c"], 0) for _ in range(3)]


def rectangles(rng):
    return crowded_rows(rng, [0, 0, 3, 3], [3, 3, 6, 6])


def of_class(row, label):
    return [box for box in row if box[0] == label]


def labels_of(*rows):
    return sorted({box[0] for row in rows for box in row})


def outcomes(true, guessed, overlap, threshold, *, free_only):
    """(confidence, hit) for each prediction, by falling confidence."""
    free, found = set(range(len(true))), []
    for box in sorted(guessed, key=lambda box: -box[1]):
        rivals = sorted(free) if free_only else range(len(true))
        overlaps = {i: overlap(np.array([true[i][2:]], float), np.array([box[2:]], float))[0] for i in rivals}
        best = max(overlaps, key=overlaps.get, default=None)
        hit = best in free and overlaps[best] > threshold
        free -= {best} if hit else set()
        found.append((box[1], hit))
    return found


def envelope_at_hits(found):
    hits = [hit for _, hit in sorted(found, key=lambda pair: -pair[0])]
    precisions = np.cumsum(hits) / np.arange(1, len(hits) + 1)
    return [precisions[rank:].max() for rank, hit in enumerate(hits) if hit]


@given(generators)
def test_voc_and_lenient_average_precision(rng):
    truth, predicted = rectangles(rng)
    voc, lenient = [], []
    for label in labels_of(*truth):
        rows = [(of_class(true, label), of_class(guess, label)) for true, guess in zip(truth, predicted, strict=True)]
        found = [pair for row in rows for pair in outcomes(*row, corner_overlap, 0.5, free_only=False)]
        voc.append(sum(envelope_at_hits(found)) / sum(len(true) for true, _ in rows))
        pairs = []
        for true, guess in rows:
            found = outcomes(true, guess, corner_overlap, 0.5, free_only=True)
            pairs += found + [(0, True)] * (len(true) - sum(hit for _, hit in found)) or [(0, False)]
        lenient.append(average_precision_score([hit for _, hit in pairs], [confidence for confidence, _ in pairs]))

    sides = objects_of(truth, 4), objects_of(predicted, 4)
    assert detection.voc_mean_average_precision(*sides, 0.5) == pytest.approx(np.mean(voc))
    assert detection.lenient_mean_average_precision(*sides, 0.5) == pytest.approx(np.mean(lenient))


@given(generators)
def test_misread_coco_average_precision(rng):
    truth, predicted = rectangles(rng)
    # Each box gets its number in the file as a last item.
    truth, predicted = (
        [[(*box, sum(map(len, side[:place])) + i) for i, box in enumerate(row)] for place, row in enumerate(side)]
        for side in (truth, predicted)
    )
    values = []
    for label in labels_of(*truth):
        found, taken_by = [], {}
        for true, guessed in zip(truth, predicted, strict=True):
            for box in sorted(of_class(guessed, label), key=lambda box: -box[1]):
                best, match = 0.4, None
                for rival in of_class(true, label):
                    overlap = sized_overlap(np.array([rival[2:6]], float), np.array([box[2:6]], float))[0]
                    if not taken_by.get(rival[6]) and overlap >= best:
                        best, match = overlap, rival[6]
                taken_by[match] = box[6]
                found.append((box[1], bool(match)))
        count = sum(len(of_class(row, label)) for row in truth)
        reached = list(enumerate(envelope_at_hits(found), 1))
        values += [max((p for k, p in reached if k / count >= level), default=0) for level in np.linspace(0, 1, 101)]

    sides = (objects_of([[box[:6] for box in row] for row in side], 4) for side in (truth, predicted))
    assert detection.misread_coco_average_precision(*sides, 0.4) == pytest.approx(np.mean(values))


@given(generators)
def test_cuboid_metrics(rng):
    truth, predicted = crowded_rows(rng, [0, 0, 0, 7, 9, 9, 0], [2, 2, 1, 9, 11, 10, 1])
    precisions, shares = [], []
    for true, guessed in zip(truth, predicted, strict=True):
        cache = {}

        def overlap(first, second, cache=cache):
            key = first.tobytes() + second.tobytes()
            return cache[key] if key in cache else cache.setdefault(key, upright_cuboid_overlap(first, second))

        classes = [(of_class(true, label), of_class(guessed, label)) for label in labels_of(true)]
        for threshold in detection.CUBOID_THRESHOLDS:
            found = [outcomes(*boxes, overlap, threshold, free_only=False) for boxes in classes]
            precisions.append(
                np.mean([sum(envelope_at_hits(f)) / len(c[0]) for f, c in zip(found, classes, strict=True)])
            )
            hits = sum(hit for boxes in classes for _, hit in outcomes(*boxes, overlap, threshold, free_only=True))
            shares.append(hits / (len(true) + len(guessed) - hits))

    sides = objects_of(truth, 7), objects_of(predicted, 7)
    assert detection.cuboid_average_precision_by_row(*sides) == pytest.approx(np.mean(precisions))
    assert detection.cuboid_hit_share_by_row(*sides) == pytest.approx(np.mean(shares))


@given(generators)
def test_point_f1(rng):
    truth, predicted = rectangles(rng)
    predicted = [[(label, 1, x + 1, y + 1) for label, _, x, y, *_ in row] for row in predicted]
    hits = 0
    for boxes, points in zip(truth, map(list, predicted), strict=True):
        for label, _, left, top, width, height in boxes:
            inside = [p for p in of_class(points, label) if left < p[2] < left + width and top < p[3] < top + height]
            if inside:
                points.remove(inside[0])
                hits += 1

    expected = 2 * hits / sum(map(len, truth + predicted))
    assert detection.point_f1(objects_of(truth, 4), objects_of(predicted, 2)) == pytest.approx(expected)
