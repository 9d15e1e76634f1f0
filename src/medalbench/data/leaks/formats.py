"""Reading any file that holds rows as tables of text, with nested records flattened."""

import json
import re
import sqlite3
import struct
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
import webencodings

from medalbench.competitions.steps import bson
from medalbench.core.text import decode_lossy
from medalbench.data.leaks import limits
from medalbench.data.leaks.findings import ScanLog
from medalbench.data.leaks.inventory import PublicFile, Unpacker
from medalbench.data.leaks.values import NUMBER

# A table, after the name of its part of the file: a sheet, or a path in a document.
Part = tuple[str, pl.LazyFrame]
_CUT = "Only the start was read"
_WORDS_OF_A_LINE = 16
Row = dict[str, str]
# Of a list inside a record.
_ITEMS = 1_000
_DEPTH = 8


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    text = decode_lossy(content)
    start = text[:4096]
    return None if "\0" in start or start.count("\ufffd") > len(start) / 5 else text


@dataclass
class TableReader:
    unpacker: Unpacker
    log: ScanLog

    def parts(self, file: PublicFile) -> Iterable[Part] | None:
        """None for a format that holds no rows, or is not known. Content decides before the name does."""
        start = file.read(1 << 16)
        by_mark = {b"PAR1": self._parquet, b"ARROW1": self._arrow, b"\x93NUMPY": self._array, b"SQLite f": self._sqlite}
        for mark, read in by_mark.items():
            if start.startswith(mark):
                return read(self.unpacker.on_disk(file))
        if file.suffix in ("xlsx", "xlsm"):
            return self._workbook(file)
        if file.suffix in _STREAMS:
            return self._stream(file, _STREAMS[file.suffix])
        if (text := as_text(start)) is None:
            return None
        if re.match(r'\s*(\{\s*["}]|\[\s*([\[{"\]]|[-0-9.e]+\s*[,\]]|true|false|null))', text):
            return self._json(file, text)
        return self._text(file, text) if text.strip() else []

    def _parquet(self, path: Path) -> Iterator[Part]:
        yield "", _all_text(pl.scan_parquet(path, glob=False))

    def _arrow(self, path: Path) -> Iterator[Part]:
        yield "", _all_text(pl.scan_ipc(path, glob=False))

    def _array(self, path: Path) -> Iterator[Part]:
        array: Any = np.atleast_1d(np.load(path, mmap_mode="r", allow_pickle=False))
        if array.dtype.names or array.ndim == 1:
            columns = {name: array[name] for name in array.dtype.names or ()} or {"value": array}
        else:
            width = min(array[0].size, limits.TABLE_CELLS // len(array)) if array.size else 0
            columns = {str(n): array[(slice(None), *np.unravel_index(n, array.shape[1:]))] for n in range(width)[:64]}
            if 1 < array[0].size == width and array.dtype.kind in "fiub":
                columns["place of the largest value"] = array.reshape(len(array), -1).argmax(axis=1)
        yield "", pl.LazyFrame({name: cells[: limits.TABLE_CELLS].astype(str) for name, cells in columns.items()})

    def _sqlite(self, path: Path) -> Iterator[Part]:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
            for (name,) in database.execute("select name from sqlite_master where type = 'table'").fetchall():
                rows = database.execute('select * from "{}"'.format(name.replace('"', '""')))
                names = [column[0] for column in rows.description]
                yield name, self._rows((dict(zip(names, row, strict=True)) for row in rows), name)

    def _workbook(self, file: PublicFile) -> Iterator[Part]:
        import openpyxl

        with self.unpacker.on_disk(file).open("rb") as stream:
            for sheet in openpyxl.load_workbook(stream, read_only=True, data_only=True):
                rows = sheet.iter_rows(values_only=True)
                # A title above the header fills one cell.
                header = next((row for row in rows if sum(cell is not None for cell in row) >= min(2, len(row))), ())
                yield sheet.title, self._rows((dict(zip(header, row, strict=False)) for row in rows), file.path)

    def _stream(self, file: PublicFile, read: Callable[[IO[bytes]], Iterator[Any]]) -> Iterator[Part]:
        def within_bounds(stream: IO[bytes]) -> Iterator[Any]:
            with self.log.guard(file.path):
                for record in read(stream):
                    yield record
                    if limits.PARSED_BYTES < stream.tell() < file.size:
                        self.log.gap(_CUT, file.path)
                        return

        with file.open() as stream:
            yield "", self._rows(within_bounds(stream), file.path)

    def _json(self, file: PublicFile, start: str) -> Iterator[Part]:
        if file.suffix in ("jsonl", "ndjson") or re.match(r"\s*\{.*\}\s*\n\s*\{", start):
            yield from self._stream(file, json_lines)
        elif file.size > limits.TABLE_BYTES:
            self.log.gap("Too large to parse", file.path)
        else:
            for path, found in collections_in(json.loads(file.read(file.size))):
                yield path.lstrip("."), self._rows(found, file.path)

    def _rows(self, found: Iterable[Any], label: str) -> pl.LazyFrame:
        found = iter(found)
        frame = frame_of(map(flattened, islice(found, limits.PARSED_ROWS)))
        if any(True for _ in found):
            self.log.gap(_CUT, label)
        return frame.lazy()

    def _text(self, file: PublicFile, start: str) -> Iterator[Part]:
        lines = [line for line in start.splitlines()[:50] if line.strip()]
        if separator := _separator(lines, is_table=file.suffix in ("csv", "tsv")):
            is_wide = webencodings.decode(file.read(4), "utf-8")[1].name != "utf-8"
            source = self._whole_text(file).encode() if is_wide else self.unpacker.on_disk(file)
            yield "", _delimited(source, separator, _has_header([line.split(separator) for line in lines]))
        else:
            # A log or a note: the words of each line are its cells.
            words = (re.findall(r"""[^\s,;:=|"'()\[\]{}<>]+""", line) for line in self._whole_text(file).splitlines())
            rows = ({f"word {n}": word for n, word in enumerate(line[:_WORDS_OF_A_LINE], 1)} for line in words if line)
            yield "", self._rows(rows, file.path)

    def _whole_text(self, file: PublicFile) -> str:
        if file.size > limits.PARSED_BYTES:
            self.log.gap(_CUT, file.path)
        return as_text(file.read(limits.PARSED_BYTES)) or ""


def _delimited(source: Path | bytes, separator: str, has_header: bool) -> pl.LazyFrame:
    def scanned(quote: str | None) -> pl.LazyFrame:
        return pl.scan_csv(
            source,
            separator=separator,
            has_header=has_header,
            quote_char=quote,
            infer_schema=False,
            encoding="utf8-lossy",
            truncate_ragged_lines=True,
            glob=False,
        )

    try:
        scanned('"').head(limits.PARSED_ROWS).collect()
    except pl.exceptions.ComputeError:
        return scanned(None)
    return scanned('"')


def _separator(lines: list[str], *, is_table: bool) -> str | None:
    bare = [re.sub(r'"[^"]*"', "", line) for line in lines]
    best = max("\t;,|", key=bare[0].count)
    is_regular = best in bare[0] and len({line.count(best) for line in bare[:-1]}) == 1
    # Fields such as `name=value` are better taken as words.
    return best if is_table or (is_regular and not re.search("[=:] ?[^0-9 ]|=", bare[0])) else None


def _has_header(rows: list[list[str]]) -> bool:
    """A first row is data if its words recur below, or if it has numbers just where the rows below have them."""
    first, rest = rows[0], rows[1:]
    numeric = [[bool(re.fullmatch(NUMBER, cell.strip('" '))) for cell in row] for row in rows[:2]]
    if any(numeric[0]):
        return numeric[0] != numeric[-1] or first == [str(n) for n in range(max(len(first), 3))]
    return not any(cell and sum(row[n : n + 1] == [cell] for row in rest) > 1 for n, cell in enumerate(first))


def _all_text(table: pl.LazyFrame) -> pl.LazyFrame:
    """Structures are spread over columns and lists are joined. Columns of bytes hold no rows' facts."""

    def leaves(cell: pl.Expr, name: str, kind: Any) -> Iterator[pl.Expr]:
        if isinstance(kind, pl.Struct):
            for field in kind.fields:
                yield from leaves(cell.struct.field(field.name), f"{name}.{field.name}", field.dtype)
        elif isinstance(kind, pl.List | pl.Array) and not kind.inner.is_nested() and kind.inner != pl.Binary:
            yield cell.cast(pl.List(pl.String)).list.join(" ").alias(name)
        elif not kind.is_nested() and kind != pl.Binary:
            yield (cell.to_physical() if kind == pl.Duration else cell).cast(pl.String).alias(name)

    schema = table.collect_schema().items()
    return table.select(leaf for n, (name, kind) in enumerate(schema) for leaf in leaves(pl.nth(n), name, kind))


def flattened(record: Any) -> Row:
    """Each leaf under its dotted path. The leaves of a list's items are joined by spaces."""
    leaves: dict[str, list[str]] = defaultdict(list)

    def visit(value: Any, path: str, depth: int) -> None:
        if isinstance(value, np.ndarray):
            value = value.ravel()[:_ITEMS].tolist()
        if depth > _DEPTH or value is None:
            return
        if isinstance(value, dict):
            for name, inner in islice(value.items(), limits.TABLE_COLUMNS):
                visit(inner, f"{path}.{name}" if path else str(name), depth + 1)
        elif isinstance(value, list | tuple):
            for inner in value[:_ITEMS]:
                visit(inner, path, depth + 1)
        else:
            leaves[_text(path) or "value"].append(_text(value))

    visit(record, "", 0)
    return {path: " ".join(parts) for path, parts in leaves.items()}


def _text(value: Any) -> str:
    """Blank for bytes that are not text, such as an image."""
    if not isinstance(value, bytes):
        return str(value).encode(errors="replace").decode()
    text = value[:_ITEMS].decode(errors="replace")
    return "" if "\ufffd" in text or "\0" in text else text


def frame_of(rows: Iterable[Row]) -> pl.DataFrame:
    rows = list(rows)
    names = islice(dict.fromkeys(name for row in rows for name in row), limits.TABLE_COLUMNS + 1)
    return pl.DataFrame([pl.Series(name, [row.get(name) for row in rows], pl.String) for name in names])


def collections_in(document: Any, path: str = "") -> Iterator[tuple[str, list[Any]]]:
    """The lists of records that a JSON document holds, each with its path. A map's keys become a field."""
    if isinstance(document, list):
        yield path, [dict(enumerate(item)) if isinstance(item, list) else item for item in document]
    elif isinstance(document, dict) and document:
        values = list(document.values())
        if all(isinstance(value, list) for value in values) and len({len(value) for value in values}) == 1:
            yield path, [dict(zip(document, cells, strict=True)) for cells in zip(*values, strict=True)]
        yield path, [{"key": key, "value": value} for key, value in document.items()]
        if len(document) <= limits.TABLES_OF_A_PATTERN and path.count(".") < _DEPTH:
            for name, value in document.items():
                yield from collections_in(value, f"{path}.{_text(name)}")


def json_lines(stream: IO[bytes]) -> Iterator[Any]:
    while line := stream.readline(limits.PARSED_BYTES):
        if line.strip():
            yield json.loads(line)


def tf_examples(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    """Each record is its length, a checksum, a `tf.train.Example` and another checksum."""
    while header := stream.read(12):
        payload = _exactly(stream, int.from_bytes(header[:8], "little") + 4)[:-4]
        entries = (dict(_fields(entry)) for _, features in _fields(payload) for _, entry in _fields(features))
        yield {entry[1].decode(): _feature(entry.get(2, b"")) for entry in entries}


def _feature(message: bytes) -> list[Any]:
    """A list of bytes (field 1), of floats (2) or of whole numbers (3). Numbers may be packed."""
    values: list[Any] = []
    for kind, items in _fields(message):
        for _, item in _fields(items):
            if kind == 1 or isinstance(item, int):
                values.append(item)
            elif kind == 2:
                values += map(str, np.frombuffer(item, "<f4")[:_ITEMS])
            else:
                values += islice(_varints(item), _ITEMS)
    return values


def _fields(message: bytes) -> Iterator[tuple[int, Any]]:
    place = 0
    while place < len(message):
        tag, place = _varint(message, place)
        number, place = _varint(message, place) if tag & 7 in (0, 2) else ({1: 8, 5: 4}[tag & 7], place)
        if tag & 7 == 0:
            yield tag >> 3, number
        else:
            yield tag >> 3, message[place : place + abs(number)]
            place += abs(number)


def _varints(packed: bytes) -> Iterator[int]:
    place = 0
    while place < len(packed):
        number, place = _varint(packed, place)
        yield number


def _varint(message: bytes, place: int) -> tuple[int, int]:
    number = 0
    for length, byte in enumerate(message[place : place + 10], 1):
        number |= (byte & 127) << 7 * (length - 1)
        if byte < 128:
            return number - (number >> 63 << 64), place + length
    raise ValueError("a number does not end")


def bson_documents(stream: IO[bytes]) -> Iterator[dict[str, Any]]:
    """The numbers and texts at the top of each document."""
    while start := stream.read(4):
        document = start + _exactly(stream, int.from_bytes(start, "little") - 4)
        yield {name: _bson_value(element) for name, element in bson.elements(document).items()}


def _bson_value(element: bytes) -> Any:
    if layout := {0x01: "<d", 0x08: "?", 0x10: "<i", 0x12: "<q"}.get(element[0]):
        return struct.unpack(layout, bson.value_of(element))[0]
    return bson.value_of(element)[4:-1] if element[0] == 0x02 else None


def _exactly(stream: IO[bytes], size: int) -> bytes:
    if not 0 <= size <= limits.PARSED_BYTES or len(content := stream.read(size)) < size:
        raise ValueError("a record is cut off")
    return content


_STREAMS: dict[str, Callable[[IO[bytes]], Iterator[Any]]] = {
    "tfrec": tf_examples,
    "tfrecord": tf_examples,
    "tfrecords": tf_examples,
    "bson": bson_documents,
}
