"""A quick pass over a file's quotes and line ends, before a parser spends memory on it."""

from typing import Literal

import numpy as np
from numpy.typing import NDArray

from medalbench.submissions import limits
from medalbench.submissions.header import Header
from medalbench.submissions.source import Source, blocks, first_lines

# irregular: polars would read other cells than pandas, or would take a column for each of countless separators.
# plain: no cell has a quote or white space, or is long, so numbers can be parsed as they are read.
Form = Literal["irregular", "regular", "plain"]

_QUOTE = ord('"')


def form_of(source: Source, header: Header, bounds: limits.Bounds, *, look_for_plain: bool = False) -> Form:
    """How the rows can be read.

    Raises InvalidSubmissionError for too many rows, and for too long a one, which is measured in whole blocks.
    """
    if len(header.line_end) not in (1, 2):
        return "irregular"
    line_end, max_rows = header.line_end[-1].encode(), bounds.max_rows(header.width)
    quoting = _Quoting(header.separator)
    rows = row_size = separators = 0
    is_plain = look_for_plain and header.line_end == "\n"
    for block in blocks(source, _start_of_rows(source, header.line, line_end)):
        row_ends = quoting.count_unquoted(block, ord(line_end))
        rows += row_ends
        row_size = 0 if row_ends else row_size + len(block)
        separators = 0 if row_ends else separators + block.count(header.separator.encode())
        if not quoting.is_regular or separators > limits.MAX_SEPARATORS:
            return "irregular"
        if rows > max_rows:
            raise limits.too_many_rows(max_rows)
        if row_size > bounds.max_row_size:
            raise limits.row_too_long(bounds.max_row_size)
        is_plain = is_plain and _is_plain(block, header.separator, row_ends)
    return "irregular" if quoting.is_open else "plain" if is_plain else "regular"


def _is_plain(block: bytes, separator: str, line_ends: int) -> bool:
    codes = np.frombuffer(block, np.uint8)
    # White space and the quote are the lowest codes, and of those only line ends may occur.
    low = codes <= _QUOTE
    if np.count_nonzero(low) != line_ends:
        return False
    return _in_every_window(low) or _in_every_window(low | (codes == ord(separator)))


def _in_every_window(cell_ends: NDArray[np.bool_]) -> bool:
    """Whether a cell ends in each 256 bytes, so that none is as long as 1,000."""
    words = np.packbits(cell_ends[: len(cell_ends) // 256 * 256]).view(np.uint64)
    return bool(words.all() or (words[::4] | words[1::4] | words[2::4] | words[3::4]).all())


def count_lines(source: Source) -> int:
    """About how many lines there are, whichever way they end: LF, CR LF, CR CR LF or CR."""
    lines = 0
    for block in blocks(source):
        codes = np.frombuffer(block, np.uint8)
        feeds, returns = codes == ord("\n"), codes == ord("\r")
        lines += int(np.count_nonzero(feeds) + np.count_nonzero(returns[:-2] & ~feeds[1:-1] & ~feeds[2:]))
    return lines


class _Quoting:
    """Follows the quotes from block to block. They are regular if each opens a cell, closes one, or is doubled."""

    def __init__(self, separator: str) -> None:
        self.is_regular = True
        self.is_open = False
        self._previous = b"\n"
        self._is_border = np.isin(np.arange(256), list(f'{separator}"\r\n'.encode()))

    def count_unquoted(self, block: bytes, code: int) -> int:
        """Take in the next block, and say how often a byte stands in it outside quotes."""
        previous, self._previous = self._previous, block[-1:]
        if b'"' not in block and previous != b'"':
            return 0 if self.is_open else int(np.count_nonzero(np.frombuffer(block, np.uint8) == code))
        # A quote's neighbour may lie in another block, so the previous block's last byte is looked at again.
        codes = np.frombuffer(previous + block, np.uint8)
        starts_open = int(self.is_open != (previous == b'"'))
        quotes = np.flatnonzero(codes == _QUOTE)
        self._check_neighbours(codes, opening=quotes[starts_open::2], closing=quotes[1 - starts_open :: 2])
        self.is_open = len(quotes) % 2 != starts_open
        places = np.flatnonzero(codes[1:] == code) + 1
        return int(np.count_nonzero(np.searchsorted(quotes, places) % 2 == starts_open))

    def _check_neighbours(self, codes: NDArray[np.uint8], opening: NDArray[np.intp], closing: NDArray[np.intp]) -> None:
        outer = np.concatenate([opening[opening > 0] - 1, closing[closing < len(codes) - 1] + 1])
        self.is_regular &= bool(self._is_border[codes[outer]].all())


def _start_of_rows(source: Source, header_line: int, line_end: bytes) -> int:
    start = first_lines(source)
    return sum(len(line) + 1 for line in start.split(line_end, header_line)[:header_line])
