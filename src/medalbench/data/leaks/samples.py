"""The public tables, each cut to a seeded sample that keeps the sampled test rows."""

import re
from collections import defaultdict
from dataclasses import dataclass, field

import polars as pl

from medalbench.data.leaks import limits
from medalbench.data.leaks.features import AnswerSample
from medalbench.data.leaks.findings import ScanLog
from medalbench.data.leaks.formats import TableReader
from medalbench.data.leaks.inventory import Inventory, PublicFile, pattern_of
from medalbench.data.leaks.values import spelled

_PLACE = "\0place"
_MEDIA = re.compile(r"\.(png|jpe?g|tiff?|bmp|gif|webp|dcm|dicom|wav|flac|ogg|mp3|mp4)$", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Table:
    file: str
    cells: pl.DataFrame
    # The rows in the file, and the place there of each row that was kept.
    height: int
    places: pl.Series
    _keys: dict[str, pl.Series] = field(default_factory=dict)

    def named(self, *names: str) -> str | None:
        """The first of these columns that the table has, in any case."""
        by_folded = {name.casefold(): name for name in self.cells.columns}
        exact = (name for name in names if name in self.cells.columns)
        return next(exact, None) or next((by_folded[n.casefold()] for n in names if n.casefold() in by_folded), None)

    def keys(self, column: str) -> pl.Series:
        if column not in self._keys:
            self._keys[column] = spelled(self.cells[column], key=True)
        return self._keys[column]


def read_tables(inventory: Inventory, hidden: AnswerSample, log: ScanLog) -> tuple[list[Table], set[str]]:
    """The tables, with the shards of one joined, and the paths of the files that were read."""
    by_pattern: dict[str, list[PublicFile]] = defaultdict(list)
    for file in inventory.files:
        by_pattern[pattern_of(file.path)].append(file)
    # Lone files near the top come first: a folder of thousands holds examples.
    patterns = sorted(
        by_pattern, key=lambda found: (bool(_MEDIA.search(found)), found.count("/"), len(by_pattern[found]))
    )
    reader, tables, read = TableReader(inventory.unpacker, log), list[Table](), set[str]()
    cells = 0
    for pattern in patterns[: limits.SNIFFED_PATTERNS]:
        if len(read) >= limits.TABLES or cells >= limits.CELLS_IN_ALL:
            log.gap("There are more tables than one scan reads, and those deepest in folders were left out")
            break
        files = limits.some_of(by_pattern[pattern], limits.TABLES_OF_A_PATTERN)
        shards: dict[tuple[str, ...], list[Table]] = defaultdict(list)
        for file in files:
            with log.guard(file.path):
                if (parts := reader.parts(file)) is None:
                    break
                read.add(file.path)
                for part, frame in parts:
                    table = _sampled(_name(file.path, part), frame, file.size, len(files), hidden, log)
                    shards[(part, *sorted(table.cells.columns))].append(table)
                    cells += table.cells.height * table.cells.width
        for (part, *_), alike in shards.items():
            tables += _joined(_name(pattern, part), alike)
    return [table for table in tables if table.cells.height > 1], read


def _name(path: str, part: str) -> str:
    return f"{path}:{part}" if part else path


def _joined(name: str, shards: list[Table]) -> list[Table]:
    if len(shards) == 1:
        return shards
    cells = pl.concat((shard.cells for shard in shards), how="diagonal")
    return [Table(name, cells, sum(shard.height for shard in shards), pl.int_range(cells.height, eager=True))]


def _sampled(name: str, frame: pl.LazyFrame, size: int, shards: int, hidden: AnswerSample, log: ScanLog) -> Table:
    """The shards of a table share its bounds."""
    columns = frame.collect_schema().names()
    if len(columns) > limits.TABLE_COLUMNS:
        log.gap(f"Only the first and last {limits.TABLE_COLUMNS // 2:,} columns were read", name)
        columns = columns[: limits.TABLE_COLUMNS // 2] + columns[-limits.TABLE_COLUMNS // 2 :]
        frame = frame.select(pl.selectors.by_name(columns))
    if not columns:
        return Table(name, pl.DataFrame(), 0, pl.Series([], dtype=pl.Int64))
    height = frame.select(pl.len()).collect().item()
    frame, passed = frame.with_row_index(_PLACE), height
    if size * shards > limits.STREAMED_BYTES:
        passed = height * limits.STREAMED_BYTES // (size * shards)
        frame = frame.head(passed)
        log.gap("Only the start was read", name)
    kept = min(limits.TABLE_CELLS // len(columns), height * limits.TABLE_BYTES // max(size, 1)) // shards
    if kept < passed:
        is_drawn = pl.col(_PLACE).hash(seed=0) % passed < kept
        frame = frame.filter(is_drawn | _is_test_row(columns, height, hidden))
        log.gap("Rows were sampled", name)
    cells = frame.collect(engine="streaming")
    return Table(name, cells.drop(_PLACE), height, cells[_PLACE].cast(pl.Int64))


def _is_test_row(columns: list[str], height: int, hidden: AnswerSample) -> pl.Expr:
    """Whether a row belongs to a sampled test row: by its key, or by its place."""
    by_place = pl.col(_PLACE).is_in(pl.Series(hidden.rows, dtype=pl.UInt32).implode()) & (height == hidden.total)
    by_folded = {name.casefold(): name for name in columns}

    def is_among(key: pl.Series) -> pl.Expr:
        wanted = spelled(key, key=True).implode()
        cells = pl.selectors.by_name(by_folded.get(key.name.casefold(), columns[0])).as_expr()
        return cells.map_batches(lambda batch: spelled(batch, key=True).is_in(wanted), pl.Boolean, is_elementwise=True)

    return by_place | pl.all_horizontal(map(is_among, hidden.keys))
