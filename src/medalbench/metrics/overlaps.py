"""Intersection over union, for boxes that are paired row by row. A box without a proper size overlaps nothing."""

import numpy as np

from medalbench.metrics.arrays import Floats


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
