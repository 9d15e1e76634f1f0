"""The bounds on one scan. Whenever one is reached, the scan says so."""

from typing import TypeVar

import numpy as np
from numpy.typing import NDArray

Item = TypeVar("Item")
_MB = 1 << 20

TEST_ROWS = 20_000
TRAINING_ROWS = 40_000
ANSWER_COLUMNS = 32

FILES = 200_000
ARCHIVES = 200
ARCHIVE_DEPTH = 3
# Archives other than zip files can only be read from their start, into a temporary folder.
UNPACKED_FROM_ONE = 512 * _MB
UNPACKED_IN_ALL = 2048 * _MB

SNIFFED_PATTERNS = 2_000
TABLES = 300
CELLS_IN_ALL = 50_000_000
TABLES_OF_A_PATTERN = 24
TABLE_COLUMNS = 2_000
# What is kept of one table, and what is passed over to find it.
TABLE_CELLS = 10_000_000
TABLE_BYTES = 256 * _MB
STREAMED_BYTES = 2048 * _MB
# For formats that are parsed in Python.
PARSED_BYTES = 64 * _MB
PARSED_ROWS = 200_000

# Of each pattern of the examples' own files, on each side.
OPENED_FILES = 500
OPENED_BYTES = 256 * _MB
PATTERNS = 40
HASHED_BYTES = 1024 * _MB
COMPARED_IMAGES = 2_000
IMAGE_PIXELS = 50_000_000


def sample(count: int, most: int) -> NDArray[np.int64]:
    """At most `most` of `count` places, in order, and the same ones each time."""
    if count <= most:
        return np.arange(count)
    return np.sort(np.random.default_rng(0).choice(count, most, replace=False))


def some_of(items: list[Item], most: int) -> list[Item]:
    return [items[place] for place in sample(len(items), most)]
