"""The Hausdorff distance between stacks of masks, exact and without building the volumes."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from medalbench.metrics.arrays import Floats, Integers
from medalbench.metrics.groups import expand
from medalbench.metrics.masks import Masks, mean_dice

# A set of voxels: the starts and ends of its runs, with the volume's voxels numbered in one sequence.
Voxels = tuple[Integers, Integers]
# A volume's slices, the lines of a slice, and the voxels of a line.
Shape = tuple[int, int, int]

_LARGE_SURFACE = 500_000
_COARSE_STEP = 64


def dice_and_hausdorff(
    truth: Masks,
    predicted: Masks,
    *,
    pixels: Integers,
    line_lengths: Integers,
    volumes: Integers,
    slices: Integers,
    cut_off: float = math.inf,
) -> float:
    """0.4 of the rows' mean Dice coefficient, and 0.6 of one less the volumes' mean Hausdorff distance.

    Each row belongs to a slice of a volume, both numbered from 0, and rows of one slice are merged.
    A volume of over `cut_off` times the true size is as far off as can be. What is empty on both sides is skipped.
    """
    offsets = slices * pixels
    sides = [_by_volume(masks, volumes, offsets) for masks in (truth, predicted)]

    def distance(volume: int) -> float:
        rows = np.flatnonzero(volumes == volume)
        length = int(line_lengths[rows[0]])
        shape = int(slices[rows].max()) + 1, int(pixels[rows[0]]) // length, length
        true, guessed = (_covered([side[volume]]) for side in sides)
        if not _size(true) or not _size(guessed) or _size(guessed) > cut_off * _size(true):
            return 1.0
        return hausdorff_distance(true, guessed, shape) / math.sqrt(3)

    filled = np.union1d(volumes[truth.rows], volumes[predicted.rows])
    with ThreadPoolExecutor(min(4, os.cpu_count() or 1)) as pool:
        distances = np.array(list(pool.map(distance, filled)))
    return float(0.4 * mean_dice(truth, predicted, pixels, skip_empty=True) + 0.6 * (1 - distances.sum() / len(filled)))


def hausdorff_distance(truth: Voxels, predicted: Voxels, shape: Shape) -> float:
    """The symmetric distance between two sets that are not empty, with the volume scaled to the unit cube."""
    return _farthest(truth, predicted, shape, _farthest(predicted, truth, shape, 0.0))


def _by_volume(masks: Masks, volumes: Integers, offsets: Integers) -> list[Voxels]:
    order = np.argsort(volumes[masks.rows], kind="stable")
    cuts = np.searchsorted(volumes[masks.rows][order], np.arange(1, volumes.max() + 1))
    starts, ends = (np.split((edges + offsets[masks.rows])[order], cuts) for edges in (masks.starts, masks.ends))
    return list(zip(starts, ends, strict=True))


def _size(voxels: Voxels) -> int:
    return int((voxels[1] - voxels[0]).sum())


def _covered(sets: list[Voxels], times: int = 1, less: Voxels | None = None) -> Voxels:
    """The voxels that the runs of `sets` cover at least so many times, where a run of `less` counts -1."""
    signed = [*sets, less[::-1]] if less else sets
    rises, falls = (np.concatenate(edges) for edges in zip(*signed, strict=True))
    rises.sort(kind="stable")
    falls.sort(kind="stable")
    edges = np.sort(np.concatenate([rises, falls]), kind="stable")
    inside = np.searchsorted(rises, edges, "right") - np.searchsorted(falls, edges, "right") >= times
    changes = edges[np.diff(inside, prepend=False)]
    return changes[::2], changes[1::2]


def _surface(voxels: Voxels, shape: Shape) -> Voxels:
    """The voxels that lack a neighbour. No other can be the nearest to a voxel outside."""
    steps = [sign * step for step in (1, shape[2], shape[1] * shape[2]) for sign in (1, -1)]
    interior = _covered([(voxels[0] + step, voxels[1] + step) for step in steps], times=len(steps))
    return _covered([voxels], less=interior)


def _farthest(source: Voxels, target: Voxels, shape: Shape, known: float) -> float:
    """The greatest distance from a voxel of `source` to `target`, or `known` if that is greater."""
    outside = _within_lines(_covered([source], less=target), shape[2])
    if not len(outside[0]):
        return known
    surface = _surface(target, shape)
    # A thinned target is no nearer than the whole, so it can show cheaply that `known` stands.
    if _size(surface) > _LARGE_SURFACE and _search(outside, _tree(surface, shape, _COARSE_STEP), shape, known) == known:
        return known
    return _search(outside, _tree(surface, shape, 1), shape, known)


def _within_lines(voxels: Voxels, length: int) -> Voxels:
    """The same voxels, with each run cut where a line ends, so that it is straight."""
    starts, ends = voxels
    runs, pieces = expand((ends - 1) // length - starts // length + 1)
    line_starts = (starts[runs] // length + pieces) * length
    return np.maximum(starts[runs], line_starts), np.minimum(ends[runs], line_starts + length)


def _tree(voxels: Voxels, shape: Shape, step: int) -> Any:
    from scipy.spatial import cKDTree

    starts, ends = voxels
    runs, places = expand((ends - starts + step - 1) // step)
    points = _coordinates(starts[runs] + places * step, shape)
    return cKDTree(points, leafsize=64, balanced_tree=False, compact_nodes=False)


def _search(straight: Voxels, tree: Any, shape: Shape, farthest: float) -> float:
    """Measure from the middle of each run, and halve only the runs whose ends could be farther than the farthest."""
    starts, ends = straight
    while len(starts):
        middles = (starts + ends) // 2
        distances = tree.query(_coordinates(middles, shape))[0]
        farthest = max(farthest, float(distances.max()))
        undecided = distances + (middles - starts) / shape[2] > farthest
        starts, ends = (
            np.concatenate([starts[undecided], middles[undecided] + 1]),
            np.concatenate([middles[undecided], ends[undecided]]),
        )
        starts, ends = starts[starts < ends], ends[starts < ends]
    return farthest


def _coordinates(voxels: Integers, shape: Shape) -> Floats:
    return np.asarray(np.column_stack(np.unravel_index(voxels, shape)) / shape)
