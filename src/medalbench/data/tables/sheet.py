"""A table of text that knows each row's line, and finding it among a file's records: below titles, above totals."""

import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice, zip_longest
from statistics import median_high

import polars as pl

from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.text import counted, excerpt, fold, listed

# The line on which a record starts, and its cells.
Record = tuple[int, list[str]]

LOOKED_AT = 200
_LAST_HEADER = 50
_BATCH = 20_000
_PADDING = " \t\r\n\xa0\u202f\u2009\u3000\ufeff\u200b"
_REMARK = re.compile(r"^#|^```|[^\W\d].* ")
_TOTAL = re.compile(r"(?i)((grand|sub) ?)?(totals?|sum|summe|gesamt|average|mean)\W*")


@dataclass(frozen=True)
class Sheet:
    name: str
    # Trimmed, with null for an empty cell.
    cells: pl.DataFrame
    lines: pl.Series
    # Empty for JSON, and None for a file that is not text. Both store numbers as numbers.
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


def has_name(record: Record, name: str) -> bool:
    return bool(name) and fold(name) in map(fold, record[1])


def find_header(sample: Sequence[Record], wanted: str) -> int:
    """The first record that is as full as a row, and if any has the wanted name, the first of those.

    Without a wanted name, the file is a program's, and starts with its header.
    """
    if not wanted:
        return 0
    filled = [sum(1 for cell in cells if cell.strip()) for _, cells in sample]
    usual = median_high(filled)
    full = [place for place, count in enumerate(filled) if count > usual / 2]
    named = [place for place in full if place < _LAST_HEADER and has_name(sample[place], wanted)]
    return next((place for place in named if filled[place] >= usual - 1), (named or full)[0])


def sheet_of(records: Iterator[Record], name: str, wanted: str, separator: str | None) -> Sheet:
    sample = list(islice(records, LOOKED_AT))
    if not sample:
        raise UsageError(f"{name} is empty.", "Give a table with a header and a row for each example.")
    place = find_header(sample, wanted)
    line, header = sample[place]
    header = _allow_for_row_names([" ".join(cell.strip(_PADDING).split()) for cell in header], sample[place + 1 :])
    if separator is None:
        header += [""] * (max(len(cells) for _, cells in sample) - len(header))
    body = _no_wider_than(len(header), chain(sample[place + 1 :], records), name, separator)
    lines, cells = _frame_of(body, len(header))
    sheet = Sheet(name, cells, lines, separator)
    if place:
        sheet.notes.append(f"The header is on {sheet.unit} {line}; what is above it was skipped.")
    return _without_footer(_named(sheet, header)) if wanted else _named(sheet, header)


def _allow_for_row_names(header: list[str], rows: Sequence[Record]) -> list[str]:
    """R's write.table starts each row with its number, for which the header has no name."""
    numbered = all(len(cells) == len(header) + 1 and cells[0] == str(n) for n, (_, cells) in enumerate(rows, 1))
    return ["", *header] if numbered and any(cells[-1].strip() for _, cells in rows) else header


def _no_wider_than(width: int, records: Iterable[Record], name: str, separator: str | None) -> Iterator[Record]:
    for line, cells in records:
        if len(cells) > width and any(map(str.strip, cells[width:])):
            raise UsageError(
                f"{name}, line {line}: there are {len(cells)} cells, and the header has {width}: "
                f"{excerpt((separator or ',').join(cells))}.",
                "Put a cell that holds the separator in double quotes, or give the column a name.",
            )
        yield line, cells


def _frame_of(records: Iterator[Record], width: int) -> tuple[pl.Series, pl.DataFrame]:
    schema = {str(place): pl.String for place in range(width)}
    lines: list[int] = []
    parts = [pl.DataFrame(schema=schema)]
    while batch := list(islice(records, _BATCH)):
        lines += (line for line, _ in batch)
        columns = zip_longest(range(width), *(cells for _, cells in batch))
        parts.append(pl.DataFrame([column[1:] for column in islice(columns, width)], schema=schema, orient="col"))
    cells = pl.concat(parts, rechunk=True).select(pl.all().str.strip_chars(_PADDING).replace("", None))
    return pl.Series(lines, dtype=pl.Int64), cells


def _named(sheet: Sheet, header: list[str]) -> Sheet:
    columns: dict[str, pl.Series] = {}
    for number, (name, column) in enumerate(zip(header, sheet.cells.iter_columns(), strict=True), 1):
        if not name or re.fullmatch(r"Unnamed: \d+(\.\d+)?", name):
            if column.is_null().all():
                continue
            if not columns and column.head(column.len() // 2).str.contains(r"^\d+$").all():
                sheet.notes.append("Dropped a column of row numbers.")
                continue
            name = f"column_{number}"
        check_name(name, sheet.name)
        if name in columns:
            raise UsageError(f"{sheet.name} has two columns named {excerpt(name)}.", "Rename or remove one of them.")
        columns[name] = column
    sheet = replace(sheet, cells=pl.DataFrame(columns))
    if len(columns) < 2:
        return sheet
    repeats = pl.DataFrame({name: column.eq_missing(name) for name, column in columns.items()})
    return sheet.without_rows(repeats.fold(lambda one, other: one & other), "that repeated the header")


def _without_footer(sheet: Sheet) -> Sheet:
    """The last rows, as long as each is a total, or a remark alone in its row."""
    kept = sheet.cells.height
    while kept and _ends_in_footer(sheet.cells.head(kept)):
        kept -= 1
    return sheet.without_rows(pl.int_range(sheet.cells.height, eager=True) >= kept, "of totals or remarks at the end")


def _ends_in_footer(cells: pl.DataFrame) -> bool:
    filled = {name: cell for name, cell in cells.row(-1, named=True).items() if cell}
    if not filled:
        return True
    (name, first), *others = filled.items()
    if not others and cells.width > 1 and name == cells.columns[0] and _REMARK.search(first):
        return True
    # "Average" may also be one of a column's values.
    is_total = _TOTAL.fullmatch(first) and (cells[name] == first).sum() == 1
    return bool(is_total) and not any(re.search(r"[^\W\deE]", cell) for _, cell in others)
