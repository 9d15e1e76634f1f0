"""Cutting the text below the header into rows and cells: by polars if it is regular CSV, and else as pandas would.

A quick pass over the quotes and line ends decides which, before a parser spends memory on the file.
"""

import csv
import io
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import islice
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.text import excerpt
from medalbench.submissions import limits
from medalbench.submissions.header import Header
from medalbench.submissions.repairs import Repair
from medalbench.submissions.source import Source, blocks, check_utf8, first_lines, open_binary

NumberTypes = Mapping[str, type[pl.DataType]]

_MAX_IGNORED_COLUMNS_READ = 32
_CELLS_AT_ONCE = 200_000
# irregular: polars would read other cells than pandas, or would take a column for each of countless separators.
# plain: no cell has a quote or white space, or is long, so numbers can be parsed as they are read.
Form = Literal["irregular", "regular", "plain"]

_QUOTE = ord('"')


def read_records(
    source: Source, header: Header, bounds: limits.Bounds, repairs: set[Repair], numbers: NumberTypes
) -> pl.DataFrame:
    """The rows as text, in columns named by their place. Where many columns are ignored, those are left out.

    If the file is plain and all cells of the columns in `numbers` have their types, those columns come parsed.
    """
    few_ignored = header.width - len(header.places) <= _MAX_IGNORED_COLUMNS_READ
    places = list(range(header.width)) if few_ignored else sorted(header.places.values())
    form = form_of(source, header, bounds, look_for_plain=bool(numbers))
    if form == "plain":
        types = {str(header.places[name]): dtype for name, dtype in numbers.items()}
        parsed = _read_regular(source, header, places, types)
        if parsed is not None and not any(parsed[name].has_nulls() for name in types):
            return parsed
    records = None if form == "irregular" else _read_regular(source, header, places, {})
    if records is None:
        check_utf8(source)
        # The slow way costs time for each line, so here those within quotes count as rows too.
        if count_lines(source) - header.line > (max_rows := bounds.max_rows(header.width)):
            raise limits.too_many_rows(max_rows)
        rows = _IrregularRows(source, header, bounds, repairs)
        return _collect(iter(rows), places, header.width)
    return records


def _read_regular(source: Source, header: Header, places: list[int], types: NumberTypes) -> pl.DataFrame | None:
    """None for what polars refuses: ragged rows, bytes that are not UTF-8, and cells of another type."""
    names = [str(place) for place in places]
    try:
        records = pl.scan_csv(
            source,
            has_header=False,
            schema={str(place): pl.String for place in range(header.width)} | dict(types),
            skip_lines=header.line,
            separator=header.separator,
            eol_char=header.line_end[-1],
            raise_if_empty=False,
            glob=False,
        )
        # Surplus cells are noticed only if every column is parsed. Streaming drops the ignored ones as it goes.
        every_column = pl.QueryOptFlags(projection_pushdown=False)
        return records.select(names).collect(engine="streaming", optimizations=every_column)
    except pl.exceptions.PolarsError:
        return None


def _collect(rows: Iterator[list[str]], places: list[int], width: int) -> pl.DataFrame:
    schema = {str(place): pl.String for place in places}
    parts = [pl.DataFrame(schema=schema)]
    while batch := list(islice(rows, 1 + _CELLS_AT_ONCE // width)):
        parts.append(pl.DataFrame([[row[place] or None for row in batch] for place in places], schema, orient="col"))
    return pl.concat(parts)


@dataclass
class _IrregularRows:
    """The slow way, for stray quotes and ragged rows."""

    source: Source
    header: Header
    bounds: limits.Bounds
    repairs: set[Repair]
    _row_size: int = 0
    _separators: int = 0
    _exhausted: bool = False

    def __iter__(self) -> Iterator[list[str]]:
        csv.field_size_limit(limits.MAX_FILE_SIZE - 1)
        width, line = self.header.width, self.header.line + 1
        widest, max_rows = width, self.bounds.max_rows(width)
        records = csv.reader(self._lines(), delimiter=self.header.separator)
        for count, record in enumerate(records, 1):
            if self._exhausted:
                raise InvalidSubmissionError(
                    f"The quote that opens on line {line:,} is never closed.",
                    "Was the file cut off while it was written?",
                )
            if len(record) > width:
                self._refuse_surplus(record, line)
                if len(record) > widest:
                    widest, max_rows = len(record), self.bounds.max_rows(len(record))
                    self.repairs.add(Repair.TRAILING_SEPARATORS)
                del record[width:]
            if count > max_rows:
                raise limits.too_many_rows(max_rows)
            yield record if len(record) == width else record + [""] * (width - len(record))
            line = self.header.line + records.line_num + 1
            self._row_size = self._separators = 0

    def _lines(self) -> Iterator[str]:
        most = self.bounds.max_row_size
        with io.TextIOWrapper(open_binary(self.source), "utf-8", newline="") as text:
            lines = iter(lambda: text.readline(most + 1), "")
            if len(self.header.line_end) > 2:
                lines = _without_doubled_returns(lines)
            for line in islice(lines, self.header.line, None):
                self._row_size += len(line)
                if self._row_size > limits.MAX_SEPARATORS:
                    self._check_long_row(line)
                yield line
        self._exhausted = True

    def _check_long_row(self, line: str) -> None:
        if self._row_size > self.bounds.max_row_size:
            raise limits.row_too_long(self.bounds.max_row_size)
        self._separators += line.count(self.header.separator)
        if self._separators > limits.MAX_SEPARATORS:
            raise limits.too_many_columns()

    def _refuse_surplus(self, record: list[str], line: int) -> None:
        if len(record) > limits.MAX_COLUMNS:
            raise limits.too_many_columns()
        if "".join(record[self.header.width :]).strip():
            raise InvalidSubmissionError(
                f"Line {line:,} has {len(record):,} cells, and the header has {self.header.width}: "
                f"{excerpt(self.header.separator.join(record[:100]))}.",
                "Put a cell that holds the separator in double quotes, and write decimals with a point.",
            )


def _without_doubled_returns(lines: Iterator[str]) -> Iterator[str]:
    """The csv module on Windows can end lines with CR CR LF, which reads as a line and then an empty one."""
    previous = ""
    for line in lines:
        if line != "\r\n" or not previous.endswith("\r"):
            yield line
        previous = line


def form_of(source: Source, header: Header, bounds: limits.Bounds, *, look_for_plain: bool = False) -> Form:
    """How the rows can be read.

    Raises InvalidSubmissionError for too many rows, and for too long a one, which is measured in whole blocks.
    """
    if len(header.line_end) not in (1, 2):
        return "irregular"
    line_end, max_rows = header.line_end[-1].encode(), bounds.max_rows(header.width)
    quoting = _Quoting(header.separator)
    rows = row_size = separators = 0
    is_plain = look_for_plain and header.line_end == "\n"
    for block in blocks(source, _start_of_rows(source, header.line, line_end)):
        row_ends = quoting.count_unquoted(block, ord(line_end))
        rows += row_ends
        row_size = 0 if row_ends else row_size + len(block)
        separators = 0 if row_ends else separators + block.count(header.separator.encode())
        if not quoting.is_regular or separators > limits.MAX_SEPARATORS:
            return "irregular"
        if rows > max_rows:
            raise limits.too_many_rows(max_rows)
        if row_size > bounds.max_row_size:
            raise limits.row_too_long(bounds.max_row_size)
        is_plain = is_plain and _is_plain(block, header.separator, row_ends)
    return "irregular" if quoting.is_open else "plain" if is_plain else "regular"


def _is_plain(block: bytes, separator: str, line_ends: int) -> bool:
    codes = np.frombuffer(block, np.uint8)
    # White space and the quote are the lowest codes, and of those only line ends may occur.
    low = codes <= _QUOTE
    if np.count_nonzero(low) != line_ends:
        return False
    return _in_every_window(low) or _in_every_window(low | (codes == ord(separator)))


def _in_every_window(cell_ends: NDArray[np.bool_]) -> bool:
    """Whether a cell ends in each 256 bytes, so that none is as long as 1,000."""
    words = np.packbits(cell_ends[: len(cell_ends) // 256 * 256]).view(np.uint64)
    return bool(words.all() or (words[::4] | words[1::4] | words[2::4] | words[3::4]).all())


def count_lines(source: Source) -> int:
    """About how many lines there are, whichever way they end: LF, CR LF, CR CR LF or CR."""
    lines = 0
    for block in blocks(source):
        codes = np.frombuffer(block, np.uint8)
        feeds, returns = codes == ord("\n"), codes == ord("\r")
        lines += int(np.count_nonzero(feeds) + np.count_nonzero(returns[:-2] & ~feeds[1:-1] & ~feeds[2:]))
    return lines


class _Quoting:
    """Follows the quotes from block to block. They are regular if each opens a cell, closes one, or is doubled."""

    def __init__(self, separator: str) -> None:
        self.is_regular = True
        self.is_open = False
        self._previous = b"\n"
        self._is_border = np.isin(np.arange(256), list(f'{separator}"\r\n'.encode()))

    def count_unquoted(self, block: bytes, code: int) -> int:
        """Take in the next block, and say how often a byte stands in it outside quotes."""
        previous, self._previous = self._previous, block[-1:]
        if b'"' not in block and previous != b'"':
            return 0 if self.is_open else int(np.count_nonzero(np.frombuffer(block, np.uint8) == code))
        # A quote's neighbour may lie in another block, so the previous block's last byte is looked at again.
        codes = np.frombuffer(previous + block, np.uint8)
        starts_open = int(self.is_open != (previous == b'"'))
        quotes = np.flatnonzero(codes == _QUOTE)
        self._check_neighbours(codes, opening=quotes[starts_open::2], closing=quotes[1 - starts_open :: 2])
        self.is_open = len(quotes) % 2 != starts_open
        places = np.flatnonzero(codes[1:] == code) + 1
        return int(np.count_nonzero(np.searchsorted(quotes, places) % 2 == starts_open))

    def _check_neighbours(self, codes: NDArray[np.uint8], opening: NDArray[np.intp], closing: NDArray[np.intp]) -> None:
        outer = np.concatenate([opening[opening > 0] - 1, closing[closing < len(codes) - 1] + 1])
        self.is_regular &= bool(self._is_border[codes[outer]].all())


def _start_of_rows(source: Source, header_line: int, line_end: bytes) -> int:
    start = first_lines(source)
    return sum(len(line) + 1 for line in start.split(line_end, header_line)[:header_line])
