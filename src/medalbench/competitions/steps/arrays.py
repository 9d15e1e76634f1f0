"""Steps on NumPy's .npy files."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.output import Output

_ROWS_AT_ONCE = 10_000


def shape_of(source: RawPath) -> tuple[int, ...]:
    """An array's shape, from its header alone."""
    with source.open() as file:
        if np.lib.format.read_magic(file) == (1, 0):
            return np.lib.format.read_array_header_1_0(file)[0]
        return np.lib.format.read_array_header_2_0(file)[0]


def write_rows(output: Output, name: str, array: NDArray[Any], rows: NDArray[np.integer]) -> None:
    """Save `array[rows]` as numpy.save would, a few rows at a time, so that the array can stay on disk."""
    shape = (len(rows), *array.shape[1:])
    header = {"descr": np.lib.format.dtype_to_descr(array.dtype), "fortran_order": False, "shape": shape}
    with output.open(name) as file:
        np.lib.format.write_array_header_1_0(file, header)
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            file.write(array[rows[start : start + _ROWS_AT_ONCE]].tobytes())
