"""A seeded sample of a competition's training rows, for episodes that take seconds."""

import io
import random
import re
import zipfile
from functools import lru_cache
from pathlib import Path

import polars as pl

from medalbench.core.errors import UsageError
from medalbench.data.layout import Prepared

# One competition calls its training rows `labels.csv`.
_TRAINING_TABLE = re.compile(r"((\w+_)?train|labels)\.(csv|tsv)(\.zip)?")
_MEDIA = re.compile(r"Image|Audio|Video|Object|Signal")


def training_table(prepared: Prepared) -> Path:
    """The one table that holds the training rows. Raises UsageError for a competition without one."""
    tables = [path for path in prepared.public.iterdir() if _TRAINING_TABLE.fullmatch(path.name)]
    is_media = _MEDIA.search(prepared.competition.facts.category or "") or (prepared.public / "train_images").exists()
    if len(tables) != 1 or is_media:
        raise UsageError(
            f"--train-rows samples tabular or text data in a CSV file; {prepared.competition.id} is not of that kind.",
            "Leave the option out, or choose tabular or text competitions.",
        )
    return tables[0]


def sample_rows(table: Path, rows: int, seed: int) -> bytes:
    """The table with `rows` of its rows, in their order and with their cells unchanged."""
    return _sample(table, table.stat().st_mtime_ns, rows, seed)


# A trainer repeats one seed for a whole group of episodes.
@lru_cache(maxsize=4)
def _sample(table: Path, changed_at: int, rows: int, seed: int) -> bytes:
    if table.suffix != ".zip":
        return _sample_of(table, table.name, rows, seed)
    packed = io.BytesIO()
    with zipfile.ZipFile(table) as source, zipfile.ZipFile(packed, "w") as target:
        member = source.infolist()[0]
        target.writestr(member, _sample_of(source.read(member), table.stem, rows, seed))
    return packed.getvalue()


def _sample_of(source: Path | bytes, name: str, rows: int, seed: int) -> bytes:
    separator = "\t" if name.endswith(".tsv") else ","
    # The header is read as a row, so that an empty or repeated name stays as it is.
    whole = pl.scan_csv(source, separator=separator, has_header=False, infer_schema=False, glob=False)
    count = whole.select(pl.len()).collect().item() - 1
    chosen = [0, *random.Random(seed).sample(range(1, count + 1), min(rows, count))]
    kept = whole.with_row_index().filter(pl.col("index").is_in(chosen)).drop("index").collect(engine="streaming")
    return kept.write_csv(separator=separator, include_header=False).encode()
