"""Bounds on the work that a submission can ask for, each far above any honest one. See docs/submissions.md."""

from typing import NamedTuple

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.quantities import format_size

MIB = 2**20

MAX_FILE_SIZE = 2048 * MIB
MAX_COLUMNS = 10_000
MAX_NUMBER_LENGTH = 1_000
MAX_TEXT_LENGTH = 100_000
MAX_WORDS = 30_000_000
# In one row, those within quotes included.
MAX_SEPARATORS = MAX_COLUMNS + MAX_TEXT_LENGTH

# The largest image has 2 billion pixels, and a speckled mask of it some millions of runs.
MAX_RUN_DIGITS = 11
MAX_RUNS_LENGTH = 128 * MIB
MAX_BOXES_PER_CELL = 50_000
MAX_BOXES_LENGTH = 16 * MIB

# An archive may unpack to this size whatever its own, and beyond that only by this factor.
FREELY_UNPACKED_SIZE = 128 * MIB
MAX_UNPACKING_FACTOR = 100
MAX_ZIP_LISTING = MIB
# bgzip starts a part every 64 KiB.
MAX_GZIP_PARTS = 50_000

# The header must end within these many lines and bytes.
MAX_HEADER_LINE = 50
MAX_HEADER_OFFSET = MIB


class Bounds(NamedTuple):
    """The limits that depend on the competition."""

    test_rows: int
    longest_cell: int

    @property
    def max_file_size(self) -> int:
        return min(MAX_FILE_SIZE, 256 * MIB + self.test_rows * 64 * 1024)

    @property
    def max_row_size(self) -> int:
        return (8 + self.longest_cell // MIB) * MIB

    def max_rows(self, columns: int) -> int:
        """The most rows that are read, empty ones included. A spreadsheet may save a million of those."""
        return self.test_rows + min(1_100_000, 8_000_000 // columns)


def max_runs(rows: int) -> int:
    """The most runs in a whole submission."""
    return min(50_000_000, 16_000_000 + rows * 1_000)


def max_boxes(rows: int) -> int:
    """The most boxes or points in a whole submission."""
    return 200_000 + rows * 2_000


def too_many_columns() -> InvalidSubmissionError:
    return InvalidSubmissionError(
        f"The file has more columns than the limit of {MAX_COLUMNS:,}.", "Write only the required ones."
    )


def too_many_rows(limit: int) -> InvalidSubmissionError:
    return InvalidSubmissionError(
        f"The file has more rows than the limit of {limit:,}.", "Write one row for each test example."
    )


def row_too_long(limit: int) -> InvalidSubmissionError:
    return InvalidSubmissionError(
        f"A row is longer than the limit of {format_size(limit)}.",
        "Look for a huge cell, or for a quote that is never closed.",
    )
