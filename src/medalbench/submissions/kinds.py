"""Column kinds. Each owns its parsing, its spellings and what a blank means."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.metrics.text import split_words
from medalbench.submissions import limits
from medalbench.submissions.cells import Cells, parse_floats, parse_whole_numbers

_BLANK = "is blank or a missing value"


class Kind(ABC):
    # The kind's name in task.json.
    family: ClassVar[str]
    longest_cell: ClassVar[int] = limits.MAX_TEXT_LENGTH

    @property
    @abstractmethod
    def expects(self) -> str:
        """What a cell must hold, in words for the agent: "a number from 0 to 1"."""

    @property
    def plain_type(self) -> type[pl.DataType] | None:
        """The type that `parse` also takes in place of text, where the reader finds only such numbers."""
        return None

    @abstractmethod
    def parse(self, cells: Cells) -> Any:
        """The column as its metric takes it. Bad cells are rejected through `cells.refuse`."""

    def parse_answers(self, cells: Cells) -> Any:
        """The same for the answers' column, which need not keep the rules for predictions."""
        return self.parse(cells)


@dataclass(frozen=True)
class Number(Kind):
    """Parsed to floats. An accepted blank is NaN."""

    family = "number"
    minimum: float | None = None
    maximum: float | None = None
    allow_blank: bool = False
    allow_infinite: bool = False
    # A mask in the answers' context that follows from public facts. Outside it, a cell may hold anything, and is 0.
    scored_rows: str | None = None

    @property
    def expects(self) -> str:
        if self.minimum is not None and self.maximum is not None:
            return f"a number from {self.minimum:g} to {self.maximum:g}"
        if self.minimum is not None:
            return f"a number, at least {self.minimum:g}"
        return "a number" if self.maximum is None else f"a number, at most {self.maximum:g}"

    @property
    def plain_type(self) -> type[pl.DataType] | None:
        return pl.Float64 if type(self) is Number and not self.scored_rows else None

    def parse(self, cells: Cells) -> NDArray[np.float64]:
        if self.scored_rows:
            scored = cells.context[self.scored_rows]
            # True and False are numbers only in a column that holds nothing else.
            zero = "False" if str(cells.text[int(scored.argmax())]).lower() in ("true", "false") else "0"
            cells = replace(cells, text=cells.text.set(pl.Series(~scored), zero))
        values = parse_floats(cells).to_numpy()
        next_step = f"Each cell must be {self.expects}."
        if not self.allow_blank:
            cells.refuse(np.isnan(values), _BLANK, next_step)
        if not self.allow_infinite:
            cells.refuse(np.isinf(values), "is infinite", next_step)
        if self.minimum is not None:
            cells.refuse(values < self.minimum, f"is below {self.minimum:g}", next_step)
        if self.maximum is not None:
            cells.refuse(values > self.maximum, f"is above {self.maximum:g}", next_step)
        return values

    def parse_answers(self, cells: Cells) -> NDArray[np.float64]:
        return parse_floats(cells).to_numpy()


PROBABILITY = Number(minimum=0, maximum=1)


@dataclass(frozen=True)
class Label(Kind):
    """A class written as a whole number (`7`, `7.0` and `007` are the same), parsed to integers."""

    family = "label"
    # Without these, a number that is no class is merely wrong.
    choices: range | None = None

    @property
    def expects(self) -> str:
        return f"a whole number from {self.choices[0]} to {self.choices[-1]}" if self.choices else "a whole number"

    @property
    def plain_type(self) -> type[pl.DataType] | None:
        return pl.Int64 if type(self) is Label else None

    def parse(self, cells: Cells) -> NDArray[np.int64]:
        next_step = f"Each cell must be {self.expects}."
        values = parse_whole_numbers(cells, mixed_booleans=self.choices == range(2))
        cells.refuse(values.is_null(), _BLANK, next_step)
        if self.choices:
            cells.refuse(~values.is_between(self.choices[0], self.choices[-1]), "is not a class", next_step)
        return values.to_numpy()


@dataclass(frozen=True)
class Boolean(Kind):
    """True or false, parsed to 1 and 0."""

    family = "label"

    @property
    def expects(self) -> str:
        return "True or False (or 1 or 0)"

    def parse(self, cells: Cells) -> NDArray[np.int64]:
        cells.refuse(cells.missing(), _BLANK, f"Each cell must be {self.expects}.")
        other = ~cells.text.str.contains(r'(?i)^[\s"]*(true|false|[-+0-9.,e]+)[\s"]*$')
        values = parse_floats(cells, mixed_booleans=True) if not other.any() else None
        cells.refuse(other if values is None else ~values.is_in([0.0, 1.0]), f"is not {self.expects}")
        return np.asarray(values, dtype=np.int64)


@dataclass(frozen=True)
class Text(Kind):
    """Parsed to a series of strings, with no trimming."""

    family = "text"
    # What a blank is scored as; None refuses it.
    blank: str | None = ""
    # Whether `NA`, `null` and the like are the words themselves. To the reference they are blanks.
    literal: bool = False

    @property
    def expects(self) -> str:
        return "text, not blank" if self.blank is None else "text"

    def parse(self, cells: Cells) -> pl.Series:
        cells.refuse_longer_than(limits.MAX_TEXT_LENGTH)
        if self.blank is None:
            cells.refuse(self._blanks(cells), _BLANK, "Each cell must hold a prediction.")
        return self.parse_answers(cells)

    def parse_answers(self, cells: Cells) -> pl.Series:
        blanks = self._blanks(cells)
        return cells.text.set(blanks, self.blank or "") if blanks.any() else cells.text

    def _blanks(self, cells: Cells) -> pl.Series:
        return cells.text.fill_null("") == "" if self.literal else cells.missing()


@dataclass(frozen=True)
class ClassName(Text):
    """A class written as its name, compared exactly."""

    family = "label"

    @property
    def expects(self) -> str:
        return "the name of a class, spelled as in the training data"


@dataclass(frozen=True)
class Tokens(Kind):
    """Words separated by spaces, parsed to a series of lists of strings. An accepted blank is the empty list."""

    family = "tokens"
    # Cutting at each single space leaves an empty token for every stray one.
    cut_at: Literal["whitespace", "single spaces"] = "whitespace"
    allow_blank: bool = True
    literal: bool = False

    @property
    def expects(self) -> str:
        return f"a list separated by {'spaces' if self.cut_at == 'whitespace' else self.cut_at}"

    def parse(self, cells: Cells) -> pl.Series:
        cells.refuse_more_words_than(limits.MAX_WORDS, "words")
        return self._cut(Text("" if self.allow_blank else None, self.literal).parse(cells))

    def parse_answers(self, cells: Cells) -> pl.Series:
        return self._cut(Text(literal=self.literal).parse_answers(cells))

    def _cut(self, text: pl.Series) -> pl.Series:
        return split_words(text) if self.cut_at == "whitespace" else _split_at_spaces(text)


def _split_at_spaces(text: pl.Series) -> pl.Series:
    return text.set(text == "", None).str.split(" ").fill_null(pl.lit([], pl.List(pl.String)))
