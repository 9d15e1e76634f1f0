"""The table in an xlsx workbook."""

import io
import warnings
from collections.abc import Iterator
from datetime import datetime, time
from itertools import islice
from typing import Any

from medalbench.authoring.tables.header import LOOKED_AT, Record, find_header, has_name, sheet_of
from medalbench.authoring.tables.sheet import Sheet, listed
from medalbench.core.errors import UsageError, unknown_name


def read_workbook(content: bytes, name: str, wanted: str, title: str | None) -> Sheet:
    import openpyxl

    try:
        with warnings.catch_warnings(action="ignore"):
            workbook = openpyxl.load_workbook(io.BytesIO(content), read_only=True, data_only=True)
            worksheet = _choose({sheet.title: sheet for sheet in workbook.worksheets}, name, wanted, title)
            sheet = sheet_of(_records(worksheet), name, wanted, separator=None)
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
    samples = {title: list(islice(_records(sheet), LOOKED_AT)) for title, sheet in sheets.items()}
    filled = [title for title in sheets if samples[title]]
    fitting = [title for title in filled if has_name(samples[title][find_header(samples[title], wanted)], wanted)]
    visible = [title for title in fitting if sheets[title].sheet_state == "visible"] or fitting
    if len(visible) > 1:
        raise UsageError(
            f"{name} has several sheets with a column {wanted!r}: {listed(visible)}.", "Choose one with --sheet."
        )
    return sheets[visible[0] if visible else max(sheets, key=lambda title: len(samples[title]))]


def _records(worksheet: Any) -> Iterator[Record]:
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
