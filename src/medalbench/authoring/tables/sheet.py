"""A table whose cells are text, and that knows where in its file each row stands."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import polars as pl

from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.text import counted, excerpt


@dataclass(frozen=True)
class Sheet:
    name: str
    # Trimmed, with null for an empty cell.
    cells: pl.DataFrame
    lines: pl.Series
    # None for a file that stores numbers as numbers.
    separator: str | None = None
    # What was done to read it, as sentences for the user.
    notes: list[str] = field(default_factory=list)

    @property
    def unit(self) -> str:
        return "line" if self.separator else "row"

    def column_named(self, typed: str) -> str:
        """The column that a name stands for, whatever its letter case and spacing."""
        names = self.cells.columns
        matches = [typed] if typed in names else [name for name in names if fold(name) == fold(typed)]
        if len(matches) != 1:
            raise unknown_name(f"column in {self.name}", typed, names, f"Its columns are {listed(names, 30)}.")
        return matches[0]

    def refuse(self, column: str, bad: pl.Series, problem: str, next_step: str) -> None:
        """Stop if any cell is `bad`. `problem` completes "the cell ...", as in "is not a number"."""
        rows = bad.arg_true()
        if rows.is_empty():
            return
        cell = self.cells[column][rows[0]]
        others = f" The same holds for {counted(len(rows) - 1, 'more row')}." if len(rows) > 1 else ""
        place = f"{self.name}, {self.unit} {self.lines[rows[0]]}, column {excerpt(column)}"
        raise UsageError(f"{place}: {'the cell' if cell is None else excerpt(cell)} {problem}.{others}", next_step)

    def with_column(self, column: pl.Series) -> "Sheet":
        return replace(self, cells=self.cells.with_columns(column))

    def without_rows(self, unwanted: pl.Series, what: str) -> "Sheet":
        if not unwanted.any():
            return self
        first = f"{self.unit} {self.lines.filter(unwanted)[0]}"
        self.notes.append(f"Dropped {counted(int(unwanted.sum()), 'row')} {what}, from {first}.")
        return replace(self, cells=self.cells.filter(~unwanted), lines=self.lines.filter(~unwanted))


def check_name(column: str, table: str) -> None:
    """polars takes such a name for a pattern."""
    if column == "*" or (column.startswith("^") and column.endswith("$")):
        raise UsageError(f"{table}: a column cannot be named {excerpt(column)}.", "Rename it.")


def fold(name: str) -> str:
    return re.sub(r"[\s_\ufeff\u200b]", "", name).casefold()


def listed(names: Sequence[str], most: int = 8) -> str:
    shown = ", ".join(excerpt(name, 40) for name in names[:most])
    return f"{shown} and {len(names) - most:,} more" if len(names) > most else shown
