"""The Hausdorff distance between stacks of masks, exact and without building the volumes."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np

from medalbench.metrics.arrays import Floats, Integers, expand
from medalbench.metrics.masks import Masks, mean_dice

# A set of voxels: the starts and ends of its runs, with the volume's voxels numbered in one sequence.
Voxels = tuple[Integers, Integers]
# A volume's slices, the lines of a slice, and the voxels of a line.
Shape = tuple[int, int, int]

_PROBES = 64
_MOST_HALVED = 100_000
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

    filled = np.flatnonzero(np.bincount(volumes[np.concatenate([truth.rows, predicted.rows])]))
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
    outside, known = _rule_out(outside, _within_lines(target, shape[2]), shape, known)
    if not len(outside[0]):
        return known
    surface = _surface(target, shape)
    # A thinned target is no nearer than the whole, so it can show cheaply that `known` stands.
    if _size(surface) > _LARGE_SURFACE and _search(outside, _tree(surface, shape, _COARSE_STEP), shape, known) == known:
        return known
    return _search(outside, _tree(surface, shape, 1), shape, known)


def _rule_out(source: Voxels, target: Voxels, shape: Shape, farthest: float) -> tuple[Voxels, float]:
    """Measure the most doubtful of the straight runs, and drop those that are then sure to be no farther.

    Any run of the target bounds a distance. The best guesses are the run that was nearest to the one just measured,
    and the runs that lie in the same direction. A few rounds usually leave nothing to search.
    """
    targets = _segments(target, shape)
    starts, ends = source
    bounds = np.full(len(starts), np.inf)
    for _ in range(_PROBES):
        if not len(starts):
            break
        runs, probe = _segments((starts, ends), shape), bounds.argmax()
        tips = (_reach(runs[[0, 1, tip, tip], probe], targets, shape) for tip in (2, 3))
        distances = max(tips, key=np.min)
        farthest, nearest = max(farthest, float(distances.min())), distances.argmin()
        shift = (target[0][nearest] // shape[2] - starts[probe] // shape[2]) * shape[2]
        following = np.searchsorted(target[0], starts + shift, "right")
        for guesses in ([nearest], following - 1, following):
            bounds = np.minimum(bounds, _reach(runs, targets.take(guesses, axis=1, mode="clip"), shape))
        doubtful = bounds > farthest
        starts, ends, bounds = starts[doubtful], ends[doubtful], bounds[doubtful]
        # No one run of the target is near all of a long run, but each half may have one.
        if doubtful[probe] and len(starts) < _MOST_HALVED:
            (starts, ends), wholes = _halves(starts, ends, gap=0)
            bounds = bounds[wholes]
    return (starts, ends), farthest


def _halves(starts: Integers, ends: Integers, gap: int) -> tuple[Voxels, Integers]:
    """Runs cut in two, less `gap` voxels at the middle, and the run that each piece comes from."""
    middles = (starts + ends) // 2
    starts, ends = np.column_stack([starts, middles + gap]).ravel(), np.column_stack([middles, ends]).ravel()
    kept = np.flatnonzero(starts < ends)
    return (starts[kept], ends[kept]), kept // 2


def _segments(straight: Voxels, shape: Shape) -> Integers:
    """A column for each run: its slice, its line, and its first and last place in the line."""
    place, line, first = np.unravel_index(straight[0], shape)
    return np.stack([place, line, first, first + straight[1] - straight[0] - 1])


def _reach(sources: Integers, targets: Integers, shape: Shape) -> Floats:
    """The greatest distance from a voxel of one segment to another segment."""
    along = np.maximum(np.maximum(targets[2] - sources[2], sources[3] - targets[3]), 0)
    steps = sources[0] - targets[0], sources[1] - targets[1], along
    return np.asarray(np.sqrt(sum(np.square(step / size) for step, size in zip(steps, shape, strict=True))))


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
    return cKDTree(points, balanced_tree=False)


def _search(straight: Voxels, tree: Any, shape: Shape, farthest: float) -> float:
    """Measure from the middle of each run, and halve only the runs whose ends could be farther than the farthest."""
    starts, ends = straight
    while len(starts):
        middles = (starts + ends) // 2
        distances = tree.query(_coordinates(middles, shape))[0]
        farthest = max(farthest, float(distances.max()))
        undecided = distances + (middles - starts) / shape[2] > farthest
        (starts, ends), _ = _halves(starts[undecided], ends[undecided], gap=1)
    return farthest


def _coordinates(voxels: Integers, shape: Shape) -> Floats:
    return np.asarray(np.column_stack(np.unravel_index(voxels, shape)) / shape)
