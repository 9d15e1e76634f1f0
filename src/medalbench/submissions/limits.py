"""Bounds on the work that a submission can ask for, each far above any honest one. See docs/submissions.md."""

MIB = 2**20

MAX_FILE_SIZE = 2048 * MIB
MAX_COLUMNS = 10_000
MAX_NUMBER_LENGTH = 1_000
MAX_TEXT_LENGTH = 100_000

# The largest image has 2 billion pixels, and a speckled mask of it some millions of runs.
MAX_RUN_DIGITS = 11
MAX_RUNS_LENGTH = 128 * MIB
MAX_BOXES_PER_CELL = 50_000
MAX_BOXES_LENGTH = 16 * MIB

# An archive may unpack to this size whatever its own, and beyond that only by this factor.
FREELY_UNPACKED_SIZE = 128 * MIB
MAX_UNPACKING_FACTOR = 100

# The header must end within these many lines and bytes.
MAX_HEADER_LINE = 50
MAX_HEADER_OFFSET = MIB


def max_file_size(rows: int) -> int:
    """The largest file for a test set of this many rows."""
    return min(MAX_FILE_SIZE, 256 * MIB + rows * 64 * 1024)


def max_rows(rows: int, columns: int) -> int:
    """The most rows that are read, empty ones included. A spreadsheet may save a million of those."""
    return rows + min(1_100_000, 8_000_000 // columns)


def max_boxes(rows: int) -> int:
    """The most boxes or points in a whole submission."""
    return 200_000 + rows * 2_000
