"""Numbers as programs and spreadsheets spell them."""

import polars as pl

from medalbench.submissions import limits
from medalbench.submissions.cells import MISSING_WORDS, Cells
from medalbench.submissions.repairs import Repair

_BOOLEANS = {"true": "1", "false": "0"}
_DECIMAL_COMMA = r"^[+-]?\d*,\d+(?:[eE][+-]?\d+)?$"
_COULD_GROUP_THOUSANDS = r"^[+-]?[1-9]\d{0,2},\d{3}$"
_EXACT_FLOAT_LIMIT = 2**53
_WORTH_ALL_CORES = 100_000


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
    if len(cells.text) < _WORTH_ALL_CORES:
        return cells.text.cast(dtype, strict=False)
    return cells.text.to_frame().lazy().cast(dtype, strict=False).collect(engine="streaming").to_series()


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
