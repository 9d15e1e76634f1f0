"""What the reader may put right in a file's form. It never alters what a cell says."""

from collections.abc import Iterable
from enum import StrEnum


class Repair(StrEnum):
    GZIP = "unpacked gzip"
    ZIP = "unpacked zip"
    BYTE_ORDER_MARK = "skipped a byte-order mark"
    UTF_16 = "decoded UTF-16"
    CRLF = "read CRLF line ends"
    CR = "read CR line ends"
    SEPARATOR_LINE = "followed a sep= line"
    SEMICOLONS = "split at semicolons"
    TABS = "split at tabs"
    PIPES = "split at vertical bars"
    TITLE = "skipped lines above the header"
    HEADER_SPELLING = "matched column names despite letter case or spaces"
    INDEX_COLUMN = "ignored an index column"
    TRAILING_SEPARATORS = "ignored trailing separators"
    EMPTY_ROWS = "skipped empty rows"
    QUOTED_NUMBERS = "read quoted numbers"
    SPACED_NUMBERS = "ignored spaces around numbers"
    DECIMAL_COMMAS = "read decimal commas"
    KEYS_AS_DECIMALS = "read keys written as decimals as whole numbers"


# pandas, and so the reference, takes these in its stride.
_READ_BY_THE_REFERENCE = frozenset(
    {
        Repair.BYTE_ORDER_MARK,
        Repair.CRLF,
        Repair.CR,
        Repair.INDEX_COLUMN,
        Repair.QUOTED_NUMBERS,
        Repair.SPACED_NUMBERS,
        Repair.KEYS_AS_DECIMALS,
    }
)


def beyond_the_reference(repairs: Iterable[str]) -> bool:
    """Whether a file needed a repair that the reference would probably not have made."""
    return any(repair not in _READ_BY_THE_REFERENCE for repair in repairs)
