"""Rules that span the cells of a row or of a column."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.text import counted
from medalbench.submissions.cells import Cells


@dataclass(frozen=True)
class RowsSumToOne:
    tolerance: float = 1.1e-5

    @property
    def rule(self) -> str:
        return f"The predictions of each row must add up to 1, to within {self.tolerance:g}."

    def __call__(self, predictions: NDArray[np.float64], cells: Mapping[str, Cells]) -> None:
        sums = predictions.sum(axis=1)
        _refuse_sums(np.abs(sums - 1) > self.tolerance, sums, cells, f"{self.rule} Divide each row by its sum.")


@dataclass(frozen=True)
class RowsSumAboveZero:
    rule = "Each row is divided by its sum, so it needs a prediction above 0."

    def __call__(self, predictions: NDArray[np.float64], cells: Mapping[str, Cells]) -> None:
        sums = predictions.sum(axis=1)
        _refuse_sums(~(np.isfinite(sums) & (sums > 0)), sums, cells, self.rule)


@dataclass(frozen=True)
class ColumnsVary:
    rule = "No column may hold one value throughout, because a constant has no correlation."

    def __call__(self, predictions: NDArray[np.float64], cells: Mapping[str, Cells]) -> None:
        columns = predictions.reshape(len(predictions), -1)
        for name, column in zip(cells, columns.T, strict=True):
            if column.min() == column.max():
                raise InvalidSubmissionError(f"Column {name!r} is {column[0]:g} in every row.", self.rule)


@dataclass(frozen=True)
class NamesNotNumbers:
    """A stray number among names is merely wrong; a column with no name at all is a mistake."""

    allow_all_blank: bool = False
    rule = "Write the names of classes, not their numbers."

    def __call__(self, predictions: object, cells: Mapping[str, Cells]) -> None:
        for name, column in cells.items():
            filled = column.text.filter(~column.missing()).str.strip_chars()
            if filled.is_empty() and self.allow_all_blank:
                continue
            numbers = filled.cast(float, strict=False).is_not_null()
            if numbers.all() or filled.str.to_lowercase().is_in(["true", "false"]).all():
                raise InvalidSubmissionError(f"Column {name!r} has no name of a class in any row.", self.rule)


def _refuse_sums(bad: NDArray[np.bool_], sums: NDArray[np.float64], cells: Mapping[str, Cells], rule: str) -> None:
    if bad.any():
        first, *_, last = cells
        place, line = cells[first].first_in_file(np.flatnonzero(bad))
        raise InvalidSubmissionError(
            f"Columns {first!r} to {last!r}, line {line}: the sum is {sums[place]:.9g} "
            f"({counted(int(bad.sum()), 'such row')} in all).",
            rule,
        )
