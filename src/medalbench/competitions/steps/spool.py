"""Tables too large for memory: read in parts, and reordered on disk."""

import io
import mmap
from collections.abc import Iterator
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.output import Output
from medalbench.competitions.steps.tables import Table, csv_text

_PART_ROWS = 100_000


def read_in_parts(source: RawPath, **options: Any) -> Iterator[Table]:
    """Read CSV as `read_table` does. Give a `dtype` for every column whose type could differ between parts."""
    import pandas as pd

    with source.open() as file:
        yield from pd.read_csv(file, chunksize=_PART_ROWS, float_precision="round_trip", **options)


class Spool:
    """Rows kept in the scratch space as CSV, to be written in any order. Memory holds only their lengths."""

    def __init__(self, ctx: Context) -> None:
        self._path = ctx.scratch_folder() / "rows.csv"
        self._header = b""
        self._lengths: list[NDArray[np.intp]] = []

    def append(self, part: Table) -> None:
        self._header = csv_text(part.head(0)).encode()
        rows = csv_text(part, header=False).encode()
        with self._path.open("ab") as file:
            file.write(rows)
        self._lengths.append(np.diff(_row_ends(rows), prepend=0))

    def row_numbers(self) -> NDArray[np.intp]:
        return np.arange(sum(map(len, self._lengths)))

    def write(self, output: Output, name: str, rows: NDArray[np.intp]) -> None:
        if output.kept:
            with output.open(name) as file:
                self._copy(rows, file)

    def read(self, rows: NDArray[np.intp]) -> Table:
        """These rows, with every cell as the text that was spooled."""
        import pandas as pd

        content = io.BytesIO()
        self._copy(rows, content)
        content.seek(0)
        # Older Pythons do not quote a cell for a lone carriage return, which must then not end the row.
        return pd.read_csv(content, dtype=str, na_filter=False, lineterminator="\n")

    def _copy(self, rows: NDArray[np.intp], target: IO[bytes]) -> None:
        bounds = np.concatenate([[0], *self._lengths])
        bounds.cumsum(out=bounds)
        target.write(self._header)
        with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as spooled:
            for first in range(0, len(rows), _PART_ROWS):
                part = rows[first : first + _PART_ROWS]
                spans = zip(bounds[part].tolist(), bounds[part + 1].tolist(), strict=True)
                target.write(b"".join([spooled[start:end] for start, end in spans]))


def _row_ends(rows: bytes) -> NDArray[np.intp]:
    """A line feed ends a row where an even number of quotes precedes it."""
    content = np.frombuffer(rows, np.uint8)
    feeds, quotes = np.flatnonzero(content == ord("\n")), np.flatnonzero(content == ord('"'))
    return np.asarray(feeds[np.searchsorted(quotes, feeds) % 2 == 0] + 1)
