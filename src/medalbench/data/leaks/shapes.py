"""Files that draw the mask which is an example's answer: as polygons, as an image or as an array."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np

from medalbench.data.leaks import limits
from medalbench.data.leaks.contents import Content, opened_image, read_array
from medalbench.data.leaks.examples import Example
from medalbench.data.leaks.findings import CERTAIN, Ledger
from medalbench.data.leaks.rows import Rows
from medalbench.metrics.arrays import Floats, Integers, Mask
from medalbench.metrics.masks import Masks

_DICE = 0.8
_POINTS = 300
_EXAMPLES = 30


class _Truth(NamedTuple):
    pixels: int
    area: int
    # A sample of the mask's pixels. Masks can be too large to draw.
    points: Integers


def find_masks(pattern: str, opened: list[tuple[Example, Content]], rows: Rows, ledger: Ledger) -> None:
    if not isinstance(masks := rows.hidden.loaded.truth, Masks):
        return
    scores: dict[str, float] = {}
    for example, content in opened:
        truths = list(_truths(example, masks, rows))
        if truths and len(scores) < _EXAMPLES:
            with ledger.guard(example.file.path):
                if content.document is not None:
                    polygons = list(_polygons(content.document))
                    scores[example.file.path] = max(_dice_of_polygons(polygons, truth) for truth in truths)
                elif content.text is None and (drawn := _drawn(example, truths[0].pixels)) is not None:
                    scores[example.file.path] = max(_dice_of_drawing(drawn, truth) for truth in truths)
    if (close := sum(score >= _DICE for score in scores.values())) > len(scores) / 2:
        best = max(scores, key=scores.__getitem__)
        evidence = (
            f"{close} of {len(scores)} files {pattern} that were tried draw their example's true mask. "
            f"For example, {best} has a Dice coefficient of about {scores[best]:.2f} with it."
        )
        ledger.suspect("answer-in-file", evidence, CERTAIN, pattern)


def _truths(example: Example, masks: Masks, rows: Rows) -> Iterator[_Truth]:
    """Masks that are empty, or that fill most of the image, would match too much."""
    for row in rows.hidden.rows[example.rows]:
        runs = slice(*np.searchsorted(masks.rows, [row, row + 1]))
        starts, lengths = masks.starts[runs], masks.ends[runs] - masks.starts[runs]
        pixels, area = int(rows.hidden.loaded.context["pixels"][row]), int(lengths.sum())
        if 0 < area < pixels / 2:
            places = np.linspace(0, area - 1, min(area, _POINTS)).astype(np.int64)
            run = np.searchsorted(np.cumsum(lengths), places, "right")
            yield _Truth(pixels, area, starts[run] + places - (np.cumsum(lengths) - lengths)[run])


def _dice(covered: Mask, area: float, truth: _Truth) -> float:
    return min(1.0, float(2 * covered.mean() * truth.area / (area + truth.area)))


def _drawn(example: Example, pixels: int) -> Mask | None:
    """A picture of the right size with few values, where it is not background."""
    if pixels > limits.IMAGE_PIXELS:
        return None
    with opened_image(example.file) as image:
        if image and image.width * image.height != pixels:
            return None
        array = np.asarray(image.convert("L") if len(image.getbands()) > 1 else image) if image else None
    if array is None and example.file.suffix == "npy":
        array = read_array(example.file).squeeze()
    if array is None or array.ndim != 2 or array.size != pixels or len(np.unique(array)) > 8:
        return None
    return np.asarray(array != array.min())


def _dice_of_drawing(drawn: Mask, truth: _Truth) -> float:
    """Pixels may be numbered along rows or down columns, and the mask may be the dark part."""
    return max(
        _dice(side.ravel(order)[truth.points], side.sum(), truth) for side in (drawn, ~drawn) for order in ("C", "F")
    )


def _polygons(value: Any) -> Iterator[Floats]:
    """Lists of three or more points, or of their coordinates in turn, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return
    points = [[item.get("x"), item.get("y")] if isinstance(item, dict) else item for item in value]
    if all(isinstance(point, list) and len(point) == 2 for point in points):
        points = [number for point in points for number in point]
    if len(points) >= 6 and len(points) % 2 == 0 and all(isinstance(number, int | float) for number in points):
        yield np.array(points, dtype=np.float64).reshape(-1, 2)
    else:
        for item in value:
            yield from _polygons(item)


def _dice_of_polygons(polygons: list[Floats], truth: _Truth) -> float:
    """Only the number of pixels is known, so each shape of image that has room for the polygons is tried."""
    area = sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in (polygon.T for polygon in polygons))
    if not truth.area / 2 < area < truth.area * 2:
        return 0.0
    small = np.arange(1, int(truth.pixels**0.5) + 1)
    small = small[truth.pixels % small == 0]
    best, corner = 0.0, np.concatenate(polygons).max(axis=0)
    for side in np.union1d(small, truth.pixels // small):
        for axes in ([0, 1], [1, 0]):
            if (corner <= np.array([truth.pixels // side, side])[axes] + 1).all():
                centres = np.column_stack(np.divmod(truth.points, side))[:, axes] + 0.5
                best = max(best, _dice(_inside(centres, polygons), area, truth))
    return best


def _inside(points: Floats, polygons: list[Floats]) -> Mask:
    from matplotlib.path import Path

    return np.asarray(np.any([Path(polygon).contains_points(points) for polygon in polygons], axis=0))
