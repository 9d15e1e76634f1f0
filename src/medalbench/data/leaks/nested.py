"""Records of any nesting as flat rows of text: from JSON, TFRecord and BSON files."""

import json
import struct
from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO, Any

import numpy as np
import polars as pl

from medalbench.competitions.steps import bson
from medalbench.data.leaks import limits

Row = dict[str, str]
# Of a list inside a record.
_ITEMS = 1_000
_DEPTH = 8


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
