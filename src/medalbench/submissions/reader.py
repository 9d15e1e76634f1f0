"""Reading the wanted columns of a CSV file as text, in whatever form it was saved."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl

from medalbench.core.errors import InvalidSubmissionError
from medalbench.submissions import limits
from medalbench.submissions.header import Header, find_header
from medalbench.submissions.repairs import Repair
from medalbench.submissions.rows import NumberTypes, read_records
from medalbench.submissions.source import Source, check_utf8, first_lines, open_binary, open_source

_ROWS_SAMPLED = 20
_WORTH_ALL_CORES = 100_000


@dataclass(frozen=True)
class Table:
    """The wanted columns, as text or as plain numbers. An empty cell is null or the empty text."""

    cells: pl.DataFrame
    header: Header
    repairs: set[Repair]
    quoted_columns: frozenset[str]
    _records: pl.DataFrame
    _kept: pl.Series | None
    _source: Source

    def line_of(self, row: int) -> int:
        """The line of the file on which a row of `cells` starts."""
        record = row if self._kept is None else self._kept[row]
        if _has_numbers(self._records):
            return self.header.line + 1 + row
        breaks = self._records.head(record).select(pl.all().str.count_matches("\n", literal=True).sum())
        return int(self.header.line + 1 + record + sum(breaks.row(0)))

    def as_written(self, column: str, line: int) -> str:
        """The text of a cell that was read as a number. Its file is plain, so a row is a line."""
        with open_binary(self._source) as file:
            cells = next(islice(file, line - 1, None)).decode().rstrip("\n").split(self.header.separator)
        return cells[self.header.places[column]]


def read_table(
    path: Path, wanted: Mapping[str, Sequence[str]], bounds: limits.Bounds, numbers: NumberTypes | None = None
) -> Table:
    """Read the columns in `wanted`, which gives the accepted spellings of each.

    Those in `numbers` may come parsed, which is quicker.
    """
    repairs: set[Repair] = set()
    source = open_source(path, bounds.max_file_size, repairs)
    header, after_header = find_header(_start_of(source), wanted, repairs)
    header = _allow_for_row_names(header, after_header, repairs)
    records = read_records(source, header, bounds, repairs, numbers or {})
    kept = None if _has_numbers(records) else _rows_with_content(records)
    cells = records.select(pl.col(str(place)).alias(column) for column, place in header.places.items())
    if kept is not None:
        cells = cells[kept]
        repairs.add(Repair.EMPTY_ROWS)
    return Table(cells, header, repairs, _quoted_columns(header, after_header), records, kept, source)


def on_all_cores(column: pl.Series, work: pl.Expr) -> pl.Series:
    """A method of a series would use one core."""
    if len(column) < _WORTH_ALL_CORES:
        return column.to_frame().select(work).to_series()
    return column.to_frame().lazy().select(work).collect(engine="streaming").to_series()


def _has_numbers(records: pl.DataFrame) -> bool:
    return any(dtype != pl.String for dtype in records.dtypes)


def _start_of(source: Source) -> str:
    start = first_lines(source)
    if b"\0" in start[:1024]:
        raise InvalidSubmissionError(
            "The file has NUL bytes: it is binary data, UTF-32, or UTF-16 without a byte-order mark.",
            "Write it as a plain CSV file in UTF-8.",
        )
    text = start.decode(errors="replace")
    # The cut may fall inside the last character.
    if "\ufffd" in text[:-1]:
        check_utf8(source)
    return text


def _first_records(after_header: str, header: Header) -> list[list[str]]:
    try:
        records = csv.reader(io.StringIO(after_header[:65536], newline=""), delimiter=header.separator)
        sample = [record for record in islice(records, _ROWS_SAMPLED) if any(map(str.strip, record))]
    except csv.Error:
        return []
    return sample[:-1] or sample


def _allow_for_row_names(header: Header, after_header: str, repairs: set[Repair]) -> Header:
    """R's write.table starts each row with a quoted number, for which the header has no name."""
    if not re.search(r'(?:^|[\r\n])"1"', after_header[:1024]):
        return header
    records = _first_records(after_header, header)
    numbered = all(len(record) > header.width and record[0].isdigit() for record in records)
    if not numbered or not any(record[header.named_width] for record in records):
        return header
    repairs.add(Repair.INDEX_COLUMN)
    return replace(header, width=header.width + 1, places={name: place + 1 for name, place in header.places.items()})


def _quoted_columns(header: Header, after_header: str) -> frozenset[str]:
    """The wanted columns whose first cell is in quotes."""
    separator = re.escape(header.separator)
    cell = re.compile(rf'(?:("(?:[^"]|"")*+")|[^{separator}\r\n]*){separator}?')
    quoted = [bool(match[1]) for match in islice(cell.finditer(after_header.lstrip("\r\n")), header.width)]
    return frozenset(name for name, place in header.places.items() if place < len(quoted) and quoted[place])


def _rows_with_content(records: pl.DataFrame) -> pl.Series | None:
    """The numbers of the rows that hold anything, or None if all do."""
    # An empty row's last cell is empty, and lengths are known without reading the text.
    last = records[:, -1]
    short = on_all_cores(last, (pl.first().str.len_bytes() <= 1).fill_null(True))
    suspects = (short & (last <= " ").fill_null(True) if short.any() else short).arg_true()
    for column in records.iter_columns():
        if suspects.is_empty():
            break
        suspects = suspects.filter(column[suspects].fill_null("").str.strip_chars() == "")
    if suspects.is_empty():
        return None
    return pl.repeat(True, records.height, eager=True).scatter(suspects, False).arg_true()
