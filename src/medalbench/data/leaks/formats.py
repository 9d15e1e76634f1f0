"""Any file that holds rows, as tables of text."""

import json
import re
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import IO, Any

import numpy as np
import polars as pl
import webencodings

from medalbench.core.text import decode_lossy
from medalbench.data.leaks import limits, nested
from medalbench.data.leaks.archives import Unpacker
from medalbench.data.leaks.files import PublicFile
from medalbench.data.leaks.findings import Ledger
from medalbench.data.leaks.values import NUMBER

# A table, after the name of its part of the file: a sheet, or a path in a document.
Part = tuple[str, pl.LazyFrame]
_STREAMS: dict[str, Callable[[IO[bytes]], Iterator[Any]]] = {
    "tfrec": nested.tf_examples,
    "tfrecord": nested.tf_examples,
    "tfrecords": nested.tf_examples,
    "bson": nested.bson_documents,
}
_CUT = "Only the start was read"
_WORDS_OF_A_LINE = 16


def as_text(content: bytes) -> str | None:
    """None for a binary file."""
    text = decode_lossy(content)
    start = text[:4096]
    return None if "\0" in start or start.count("\ufffd") > len(start) / 5 else text


@dataclass
class TableReader:
    unpacker: Unpacker
    ledger: Ledger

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
            with self.ledger.guard(file.path):
                for record in read(stream):
                    yield record
                    if limits.PARSED_BYTES < stream.tell() < file.size:
                        self.ledger.gap(_CUT, file.path)
                        return

        with file.open() as stream:
            yield "", self._rows(within_bounds(stream), file.path)

    def _json(self, file: PublicFile, start: str) -> Iterator[Part]:
        if file.suffix in ("jsonl", "ndjson") or re.match(r"\s*\{.*\}\s*\n\s*\{", start):
            yield from self._stream(file, nested.json_lines)
        elif file.size > limits.TABLE_BYTES:
            self.ledger.gap("Too large to parse", file.path)
        else:
            for path, found in nested.collections_in(json.loads(file.read(file.size))):
                yield path.lstrip("."), self._rows(found, file.path)

    def _rows(self, found: Iterable[Any], label: str) -> pl.LazyFrame:
        found = iter(found)
        frame = nested.frame_of(map(nested.flattened, islice(found, limits.PARSED_ROWS)))
        if any(True for _ in found):
            self.ledger.gap(_CUT, label)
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
            self.ledger.gap(_CUT, file.path)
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
