"""Masks and boxes for tests, made by the kinds that parse a submission's."""

import numpy as np
import polars as pl

from medalbench.submissions.boxes import Boxes
from medalbench.submissions.cells import Cells
from medalbench.submissions.masks import Runs


def cells_of(texts, **context):
    return Cells(pl.Series("prediction", texts, dtype=pl.String), context)


def encode(pixels):
    """A flat mask as runs."""
    edges = np.flatnonzero(np.diff(pixels, prepend=False, append=False)).reshape(-1, 2)
    return " ".join(f"{start + 1} {end - start}" for start, end in edges)


def masks_of(arrays):
    sizes = np.array([array.size for array in arrays])
    return Runs().parse(cells_of([encode(array.ravel()) for array in arrays], pixels=sizes))


def objects_of(rows, coordinates):
    """From a list of (class, confidence, *coordinates) for each row."""
    kind = Boxes(("class", "confidence", *(f"coordinate {number}" for number in range(coordinates))))
    return kind.parse(cells_of([" ".join(str(piece) for box in row for piece in box) for row in rows]))
