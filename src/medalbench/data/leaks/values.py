"""Columns in one spelling, so that `1`, `1.0` and `True` compare equal whatever file they come from."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from medalbench.core.text import excerpt
from medalbench.metrics.arrays import Floats, Integers, Mask

NUMBER = r"-?[0-9]+(?:\.[0-9]+)?(?:[eE][-+]?[0-9]+)?"
_SPELLINGS = {"true": "1", "false": "0", "-0": "0", **dict.fromkeys(["na", "n/a", "nan", "null", "none"], "")}
_RESPELLED = f"^(?:{'|'.join(_SPELLINGS)})$"
_WORD = r"[0-9]+(?:\.[0-9]+)?|[^\W0-9_]+"
_LONGEST_TEXT = 2_000
# Up to so many values, a join costs more than it saves.
_FEW = 5_000
# A file's extension: tables name one example as `7` and as `007.png`.
EXTENSION = r"\.[A-Za-z][A-Za-z0-9]{1,4}$"

_CELL, _NUMBER = pl.col("cell"), pl.col("number")
_FOLDED = _CELL.cast(pl.String).fill_null("").str.strip_chars().str.to_lowercase()
_PARSED = _CELL.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
# A float would merge long whole numbers.
_IS_EXACT = _NUMBER.is_finite() & ((_NUMBER.abs() < 1e15) | _CELL.str.contains(".", literal=True))
_WRITTEN = pl.when(_IS_EXACT).then(_NUMBER.cast(pl.String).str.strip_suffix(".0")).otherwise(_CELL)


def spelled(cells: pl.Series, *, key: bool = False) -> pl.Series:
    folded = cells.to_frame("cell").select(_FOLDED.str.replace(EXTENSION, "") if key else _FOLDED)
    text = folded.with_columns(number=_PARSED).select(cell=_WRITTEN).to_series()
    return text.replace(_SPELLINGS) if text.str.contains(_RESPELLED).any() else text


def take(cells: pl.Series, places: Integers) -> pl.Series:
    """The cells at these places, and null at -1."""
    return cells.gather(pl.Series(np.where(places < 0, np.nan, places), nan_to_null=True).cast(pl.Int64))


def find(wanted: pl.Series, among: pl.Series) -> Integers:
    """The first place of each wanted value, or -1. Blanks match nothing."""
    if len(wanted) + len(among) < _FEW:
        first = {value: place for place, value in reversed(list(enumerate(among.to_list()))) if value}
        return np.array([first.get(value, -1) for value in wanted.to_list()], dtype=np.int64)
    places = among.to_frame("value").with_row_index().filter(pl.col("value") != "").unique("value", keep="first")
    found = wanted.to_frame("value").join(places, on="value", how="left", maintain_order="left")
    return found["index"].cast(pl.Int64).fill_null(-1).to_numpy()


def codes_of(text: pl.Series) -> Integers:
    return np.asarray(text.rank("dense"), dtype=np.int64) - 1


def words_of(text: pl.Series) -> pl.Series:
    """Lists of words and numbers. Of a long text, both ends are kept."""
    half = _LONGEST_TEXT // 2
    if (is_long := text.str.len_chars() > _LONGEST_TEXT).any():
        text = (text.str.head(half) + " " + text.str.tail(half)).zip_with(is_long, text)
    return text.str.extract_all(_WORD)


@dataclass(frozen=True)
class Values:
    """A cell for each test row, followed by one for each training row."""

    raw: pl.Series

    @cached_property
    def text(self) -> pl.Series:
        return spelled(self.raw)

    @cached_property
    def codes(self) -> Integers:
        return codes_of(self.text)

    @cached_property
    def filled(self) -> Mask:
        return (self.text != "").to_numpy()

    @cached_property
    def numbers(self) -> Floats:
        """NaN where a cell holds none."""
        numbers = self.text.cast(pl.Float64, strict=False).to_numpy()
        return np.where(np.abs(numbers) < 1e100, numbers, np.nan)

    @cached_property
    def is_numeric(self) -> bool:
        """Whether most distinct values are numbers, which allows for a word such as `unknown`."""
        return 2 * len(np.unique(self.codes[~np.isnan(self.numbers)])) > len(np.unique(self.codes[self.filled]))

    @cached_property
    def is_date(self) -> bool:
        return bool(self.text.str.contains(r"^[0-9]{4}[-/][0-9]{2}[-/][0-9]{2}").sum() > 0.9 * self.filled.sum())

    @cached_property
    def words(self) -> pl.Series:
        return words_of(self.text)

    @cached_property
    def prose(self) -> pl.Series | None:
        """The words, each followed by a space, where cells hold several."""
        if self.is_numeric or self.is_date or not (self.words.list.len() > 1).any():
            return None
        return self.words.list.join(" ") + " "

    @cached_property
    def order(self) -> Floats:
        """What sorting goes by: the number, or else the place in the alphabet. NaN for a blank."""
        return self.numbers if self.is_numeric else np.where(self.filled, self.codes, np.nan)

    def shown(self, row: int) -> str:
        cell = self.raw[int(row)]
        return "blank" if cell in (None, "") else excerpt(cell)
