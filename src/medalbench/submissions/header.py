"""Finding the header in a file's first lines, and with it the separator and the place of each column."""

import csv
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.text import counted, fold, listed
from medalbench.submissions import limits
from medalbench.submissions.repairs import Repair

SEPARATORS = {",": None, ";": Repair.SEMICOLONS, "\t": Repair.TABS, "|": Repair.PIPES}
_LINE = re.compile(r"([^\r\n]*)(\r+\n|\r|\n|\Z)")
_SEPARATOR_LINE = re.compile(r'"?sep=([,;\t|])"?[,;\t|\s]*', re.IGNORECASE)
_INDEX_NAMES = ("", "Unnamed: 0")


@dataclass(frozen=True)
class Header:
    line: int
    separator: str
    line_end: str
    width: int
    # The width less the nameless columns that trailing separators make.
    named_width: int
    places: Mapping[str, int]


def find_header(start: str, wanted: Mapping[str, Sequence[str]], repairs: set[Repair]) -> tuple[Header, str]:
    """The first line that names every wanted column by one of its spellings, and the text after it."""
    separators = list(SEPARATORS)
    closest: tuple[list[str], dict[str, int]] | None = None
    for number, line in _first_lines(start):
        if number == 1 and (declared := _SEPARATOR_LINE.fullmatch(line[1])):
            separators.insert(0, declared[1])
            repairs.add(Repair.SEPARATOR_LINE)
            continue
        for separator in separators:
            names = _split(line[1], separator)
            places = _find_columns(names, wanted)
            if len(places) == len(wanted):
                named_width = max(place for place, name in enumerate(names, 1) if name.strip())
                header = Header(number, separator, line[2], len(names), named_width, places)
                repairs.update(_repairs_of(header, names, wanted, Repair.SEPARATOR_LINE in repairs))
                return header, start[line.end() :]
            if any(names) and (closest is None or len(places) > len(closest[1])):
                closest = names, places
    raise _no_header(closest, list(wanted))


def _first_lines(start: str) -> Iterator[tuple[int, re.Match[str]]]:
    return zip(range(1, limits.MAX_HEADER_LINE + 1), _LINE.finditer(start), strict=False)


def _split(line: str, separator: str) -> list[str]:
    if line.count(separator) >= limits.MAX_COLUMNS and separator == max(SEPARATORS, key=line.count):
        raise limits.too_many_columns()
    try:
        return next(csv.reader([line], delimiter=separator), [])
    except csv.Error:
        return [line]


def _find_columns(names: list[str], wanted: Mapping[str, Sequence[str]]) -> dict[str, int]:
    exact: dict[str, list[int]] = {}
    folded: dict[str, list[int]] = {}
    for place, name in enumerate(names):
        exact.setdefault(name, []).append(place)
        if name not in wanted:
            folded.setdefault(fold(name), []).append(place)
    found = {}
    for column, spellings in wanted.items():
        matches = [exact.get(name) for name in spellings] + [folded.get(fold(name)) for name in spellings]
        if places := next(filter(None, matches), None):
            found[column] = places
    for column, places in found.items():
        if len(places) > 1 and len(found) == len(wanted):
            raise InvalidSubmissionError(
                f"Columns {places[0] + 1} and {places[1] + 1} of the header could both be {column!r}.", "Keep only one."
            )
    return {column: places[0] for column, places in found.items()}


def _repairs_of(header: Header, names: list[str], wanted: Mapping[str, Sequence[str]], declared: bool) -> list[Repair]:
    needed = {
        SEPARATORS[header.separator]: True,
        Repair.TITLE: header.line > 1 + declared,
        Repair.CRLF: header.line_end.endswith("\r\n"),
        Repair.CR: header.line_end == "\r",
        Repair.HEADER_SPELLING: any(names[place] not in wanted[column] for column, place in header.places.items()),
        Repair.INDEX_COLUMN: names[0] in _INDEX_NAMES,
        Repair.TRAILING_SEPARATORS: header.named_width < header.width,
    }
    return [repair for repair, applies in needed.items() if repair and applies]


def _no_header(closest: tuple[list[str], dict[str, int]] | None, wanted: list[str]) -> InvalidSubmissionError:
    next_step = f"The header must name {listed(wanted)}."
    if closest is None:
        return InvalidSubmissionError("The file is empty.", next_step)
    names, places = closest
    missing = [column for column in wanted if column not in places]
    return InvalidSubmissionError(
        f"The header lacks {counted(len(missing), 'column')}: {listed(missing)}. It has {listed(names)}.", next_step
    )
