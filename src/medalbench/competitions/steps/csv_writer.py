"""Writing CSV as pandas spells it, which the published checksums depend on, and alike on every Python."""

import io
from typing import IO, Any

import numpy as np
import polars as pl

_ROWS_AT_ONCE = 50_000


def write_csv(table: Any, file: IO[bytes], *, header: bool = True, **options: Any) -> None:
    """Write what `table.to_csv(index=False, **options)` gives. polars writes plain tables, several times as fast."""
    if options or not _is_plain(table):
        table.to_csv(_Rows(file), **{"index": False, "header": header, "lineterminator": "\r\n", **options})
        return
    table.head(0).to_csv(_Rows(file), index=False, header=header, lineterminator="\r\n")
    for start in range(0, len(table), _ROWS_AT_ONCE):
        part = table.iloc[start : start + _ROWS_AT_ONCE]
        cells = pl.DataFrame({str(number): _cells(column) for number, (_, column) in enumerate(part.items())})
        file.write(cells.write_csv(include_header=False).encode())


def csv_bytes(table: Any, **options: Any) -> bytes:
    file = io.BytesIO()
    write_csv(table, file, **options)
    return file.getvalue()


class _Rows(io.TextIOBase):
    """Takes rows that end in CR LF, and writes them with LF.

    Older releases of Python quote a cell for a carriage return only if rows end in one. Left unquoted, it would
    cut the row in two for whoever reads the table.
    """

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file

    def write(self, row: str) -> int:
        return self._file.write(f"{row[:-2]}\n".encode())


def _is_plain(table: Any) -> bool:
    """Whether it holds just integers, doubles and text. With one column, a blank would be quoted."""
    from pandas.api.types import infer_dtype

    return table.shape[1] > 1 and all(
        column.dtype in (np.int64, np.float64) or infer_dtype(column) == "string" for _, column in table.items()
    )


def _cells(column: Any) -> pl.Series:
    """A column that polars writes as pandas would: blanks as nulls, and doubles in Python's spelling."""
    if column.dtype == np.int64:
        return pl.Series(column.to_numpy())
    if column.dtype != np.float64:
        return pl.Series(column.to_numpy(object, na_value="").tolist(), dtype=pl.String).replace("", None)
    values = column.to_numpy()
    text = pl.Series(values, nan_to_null=True).cast(pl.String)
    # Both give the shortest digits that read back alike. They differ in when and how they write an exponent.
    sizes = np.abs(values)
    unusual = np.flatnonzero((sizes >= 1e15) | ((sizes < 1e-4) & (sizes > 0)))
    return text.scatter(unusual, list(map(repr, values[unusual].tolist()))) if len(unusual) else text
