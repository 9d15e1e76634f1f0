"""Tables too large for memory: read in parts, and reordered on disk."""

import tempfile
from collections.abc import Iterator
from itertools import pairwise
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.csv_writer import csv_bytes
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.output import Output
from medalbench.competitions.steps.tables import Table

Rows = NDArray[np.integer]

_PART_ROWS = 50_000
_SECTION_BYTES = 64 * 2**20


def read_in_parts(source: RawPath, **options: Any) -> Iterator[Table]:
    """Read CSV as `read_table` does. Give a `dtype` for every column whose type could differ between parts."""
    import pandas as pd

    with source.open() as file:
        yield from pd.read_csv(file, chunksize=_PART_ROWS, float_precision="round_trip", **options)


class Spool:
    """Rows kept in the scratch space as CSV, to be written in any order. Memory holds only their lengths."""

    def __init__(self, ctx: Context) -> None:
        self._folder = ctx.scratch_folder()
        self._path = self._folder / "rows.csv"
        self._header = b""
        self._lengths: list[Rows] = []

    def append(self, part: Table) -> None:
        self._header = self._header or csv_bytes(part.head(0))
        rows = csv_bytes(part, header=False)
        with self._path.open("ab") as file:
            file.write(rows)
        self._lengths.append(np.diff(_row_ends(rows), prepend=0).astype(np.uint32))

    def row_numbers(self) -> Rows:
        return np.arange(sum(map(len, self._lengths)), dtype=np.int32)

    def write(self, output: Output, name: str, rows: Rows) -> None:
        """Write these rows, which must be distinct, in this order."""
        if output.kept:
            with output.open(name) as file:
                self._copy(rows, file)

    def parts(self, rows: Rows) -> Iterator[Table]:
        """These rows, a part at a time, with every cell as the text that was spooled."""
        import pandas as pd

        with tempfile.TemporaryFile(dir=self._folder) as file:
            self._copy(rows, file)
            file.seek(0)
            yield from pd.read_csv(file, dtype=str, na_filter=False, chunksize=_PART_ROWS)

    def read(self, rows: Rows) -> Table:
        import pandas as pd

        return pd.concat(self.parts(rows))

    def _copy(self, rows: Rows, target: IO[bytes]) -> None:
        """Deal the rows out to their sections of `target`, then put each section in order.

        Both files are read from start to end: seeking to each row would take days where the spool outgrows the cache.
        """
        lengths = np.concatenate(self._lengths)
        rows_in_a_section = max(1, int(_SECTION_BYTES / lengths.mean())) if len(lengths) else 1
        sections = [rows[first : first + rows_in_a_section] for first in range(0, len(rows), rows_in_a_section)]
        section_of = np.full(len(lengths), -1, np.int32)
        starts = [target.write(self._header)]
        for number, section in enumerate(sections):
            section_of[section] = number
            starts.append(starts[-1] + int(lengths[section].sum()))
        self._deal_out(section_of, starts.copy(), target)
        for section, (start, end) in zip(sections, pairwise(starts), strict=True):
            dealt, order = np.unique(section, return_inverse=True)
            target.seek(start)
            content = _pick(target.read(end - start), _bounds(lengths[dealt]), order)
            target.seek(start)
            target.write(content)

    def _deal_out(self, section_of: Rows, ends: list[int], target: IO[bytes]) -> None:
        first = 0
        with self._path.open("rb") as spooled:
            for lengths in self._lengths:
                bounds, sections = _bounds(lengths), section_of[first : first + len(lengths)]
                content = spooled.read(bounds[-1])
                order = np.argsort(sections, kind="stable")
                numbers, firsts = np.unique(sections[order], return_index=True)
                for number, group in zip(numbers.tolist(), np.split(order, firsts[1:]), strict=False):
                    if number >= 0:
                        target.seek(ends[number])
                        ends[number] += target.write(_pick(content, bounds, group))
                first += len(lengths)


def _bounds(lengths: Rows) -> Rows:
    return np.concatenate([[0], lengths.cumsum(dtype=np.int64)])


def _pick(content: bytes, bounds: Rows, rows: Rows) -> bytes:
    spans = zip(bounds[rows].tolist(), bounds[rows + 1].tolist(), strict=True)
    return b"".join([content[start:end] for start, end in spans])


def _row_ends(rows: bytes) -> Rows:
    """A line feed ends a row where an even number of quotes precedes it."""
    content = np.frombuffer(rows, np.uint8)
    feeds, quotes = np.flatnonzero(content == ord("\n")), np.flatnonzero(content == ord('"'))
    return np.asarray(feeds[np.searchsorted(quotes, feeds) % 2 == 0] + 1)
