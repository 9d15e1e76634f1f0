"""Metrics on runs, against the same on whole arrays."""

import math
from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import directed_hausdorff
from sklearn.metrics import f1_score, fbeta_score

from medalbench.metrics import masks, volumes
from tests.support.shapes import masks_of
from tests.support.strategies import generators


def random_masks(rng, shapes):
    """Empty, sparse, dense and full ones; the first true one is never empty."""
    truth, predicted = ([rng.random(shape) < rng.choice([0, 0.05, 0.8, 1]) for shape in shapes] for _ in range(2))
    truth[0].flat[0] = True
    return truth, predicted


def scored(metric, truth, predicted, **options):
    return metric(masks_of(truth), masks_of(predicted), pixels=np.array([mask.size for mask in truth]), **options)


@given(generators)
def test_dice_and_f_half_are_scikit_learns_f_scores(rng):
    truth, predicted = random_masks(rng, rng.integers(1, 40, 3))
    pooled = np.concatenate(truth), np.concatenate(predicted)
    by_row = [f1_score(true, guess, zero_division=1) for true, guess in zip(truth, predicted, strict=True)]

    assert scored(masks.pooled_dice, truth, predicted) == pytest.approx(f1_score(*pooled))
    assert scored(masks.pooled_f_half, truth, predicted) == pytest.approx(fbeta_score(*pooled, beta=0.5))
    assert scored(masks.mean_dice, truth, predicted) == pytest.approx(np.mean(by_row))


@given(generators, st.booleans())
def test_thresholds_are_passed_strictly(rng, empty_is_full):
    truth, predicted = random_masks(rng, [20] * 8)

    def share(true, guess):
        if not true.any():
            return not guess.any()
        guess = ~guess if empty_is_full and not guess.any() else guess
        overlap = Fraction(int((true & guess).sum()), int((true | guess).sum()))
        return np.mean([overlap > Fraction(percent, 100) for percent in range(50, 100, 5)])

    expected = np.mean(list(map(share, truth, predicted)))
    assert scored(masks.mean_thresholds_passed, truth, predicted, empty_is_full=empty_is_full) == pytest.approx(
        expected
    )


def dense_distance(true, guess, cut_off):
    if not true.any() or not guess.any() or guess.sum() > cut_off * true.sum():
        return 1
    first, second = (np.argwhere(volume) / volume.shape for volume in (true, guess))
    return max(directed_hausdorff(first, second)[0], directed_hausdorff(second, first)[0]) / math.sqrt(3)


@pytest.mark.parametrize(("probes", "large_surface"), [(32, 10**6), (1, 0)])
@given(generators, st.sampled_from([2, math.inf]))
def test_the_hausdorff_term_is_scipys(probes, large_surface, rng, cut_off):
    shapes = [tuple(rng.integers(1, [5, 9, 12])) for _ in range(3)]
    # Two organs for each volume, in rows of one slice each, in no order.
    rows = [(volume, place) for volume, shape in enumerate(shapes) for place in range(shape[0]) for _ in range(2)]
    volume_of, slice_of = rng.permutation(rows).T
    truth, predicted = random_masks(rng, [shapes[volume][1:] for volume in volume_of])
    merged = [[np.zeros(shape, bool) for shape in shapes] for _ in range(2)]
    for stacks, side in zip(merged, (truth, predicted), strict=True):
        for volume, place, mask in zip(volume_of, slice_of, side, strict=True):
            stacks[volume][place] |= mask
    distances = [dense_distance(*pair, cut_off) for pair in zip(*merged, strict=True) if np.any(pair)]
    pairs = [pair for pair in zip(truth, predicted, strict=True) if np.any(pair)]
    dice = [2 * (true & guess).sum() / (true.sum() + guess.sum()) for true, guess in pairs]
    layout = {"volumes": volume_of, "slices": slice_of, "line_lengths": np.array([mask.shape[1] for mask in truth])}

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(volumes, "_PROBES", probes)
        patch.setattr(volumes, "_LARGE_SURFACE", large_surface)
        score = scored(volumes.dice_and_hausdorff, truth, predicted, cut_off=cut_off, **layout)

    assert score == pytest.approx(0.4 * np.mean(dice) + 0.6 * (1 - np.mean(distances)))
