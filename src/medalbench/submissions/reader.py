"""Reading the wanted columns of a CSV file as text, in whatever form it was saved."""

import csv
import io
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path

import polars as pl

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.text import excerpt
from medalbench.submissions import limits
from medalbench.submissions.header import Header, find_header
from medalbench.submissions.repairs import Repair
from medalbench.submissions.source import Source, head, open_binary, open_source, to_utf8

_MAX_IGNORED_COLUMNS_READ = 32
_ROWS_SAMPLED = 20


@dataclass(frozen=True)
class Table:
    """The wanted columns, as text. An empty cell is null or the empty text."""

    cells: pl.DataFrame
    header: Header
    repairs: set[Repair]
    quoted_columns: frozenset[str]
    _records: pl.DataFrame
    _kept: pl.Series | None

    def line_of(self, row: int) -> int:
        """The line of the file on which a row of `cells` starts."""
        record = row if self._kept is None else self._kept[row]
        breaks = self._records.head(record).select(pl.all().str.count_matches("\n", literal=True).sum())
        return int(self.header.line + 1 + record + sum(breaks.row(0)))


def read_table(path: Path, wanted: Mapping[str, Sequence[str]], expected_rows: int) -> Table:
    """Read the columns in `wanted`, which gives the accepted spellings of each."""
    repairs: set[Repair] = set()
    source = open_source(path, limits.max_file_size(expected_rows), repairs)
    header, after_header = find_header(_start_of(source), wanted, repairs)
    header = _allow_for_row_names(header, after_header, repairs)
    # Surplus cells are noticed only when every column is read.
    few_ignored = header.width - len(wanted) <= _MAX_IGNORED_COLUMNS_READ
    places = list(range(header.width)) if few_ignored else sorted(header.places.values())
    max_rows = limits.max_rows(expected_rows, len(places))
    try:
        records = _read_regular(source, header, places, max_rows + 1)
    except pl.exceptions.PolarsError:
        records = _read_irregular(to_utf8(source, repairs), header, places, max_rows + 1, repairs)
    if records.height > max_rows:
        raise InvalidSubmissionError(
            f"The file has more rows than the limit of {max_rows:,}.", "Write one row for each test example."
        )
    kept = _rows_with_content(records)
    cells = records.select(pl.col(str(place)).alias(column) for column, place in header.places.items())
    if kept is not None:
        cells = cells[kept]
        repairs.add(Repair.EMPTY_ROWS)
    return Table(cells, header, repairs, _quoted_columns(header, after_header), records, kept)


def _start_of(source: Source) -> str:
    start = head(source, limits.MAX_HEADER_OFFSET)
    if b"\0" in start[:1024]:
        raise InvalidSubmissionError("The file holds binary data, not text.", "Write it as a plain CSV file.")
    # The cut may fall inside a character.
    text = start.decode(errors="replace")
    return start.decode("cp1252", errors="replace") if "\ufffd" in text[:-1] else text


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


def _read_regular(source: Source, header: Header, places: list[int], max_rows: int) -> pl.DataFrame:
    if header.line_end not in ("\n", "\r\n", "\r"):
        raise pl.exceptions.ComputeError("polars does not know this line end")
    return pl.read_csv(
        source,
        has_header=False,
        schema={str(place): pl.String for place in range(header.width)},
        columns=None if len(places) == header.width else places,
        skip_lines=header.line,
        separator=header.separator,
        eol_char=header.line_end[-1],
        n_rows=max_rows,
        glob=False,
    )


def _read_irregular(
    content: bytes, header: Header, places: list[int], max_rows: int, repairs: set[Repair]
) -> pl.DataFrame:
    """The slow way, for what polars refuses and pandas reads: stray quotes, ragged rows, other encodings."""
    schema = {str(place): pl.String for place in places}
    rows = islice(_records(content.replace(b"\r\r\n", b"\n"), header, repairs), max_rows)
    parts = [pl.DataFrame(schema=schema)]
    while batch := [[row[place] or None for place in places] for row in islice(rows, 1 + 200_000 // len(places))]:
        parts.append(pl.DataFrame(batch, schema=schema, orient="row"))
    return pl.concat(parts)


def _records(content: bytes, header: Header, repairs: set[Repair]) -> Iterator[list[str]]:
    csv.field_size_limit(limits.MAX_FILE_SIZE - 1)
    exhausted = False

    def lines() -> Iterator[str]:
        nonlocal exhausted
        yield from islice(io.TextIOWrapper(open_binary(content), "utf-8", newline=""), header.line, None)
        exhausted = True

    records = csv.reader(lines(), delimiter=header.separator)
    line = header.line + 1
    for record in records:
        if exhausted:
            raise InvalidSubmissionError(
                f"The quote that opens on line {line:,} is never closed.", "Was the file cut off while it was written?"
            )
        if len(record) > header.width:
            _refuse_surplus(record, header, line)
            repairs.add(Repair.TRAILING_SEPARATORS)
        yield record + [""] * (header.width - len(record))
        line = header.line + records.line_num + 1


def _refuse_surplus(record: list[str], header: Header, line: int) -> None:
    if any(cell.strip() for cell in record[header.width :]):
        raise InvalidSubmissionError(
            f"Line {line:,} has {len(record):,} cells, and the header has {header.width}: "
            f"{excerpt(header.separator.join(record[:100]))}.",
            "Put a cell that holds the separator in double quotes, and write decimals with a point.",
        )


def _rows_with_content(records: pl.DataFrame) -> pl.Series | None:
    """The numbers of the rows that hold anything, or None if all do."""
    # An empty row's last cell is empty, and lengths are known without reading the text.
    last = records[:, -1]
    short = last.str.len_bytes().fill_null(0) <= 1
    suspects = (short & (last <= " ").fill_null(True) if short.any() else short).arg_true()
    for column in records.iter_columns():
        if suspects.is_empty():
            break
        suspects = suspects.filter(column[suspects].fill_null("").str.strip_chars() == "")
    if suspects.is_empty():
        return None
    return pl.repeat(True, records.height, eager=True).scatter(suspects, False).arg_true()
