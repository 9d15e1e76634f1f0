"""One column of a submission on its way to being parsed: the message for a bad cell, and the spellings of numbers."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from itertools import accumulate
from typing import Any

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.text import counted, excerpt
from medalbench.submissions import limits
from medalbench.submissions.reader import Table, on_all_cores
from medalbench.submissions.repairs import Repair

# What pandas reads as a missing value. The reference's scores inherit this list.
MISSING_WORDS = (
    *("", "#N/A", "#N/A N/A", "#NA", "-1.#IND", "-1.#QNAN", "-NaN", "-nan", "1.#IND", "1.#QNAN"),
    *("<NA>", "N/A", "NA", "NULL", "NaN", "None", "n/a", "nan", "null"),
)
_BOOLEANS = {"true": "1", "false": "0"}
_DECIMAL_COMMA = r"^[+-]?\d*,\d+(?:[eE][+-]?\d+)?$"
_COULD_GROUP_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_EXACT_FLOAT_LIMIT = 2**53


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
        return on_all_cores(self.text, pl.first().is_in(MISSING_WORDS).fill_null(True))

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
        if on_all_cores(self.text, (pl.first().str.len_bytes() > length).any()).item():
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


def parse_floats(cells: Cells, *, mixed_booleans: bool = False) -> pl.Series:
    """Floats, with NaN for a blank. True and False count as 1 and 0 in a column that holds nothing else."""
    values = _cast(cells, pl.Float64)
    if not values.has_nulls():
        return values
    text = _tidy(cells, mixed_booleans)
    values = text.cast(pl.Float64, strict=False)
    cells.refuse(values.is_null() & text.is_not_null(), "is not a number", "Write plain decimals, such as 0.25.")
    return values.fill_null(float("nan"))


def parse_whole_numbers(cells: Cells, *, mixed_booleans: bool = False, repair: Repair | None = None) -> pl.Series:
    """Exact integers, with null for a blank. `repair` is noted if some are written like `12.0` or `1.2e+01`."""
    values = _cast(cells, pl.Int64)
    if not values.has_nulls():
        return values
    text = _tidy(cells, mixed_booleans)
    plain = text.cast(pl.Int64, strict=False)
    exact = text.str.replace(r"\.0*$", "").cast(pl.Int64, strict=False)
    floats = text.cast(pl.Float64, strict=False)
    inexact = exact.is_null() & text.is_not_null()
    cells.refuse(inexact & ~(floats.is_finite() & (floats == floats.floor())).fill_null(False), "is not a whole number")
    cells.refuse(inexact & (floats.abs() > _EXACT_FLOAT_LIMIT), "is too large to be exact", "Write all of its digits.")
    if repair and plain.null_count() > text.null_count():
        cells.note(repair)
    return exact.fill_null(floats.cast(pl.Int64, strict=False))


def _cast(cells: Cells, dtype: type[pl.DataType]) -> pl.Series:
    if cells.text.dtype == dtype:
        return cells.text
    cells.refuse_longer_than(limits.MAX_NUMBER_LENGTH)
    if cells.table and cells.text.name in cells.table.quoted_columns:
        cells.note(Repair.QUOTED_NUMBERS)
    return on_all_cores(cells.text, pl.first().cast(dtype, strict=False))


def _tidy(cells: Cells, mixed_booleans: bool) -> pl.Series:
    """The cells respelled so that a cast reads them, with null for a blank."""
    text = cells.text.str.strip_chars()
    if (text != cells.text).any():
        cells.note(Repair.SPACED_NUMBERS)
        # After a space, a quote is not CSV quoting, and is still there.
        text = text.str.replace(r'^"(.*)"$', "$1")
    text = text.set(text.is_in(MISSING_WORDS).fill_null(False), None)
    if text.str.contains(",", literal=True).any():
        return _with_decimal_points(text, cells)
    words = text.str.to_lowercase()
    return words.replace(_BOOLEANS) if mixed_booleans or words.is_in(list(_BOOLEANS)).all() else text


def _with_decimal_points(text: pl.Series, cells: Cells) -> pl.Series:
    next_step = "Write numbers with a decimal point and no thousands separators."
    has_comma = text.str.contains(",", literal=True)
    cells.refuse(has_comma & ~text.str.contains(_DECIMAL_COMMA), "is not a number", next_step)
    if text.str.contains(".", literal=True).any():
        cells.refuse(has_comma, "has a comma, while other cells have a decimal point", next_step)
    # Semicolons are what a spreadsheet separates with where the comma marks decimals.
    semicolons = cells.table is not None and cells.table.header.separator == ";"
    if not semicolons and text.filter(has_comma).str.contains(_COULD_GROUP_THOUSANDS).all():
        cells.refuse(has_comma, "is ambiguous: its comma could mark decimals or thousands", next_step)
    cells.note(Repair.DECIMAL_COMMAS)
    return text.str.replace(",", ".", literal=True)
