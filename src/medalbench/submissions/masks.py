"""The column kind for run-length encoded masks."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from medalbench.metrics.arrays import Integers, Mask
from medalbench.metrics.masks import Masks
from medalbench.submissions import limits
from medalbench.submissions.cells import Cells
from medalbench.submissions.kinds import Kind

_SPACE = r"[\s\x1c-\x1f]"


@dataclass(frozen=True)
class Runs(Kind):
    """Pairs of start and length, parsed to `Masks`. The answers' context gives each image's size as `pixels`."""

    family = "runs"
    longest_cell = limits.MAX_RUNS_LENGTH
    allow_blank: bool = True
    # A further way to write an empty mask. A cell of spaces is always one.
    empty: str | None = None

    @property
    def expects(self) -> str:
        empty = self.empty or ("a blank" if self.allow_blank else "a single space")
        return (
            "runs of pixels, as pairs of start (from 1) and length separated by spaces, "
            f"in ascending order and not overlapping; {empty} for an empty mask"
        )

    def parse(self, cells: Cells) -> Masks:
        cells.refuse_longer_than(self.longest_cell)
        cells.refuse_more_words_than(2 * limits.max_runs(len(cells.text)), "starts and lengths")
        if not self.allow_blank:
            cells.refuse(cells.missing(), "is blank or a missing value", self._next_step)
        return self.parse_answers(cells)

    def parse_answers(self, cells: Cells) -> Masks:
        text = cells.text.set(cells.missing() | cells.text.eq_missing(self.empty), "")
        self._refuse_bad_numbers(cells, text)
        numbers, counts = _numbers_of(text)
        cells.refuse(counts % 2 == 1, "has an odd count of numbers", self._next_step)

        rows, starts = np.repeat(np.arange(len(text)), counts // 2), numbers[::2] - 1
        self._refuse_neighbours(cells, rows, starts[1:] < starts[:-1], "has runs that are not in ascending order")
        sizes = cells.context["pixels"][rows]
        ends = np.minimum(starts + numbers[1::2], sizes)
        if not (inside := starts < sizes).all():
            rows, starts, ends = rows[inside], starts[inside], ends[inside]
        self._refuse_neighbours(cells, rows, starts[1:] < ends[:-1], "has runs that overlap")
        return Masks(rows, starts, ends)

    @property
    def _next_step(self) -> str:
        return f"Each cell must hold {self.expects}."

    def _refuse_bad_numbers(self, cells: Cells, text: pl.Series) -> None:
        def lacks(number: str) -> pl.Series:
            return ~text.str.contains(rf"^{_SPACE}*(?:{number}(?:{_SPACE}+|$))*$")

        too_large = lacks(rf"\+?0*[1-9][0-9]{{0,{limits.MAX_RUN_DIGITS - 1}}}")
        if too_large.any():
            cells.refuse(lacks("[+-]?[0-9]+"), "holds something other than whole numbers", self._next_step)
            cells.refuse(lacks(r"\+?0*[1-9][0-9]*"), "has a start or length below 1", self._next_step)
            problem = f"has a start or length over the limit of {10**limits.MAX_RUN_DIGITS - 1:,}"
            cells.refuse(too_large, problem, "Keep the runs inside the image.")

    def _refuse_neighbours(self, cells: Cells, rows: Integers, bad: Mask, problem: str) -> None:
        at_fault = rows[1:][bad & (rows[1:] == rows[:-1])]
        cells.refuse(np.bincount(at_fault, minlength=len(cells.text)) > 0, problem, self._next_step)


def _numbers_of(text: pl.Series) -> tuple[Integers, Integers]:
    """All numbers of cells that hold only positive ones, and the count in each cell."""
    # NumPy takes 8 bytes a number, a third of what a list of strings would. A 0 closes each cell.
    joined = " 0 ".join([*text.str.replace_all(rf"[{_SPACE}--[ ]]", " "), ""])
    numbers = np.fromstring(joined, dtype=np.int64, sep=" ")
    closing = numbers == 0
    return numbers[~closing], np.diff(np.flatnonzero(closing), prepend=-1) - 1
