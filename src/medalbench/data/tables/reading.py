"""From a file to a Sheet: CSV in its many dialects, JSON, xlsx and Parquet, packed or not."""

import bz2
import csv
import gzip
import io
import json
import lzma
import math
import re
import warnings
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import datetime, time
from itertools import islice
from pathlib import Path
from typing import Any

import polars as pl

from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.text import decode_text, listed
from medalbench.data.tables.sheet import LOOKED_AT, Record, Sheet, check_name, find_header, has_name, sheet_of
from medalbench.submissions.header import SEPARATORS

_UNPACKERS: dict[tuple[bytes, ...], Callable[[bytes], bytes]] = {
    (b"\x1f\x8b",): gzip.decompress,
    (b"\xfd7zXZ",): lzma.decompress,
    tuple(b"BZh%d1AY" % level for level in range(1, 10)): bz2.decompress,
}
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")
_NOT_TABLES = {
    b"\xd0\xcf\x11\xe0": ("an old or password-protected Excel workbook", "Save it as .xlsx, with no password."),
    b"version https://git-lfs": ("a Git LFS pointer", "Fetch the file with `git lfs pull`."),
}
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t| ]*(?=[\r\n])', re.IGNORECASE)
# Comments and a code fence may stand around JSON.
_REMARK = r"(?:```|//|#).*+"
_JSON_START = re.compile(rf'(?:\s|{_REMARK})*+(\[\s*)?\{{\s*"')
_NEXT_VALUE = re.compile(rf"(?:[\s,\x1a]|{_REMARK})*+(?=.)")
_MOST_CELL_LENGTH = 2**31 - 1
_OTHER_ENCODING = "Save the table as CSV in UTF-8, or name its encoding, as in --encoding cp1252."


def read_sheet(path: Path, wanted: str, *, sheet: str | None = None, encoding: str | None = None) -> Sheet:
    """`wanted` is a column's name, which tells the header from titles, and the sheet from other sheets."""
    try:
        content = path.read_bytes()
    except OSError as error:
        raise UsageError(f"Cannot read the table {path}: {error.strerror}.", "Check the path.") from error
    return parse_sheet(content, str(path), wanted, sheet=sheet, encoding=encoding)


def parse_sheet(
    content: bytes, name: str, wanted: str, *, sheet: str | None = None, encoding: str | None = None
) -> Sheet:
    try:
        content = _unpacked(content, name)
    except (OSError, EOFError, ValueError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise UsageError(f"{name} cannot be unpacked ({error}).", "Is it cut off? Copy or save it again.") from error
    if content.startswith(_ZIP):
        return read_workbook(content, name, wanted, sheet)
    for mark, (what, next_step) in _NOT_TABLES.items():
        if content.startswith(mark):
            raise UsageError(f"{name} is {what}.", next_step)
    if sheet is not None:
        raise UsageError(f"{name} is not a workbook, so it has no sheets.", "Leave --sheet out.")
    if content.startswith(b"PAR1"):
        return _read_parquet(content, name)
    text = decode_text(content, name, encoding, _OTHER_ENCODING).lstrip("\ufeff")
    return _read_json(text, name) if _JSON_START.match(text) else _read_delimited(text, name, wanted)


def _read_json(text: str, name: str) -> Sheet:
    """JSON Lines, or one list of objects. Nested objects are spread over columns, and lists stay JSON."""
    decoder, place, records = json.JSONDecoder(strict=False), 0, []
    try:
        while start := _NEXT_VALUE.match(text, place):
            value, place = decoder.raw_decode(text, start.end())
            records += value if isinstance(value, list) else [value]
        rows = [dict(_leaves(record, "")) for record in records]
    except (ValueError, RecursionError) as error:
        cause = f"line {error.lineno}: {error.msg}" if isinstance(error, json.JSONDecodeError) else type(error).__name__
        raise UsageError(f"{name} is not JSON ({cause}).", "Fix that line. Was the file cut off?") from error
    if len(rows) < 2 or any("" in row for row in rows):
        raise UsageError(
            f"{name} does not hold a JSON object for each row.", "Write one on each line, or a list of them."
        )
    columns = dict.fromkeys(column for row in rows for column in row)
    cells = [_as_text(pl.Series(column, [row.get(column) for row in rows], pl.String), name) for column in columns]
    return Sheet(name, pl.DataFrame(cells), pl.int_range(1, len(rows) + 1, eager=True), separator="")


def _leaves(value: Any, path: str) -> Iterator[tuple[str, str | None]]:
    if isinstance(value, dict):
        for name, inner in value.items():
            yield from _leaves(inner, f"{path}.{name}" if path else name)
    elif value is None or (isinstance(value, float) and math.isnan(value)):
        yield path, None
    else:
        text = json.dumps(value, ensure_ascii=False) if isinstance(value, list) else str(value)
        # JSON can spell half of a surrogate pair, which UTF-8 cannot.
        yield path, text.encode(errors="replace").decode()


def _unpacked(content: bytes, name: str) -> bytes:
    for marks, unpack in _UNPACKERS.items():
        if content.startswith(marks):
            return unpack(content)
    if not content.startswith(_ZIP):
        return content
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        if "[Content_Types].xml" in archive.namelist():
            return content
        # macOS adds hidden companions to what it packs.
        files = [file for file in archive.namelist() if not file.endswith("/") and Path(file).name[:1] != "."]
        if len(files) != 1:
            raise UsageError(
                f"{name} holds {len(files):,} files and not one table: {listed(files, 4)}.",
                "Unpack it and give the table, as CSV, xlsx or Parquet.",
            )
        return archive.read(files[0])


def _read_parquet(content: bytes, name: str) -> Sheet:
    try:
        table = pl.read_parquet(io.BytesIO(content)).drop("^__index_level_\\d+__$")
    except (pl.exceptions.PolarsError, OSError) as error:
        raise UsageError(f"{name} is damaged Parquet ({error}).", "Is it cut off? Copy or save it again.") from error
    cells = pl.DataFrame([_as_text(column, name) for column in table.iter_columns()])
    return Sheet(name, cells, pl.int_range(1, cells.height + 1, eager=True))


def _as_text(column: pl.Series, name: str) -> pl.Series:
    check_name(column.name, name)
    if column.dtype.is_nested() or column.dtype == pl.Binary:
        raise UsageError(
            f"{name}: the column {column.name!r} holds {column.dtype}, which a CSV cell cannot.",
            "Spread it over plain columns, or write its content to files and name those in the column.",
        )
    if column.dtype == pl.Duration:
        column = column.dt.total_seconds(fractional=True)
    elif column.dtype == pl.Datetime:
        column = column.dt.to_string("iso").str.replace(r"\.0+($|[+-])", "$1")
    elif column.dtype.is_float():
        column = column.fill_nan(None)
    return column.cast(pl.String).str.strip_chars().replace("", None)


def _read_delimited(text: str, name: str, wanted: str) -> Sheet:
    # Text mode on Windows doubles the carriage return, and DOS ends a file with Ctrl-Z.
    text = text.replace("\r\r\n", "\n").rstrip("\x1a")
    if "\0" in text:
        raise UsageError(
            f"{name} has NUL bytes: it is binary data, UTF-32, or UTF-16 without a byte-order mark.", _OTHER_ENCODING
        )
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _fit(text[: 2**20], candidate, wanted))
    return sheet_of(_records(text, separator, name), name, wanted, separator)


def _fit(start: str, separator: str, wanted: str) -> tuple[bool, int, int]:
    """Whether a separator gives a header with the wanted name, how many rows have one width, and that width."""
    sample: list[Record] = []
    with suppress(UsageError):
        sample.extend(islice(_records(start, separator, ""), LOOKED_AT))
    if not sample:
        return False, 0, 0
    width, rows = Counter(len(cells) for _, cells in sample).most_common(1)[0]
    return has_name(sample[find_header(sample, wanted)], wanted), rows if width > 1 else 0, width


def _records(text: str, separator: str, name: str) -> Iterator[Record]:
    """The records that hold anything."""
    csv.field_size_limit(_MOST_CELL_LENGTH)
    exhausted = False

    def lines() -> Iterator[str]:
        nonlocal exhausted
        yield from io.StringIO(text, newline=None)
        exhausted = True

    records, line = csv.reader(lines(), delimiter=separator, skipinitialspace=True), 1
    for cells in records:
        if exhausted:
            raise UsageError(
                f"{name}, line {line}: a quote opens here and is never closed.",
                'Close it, or write it as "" inside a quoted cell. Was the file cut off?',
            )
        if any(map(str.strip, cells)):
            yield line, cells
        line = records.line_num + 1


def read_workbook(content: bytes, name: str, wanted: str, title: str | None) -> Sheet:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            worksheet = _choose({sheet.title: sheet for sheet in workbook.worksheets}, name, wanted, title)
            sheet = sheet_of(_rows_of(worksheet), name, wanted, separator=None)
    except UsageError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise.
        raise UsageError(f"{name} is not a readable workbook ({error}).", "Save it again as xlsx or CSV.") from error
    if len(workbook.worksheets) > 1:
        sheet.notes.insert(0, f"Read the sheet {worksheet.title!r}.")
    return sheet


def _choose(sheets: dict[str, Any], name: str, wanted: str, title: str | None) -> Any:
    if title is not None:
        if title not in sheets:
            raise unknown_name(f"sheet in {name}", title, sheets)
        return sheets[title]
    samples = {title: list(islice(_rows_of(sheet), LOOKED_AT)) for title, sheet in sheets.items()}
    filled = [title for title in sheets if samples[title]]
    fitting = [title for title in filled if has_name(samples[title][find_header(samples[title], wanted)], wanted)]
    visible = [title for title in fitting if sheets[title].sheet_state == "visible"] or fitting
    if len(visible) > 1:
        raise UsageError(
            f"{name} has several sheets with a column {wanted!r}: {listed(visible)}.", "Choose one with --sheet."
        )
    return sheets[visible[0] if visible else max(sheets, key=lambda title: len(samples[title]))]


def _rows_of(worksheet: Any) -> Iterator[Record]:
    # Some programs write a wrong size, which would cut the table short.
    worksheet.reset_dimensions()
    for number, row in enumerate(worksheet.iter_rows(), 1):
        cells = [_text_of(cell.value, cell.number_format) for cell in row]
        if any(map(str.strip, cells)):
            yield number, cells


def _text_of(value: object, number_format: str | None) -> str:
    if isinstance(value, datetime) and value.time() == time():
        return value.date().isoformat()
    # A code such as 007 is stored as 7, with a format that pads it.
    if type(value) is int and number_format and not number_format.strip("0"):
        return str(value).zfill(len(number_format))
    return "" if value is None else str(value)
