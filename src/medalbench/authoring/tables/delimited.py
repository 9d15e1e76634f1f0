"""CSV and its relatives: the separator and the records."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from medalbench.authoring.tables.header import LOOKED_AT, Record, find_header, has_name, sheet_of
from medalbench.authoring.tables.sheet import Sheet
from medalbench.core.errors import UsageError
from medalbench.core.text import decode_text

_SEPARATORS = ",;\t|"
_SEPARATOR_LINE = re.compile(r'"?sep=([^\r\n])"?[,;\t| ]*(?=[\r\n])', re.IGNORECASE)
_MOST_CELL_LENGTH = 2**31 - 1
_OTHER_ENCODING = "Save the table as CSV in UTF-8, or name its encoding, as in --encoding cp1252."


def read_delimited(content: bytes, name: str, wanted: str, encoding: str | None) -> Sheet:
    text = decode_text(content, name, encoding, _OTHER_ENCODING)
    # Text mode on Windows doubles the carriage return, and DOS ends a file with Ctrl-Z.
    text = text.lstrip("\ufeff").replace("\r\r\n", "\n").rstrip("\x1a")
    if "\0" in text:
        raise UsageError(
            f"{name} has NUL bytes: it is binary data, UTF-32, or UTF-16 without a byte-order mark.", _OTHER_ENCODING
        )
    if declared := _SEPARATOR_LINE.match(text):
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(_SEPARATORS, key=lambda candidate: _fit(text[: 2**20], candidate, wanted))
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
