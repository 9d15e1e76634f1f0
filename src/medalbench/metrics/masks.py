"""Metrics on binary masks. They work on runs of pixels, so an image's size costs nothing."""

from dataclasses import dataclass

import numpy as np

from medalbench.metrics.arrays import Floats, Integers, Mask


@dataclass(frozen=True)
class Masks:
    """A mask for each row, as disjoint runs `[start, end)` of pixels counted from 0, in order of row and start."""

    rows: Integers
    starts: Integers
    ends: Integers


def pixel_counts(truth: Masks, predicted: Masks, pixels: Integers) -> tuple[Floats, Floats, Floats]:
    """For each row: its true, its predicted and its shared pixels. `pixels` holds the images' sizes."""
    # With the images laid end to end, one search serves them all.
    offsets = np.cumsum(pixels) - pixels
    true_starts = np.append(-1, truth.starts + offsets[truth.rows])
    true_lengths = np.append(0, truth.ends - truth.starts)
    earlier = np.cumsum(true_lengths) - true_lengths

    def true_pixels_before(places: Integers) -> Integers:
        run = np.searchsorted(true_starts, places, "right") - 1
        return np.asarray(earlier[run] + np.minimum(places - true_starts[run], true_lengths[run]))

    shift = offsets[predicted.rows]
    shared = true_pixels_before(predicted.ends + shift) - true_pixels_before(predicted.starts + shift)

    def by_row(rows: Integers, lengths: Integers) -> Floats:
        return np.bincount(rows, lengths, len(pixels)).astype(np.float64)

    return (
        by_row(truth.rows, true_lengths[1:]),
        by_row(predicted.rows, predicted.ends - predicted.starts),
        by_row(predicted.rows, shared),
    )


def pooled_dice(truth: Masks, predicted: Masks, pixels: Integers) -> float:
    """One Dice coefficient over the pixels of all rows."""
    true, guessed, shared = pixel_counts(truth, predicted, pixels)
    return float(2 * shared.sum() / (true.sum() + guessed.sum()))


def mean_dice(truth: Masks, predicted: Masks, pixels: Integers, *, skip_empty: bool = False) -> float:
    """The mean of the rows' Dice coefficients. A row with two empty masks counts 1, or is skipped."""
    true, guessed, shared = pixel_counts(truth, predicted, pixels)
    filled = true + guessed > 0
    total = (2 * shared[filled] / (true + guessed)[filled]).sum()
    return float(total / filled.sum() if skip_empty else (total + (~filled).sum()) / len(pixels))


def pooled_f_half(truth: Masks, predicted: Masks, pixels: Integers) -> float:
    """The F-score that weighs precision twice as much as recall, over the pixels of all rows."""
    true, guessed, shared = (counts.sum() for counts in pixel_counts(truth, predicted, pixels))
    return float(1.25 * shared / (0.25 * true + guessed)) if shared else 0.0


def mean_thresholds_passed(truth: Masks, predicted: Masks, pixels: Integers, *, empty_is_full: bool = False) -> float:
    """The mean share of the thresholds 0.50, 0.55, ... 0.95 that a row's intersection over union exceeds.

    Two empty masks pass them all. With `empty_is_full`, an empty prediction of a mask that is not covers the image.
    """
    true, guessed, shared = pixel_counts(truth, predicted, pixels)
    if empty_is_full:
        swapped: Mask = (guessed == 0) & (true > 0)
        guessed, shared = np.where(swapped, pixels, guessed), np.where(swapped, true, shared)
    union = true + guessed - shared
    # In twentieths, so that a ratio that lies on a threshold is compared exactly.
    passed = 20 * shared[:, None] > np.arange(10, 20) * union[:, None]
    return float(np.where(union == 0, 1, passed.mean(axis=1)).mean())
