"""Keys, and pairing a submission's rows with the answers' by them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.core.errors import InvalidSubmissionError
from medalbench.core.text import counted, excerpt
from medalbench.submissions import limits
from medalbench.submissions.cells import Cells, parse_whole_numbers
from medalbench.submissions.reader import Table
from medalbench.submissions.repairs import Repair

# exact: each key once. by-occurrence: each key as often as in the answers, its rows paired in order.
# superset: each key of the answers once; rows with other keys are dropped.
Rows = Literal["exact", "by-occurrence", "superset"]

_ROW, _OCCURRENCE = "\0row", "\0occurrence"


@dataclass(frozen=True)
class TextKey:
    """Compared as written, so `007` is not `7`."""

    name: str
    plain_type = None

    def parse(self, cells: Cells) -> pl.Series:
        return cells.text.fill_null("") if cells.text.has_nulls() else cells.text


@dataclass(frozen=True)
class NumberKey:
    """Compared as a whole number, so `12`, `012` and `12.0` are the same."""

    name: str
    plain_type = pl.Int64

    def parse(self, cells: Cells) -> pl.Series:
        values = parse_whole_numbers(cells, repair=Repair.KEYS_AS_DECIMALS)
        cells.refuse(values.is_null(), "is blank", "Every row needs its key.")
        return values


Key = TextKey | NumberKey


def align(table: Table, key: Sequence[Key], wanted: pl.DataFrame, rows: Rows) -> NDArray[np.integer] | None:
    """For each row of the answers, the submission's row with its key; None if the order is the same already."""
    if table.cells.is_empty():
        raise InvalidSubmissionError("The file has a header and no rows.", "Write one row for each test example.")
    given = pl.DataFrame([part.parse(Cells(table.cells[part.name], table=table)) for part in key])
    if given.equals(wanted):
        return None
    for column in given.select(pl.col(pl.String)):
        Cells(column, table=table).refuse_longer_than(limits.MAX_TEXT_LENGTH)
    if rows == "by-occurrence":
        occurrence = pl.int_range(pl.len()).over(wanted.columns).alias(_OCCURRENCE)
        given, wanted = given.with_columns(occurrence), wanted.with_columns(occurrence)
    if (rows == "superset" or given.height == wanted.height) and (paired := pair_rows(given, wanted)) is not None:
        return paired
    given = given.with_row_index(_ROW)
    raise _mismatch_of_superset(given, wanted) if rows == "superset" else _mismatch(table, given, wanted)


def _mismatch(table: Table, given: pl.DataFrame, wanted: pl.DataFrame) -> InvalidSubmissionError:
    names = [name for name in wanted.columns if name != _OCCURRENCE]
    unknown = given.join(wanted, on=names, how="anti", maintain_order="left")
    known = given.join(wanted, on=names, how="semi", maintain_order="left")
    if _OCCURRENCE in wanted.columns:
        repeated = known.join(wanted, on=wanted.columns, how="anti", maintain_order="left")
    else:
        repeated = known.filter(~pl.struct(names).is_first_distinct())
    missing = wanted.join(given, on=wanted.columns, how="anti")

    problems = []
    for found, what in ((unknown, "an unknown key"), (repeated, "a repeated key")):
        if found.height:
            example = f"{_shown(found, names)} on line {table.line_of(found[_ROW][0])}"
            problems.append(f"{counted(found.height, 'row')} with {what}, such as {example}")
    if missing.height:
        # The smallest and not the first, because the answers' order is not public.
        problems.append(
            f"{counted(missing.height, 'missing row')}, such as {_shown(missing.bottom_k(1, by=names), names)}"
        )
    times = "as often as in the sample submission" if _OCCURRENCE in wanted.columns else "once"
    return InvalidSubmissionError(
        f"Column {' and '.join(map(repr, names))}: {'; '.join(problems)}.",
        f"Write {counted(wanted.height, 'row')}, with each test key {times}.{_hint(unknown, missing, names)}",
    )


def _mismatch_of_superset(given: pl.DataFrame, wanted: pl.DataFrame) -> InvalidSubmissionError:
    """Names no row and no count, since which keys are scored is secret."""
    lacking = wanted.join(given, on=wanted.columns, how="anti").height
    return InvalidSubmissionError(
        f"Column {' and '.join(map(repr, wanted.columns))}: a required key is {'missing' if lacking else 'repeated'}.",
        "Write each key of the sample submission once.",
    )


def _shown(keys: pl.DataFrame, names: list[str]) -> str:
    return ", ".join(excerpt(part) if isinstance(part, str) else str(part) for part in keys.select(names).row(0))


def _hint(unknown: pl.DataFrame, missing: pl.DataFrame, names: list[str]) -> str:
    """The likely cause when keys were altered on their way through a program."""
    name = names[0]
    if unknown.is_empty() or missing.is_empty() or unknown[name].dtype != pl.String:
        return ""
    changes: dict[str, Callable[[pl.Series], pl.Series]] = {
        "spaces around them": lambda keys: keys.str.strip_chars(),
        "letter case": lambda keys: keys.str.to_lowercase(),
        "a file extension": lambda keys: keys.str.replace(r"\.[a-z]{2,5}$", ""),
        "having been read as numbers": lambda keys: keys.cast(pl.Float64, strict=False),
    }
    for cause, undo in changes.items():
        example = unknown[name].head(1)
        if not example.is_in(missing[name].implode())[0] and undo(example).is_in(undo(missing[name]).implode())[0]:
            return f" The keys seem to differ by {cause}: they are text, and must be copied exactly."
    return ""


def pair_rows(given: pl.DataFrame, wanted: pl.DataFrame) -> NDArray[np.integer] | None:
    """For each row of `wanted`, its row in `given`. None unless each has exactly one; `given` may have more."""
    if given.height != wanted.height:
        return _by_join(given, wanted)
    # Sorting both sides' hashes is several times quicker than a join, and right except where two hashes collide.
    rows = np.empty(wanted.height, np.uint32)
    rows[_order_of_hashes(wanted)] = _order_of_hashes(given)
    guessed = given.rechunk()[rows]
    wrong = np.flatnonzero(np.any([(guessed[name] != wanted[name]).to_numpy() for name in wanted.columns], axis=0))
    if len(wrong):
        if (repaired := _by_join(guessed[wrong], wanted.rechunk()[wrong])) is None:
            return None
        rows[wrong] = rows[wrong][repaired]
    return rows


def _order_of_hashes(keys: pl.DataFrame) -> NDArray[np.uint32]:
    """With the row's number in the low bits of its hash, a plain sort does the work of the far slower argsort."""
    row_bits = np.uint64(2 ** keys.height.bit_length() - 1)
    marked = keys.hash_rows().to_numpy() & ~row_bits
    marked |= np.arange(keys.height, dtype=np.uint32)
    marked.sort()
    marked &= row_bits
    return np.asarray(marked, np.uint32)


def _by_join(given: pl.DataFrame, wanted: pl.DataFrame) -> NDArray[np.integer] | None:
    paired = wanted.join(given.with_row_index(_ROW), on=wanted.columns, how="left", maintain_order="left")[_ROW]
    return paired.to_numpy() if len(paired) == wanted.height and not paired.has_nulls() else None
