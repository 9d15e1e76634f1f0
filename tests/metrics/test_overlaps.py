import numpy as np
import pytest
from hypothesis import given
from scipy.spatial import ConvexHull, HalfspaceIntersection

from medalbench.metrics.matching import corner_overlap, sized_overlap, upright_cuboid_overlap
from tests.support.strategies import generators


def faces(x, y, z, width, length, height, yaw):
    axes = np.array([[np.cos(yaw), np.sin(yaw), 0], [-np.sin(yaw), np.cos(yaw), 0], [0, 0, 1]])
    sides = zip(axes, (length, width, height), strict=True)
    return [[*(sign * axis), -sign * axis @ (x, y, z) - size / 2] for axis, size in sides for sign in (1, -1)]


@given(generators)
def test_cuboids_share_the_volume_that_scipy_finds(rng):
    # Both hold the origin, which SciPy needs to be told.
    boxes = np.hstack([rng.uniform(-0.3, 0.3, (2, 3)), rng.uniform(1, 5, (2, 3)), rng.uniform(-7, 7, (2, 1))])
    boxes[1, 6] = rng.choice([boxes[1, 6], boxes[0, 6], boxes[0, 6] + np.pi / 2])
    corners = HalfspaceIntersection(np.vstack([faces(*box) for box in boxes]), np.zeros(3)).intersections
    shared = ConvexHull(corners).volume

    expected = shared / (boxes[:, 3:6].prod(axis=1).sum() - shared)
    assert upright_cuboid_overlap(boxes[:1], boxes[1:]) == pytest.approx([expected])


def test_cuboids_beside_or_above_each_other_share_nothing():
    car = np.array([[0, 0, 0, 2, 4, 2, 0.0]] * 3)

    assert upright_cuboid_overlap(car, car + 2.1 * np.eye(7)[:3]) == pytest.approx([1.9 / 6.1, 0, 0])


@given(generators)
def test_rectangles_share_the_cells_that_both_cover(rng):
    boxes = rng.integers(0, 6, (2, 4)).astype(float)
    first, second = ({(x + i, y + j) for i in range(int(w)) for j in range(int(h))} for x, y, w, h in boxes)
    corners = np.hstack([boxes[:, :2], boxes[:, :2] + boxes[:, 2:]])

    expected = len(first & second) / max(len(first | second), 1)
    assert sized_overlap(boxes[:1], boxes[1:]) == corner_overlap(corners[:1], corners[1:]) == expected


@pytest.mark.parametrize("box", [[4, 4, 0, 0], [4, 0, 0, 4], [np.nan] * 4])
def test_a_misshapen_rectangle_overlaps_nothing(box):
    assert corner_overlap(np.array([[0.0, 0, 4, 4]]), np.array([box], float)) == 0
