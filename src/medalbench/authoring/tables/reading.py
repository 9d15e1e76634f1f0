"""From a file to a Sheet: CSV in its many dialects, xlsx and Parquet, packed or not."""

import bz2
import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable
from pathlib import Path

import polars as pl

from medalbench.authoring.tables.delimited import read_delimited
from medalbench.authoring.tables.sheet import Sheet, check_name, listed
from medalbench.authoring.tables.workbook import read_workbook
from medalbench.core.errors import UsageError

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
    return read_delimited(content, name, wanted, encoding)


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
