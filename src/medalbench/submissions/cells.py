"""One column of a submission on its way to being parsed, and the one place that words a bad cell's message."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.text import counted, excerpt
from medalbench.submissions.reader import Table
from medalbench.submissions.repairs import Repair

# What pandas reads as a missing value. The reference's scores inherit this list.
MISSING_WORDS = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)


@dataclass(frozen=True)
class Cells:
    """A column's text, in the order of the answers. Under a kind with a `plain_type` it may hold numbers already."""

    text: pl.Series
    context: Mapping[str, Any] = field(default_factory=dict)
    # None when the cells are the answers' own.
    table: Table | None = None
    # Each cell's row in the file; None when the file has the answers' order.
    file_rows: NDArray[np.integer] | None = None

    def missing(self) -> pl.Series:
        """Which cells are empty, or spell a missing value as pandas knows it."""
        return self.text.is_in(MISSING_WORDS).fill_null(True)

    def refuse(self, bad: pl.Series | NDArray[np.bool_], problem: str, next_step: str = "") -> None:
        """Reject the submission if any cell is `bad`. `problem` completes "the cell ...", as in "is not a number"."""
        if not bad.any():
            return
        places = bad.arg_true().to_numpy() if isinstance(bad, pl.Series) else np.flatnonzero(bad)
        place, line = self.first_in_file(places)
        cell = self.text[place]
        if self.table and self.text.dtype != pl.String:
            cell = self.table.as_written(self.text.name, line)
        others = f" The same holds for {counted(len(places) - 1, 'more row')}." if len(places) > 1 else ""
        subject = excerpt(cell) if cell else "the cell"
        raise InvalidSubmissionError(f"Column {self.text.name!r}, line {line}: {subject} {problem}.{others}", next_step)

    def refuse_longer_than(self, length: int) -> None:
        # Counting characters reads the text, and counting bytes does not.
        if (self.text.str.len_bytes() > length).any():
            self.refuse(self.text.str.len_chars() > length, f"is longer than the limit of {length:,} characters")

    def refuse_more_words_than(self, limit: int, what: str) -> None:
        """Counted as the spaces and control characters between them, since each word will cost tens of bytes."""
        if self.text.str.len_bytes().cast(pl.Int64).sum() <= limit:
            return
        gaps = (np.count_nonzero(np.frombuffer(cell.encode(), np.uint8) <= ord(" ")) for cell in cells_of(self.text))
        if any(total > limit for total in accumulate(gaps)):
            raise InvalidSubmissionError(
                f"Column {self.text.name!r} holds more {what} than the limit of {limit:,}.", "Write fewer."
            )

    def first_in_file(self, places: NDArray[np.integer]) -> tuple[int, int]:
        """Which of these cells comes first in the file, and on what line. The answers' order must not show."""
        rows = places if self.file_rows is None else self.file_rows[places]
        row = int(rows.min())
        return int(places[rows.argmin()]), self.table.line_of(row) if self.table else row + 2

    def note(self, repair: Repair) -> None:
        if self.table:
            self.table.repairs.add(repair)


def cells_of(text: pl.Series) -> Iterator[str]:
    """Each cell as a Python string. Iterating over the series would copy thousands at a time, whatever their size."""
    return (text.item(row) or "" for row in range(len(text)))
