"""Holding out test rows: at random, stratified, by group or by time."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.authoring.declaration import Declaration
from medalbench.authoring.tables.dates import as_moments
from medalbench.authoring.tables.sheet import Sheet
from medalbench.core.errors import UsageError

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

FEWEST_TEST_ROWS, FEWEST_TRAINING_ROWS = 4, 10
_MOST_DRAWS = 100
_NUMBER_STRATA = 10


def split_rows(
    sheet: Sheet, declaration: Declaration, random: np.random.RandomState, twins: pl.Series | None
) -> tuple[Rows, Rows]:
    """The training and the test rows, in an order that tells nothing of the table's.

    Rows with the same value in `twins` stay together in a random or stratified split.
    """
    targets = sheet.cells[declaration.target]
    order = random.permutation(len(targets))
    if declaration.split_kind == "time":
        times = _times(sheet, declaration.split_column)
        order = order[np.argsort(times[order], kind="stable")]
        draws = iter([_latest(times, declaration.test_share)])
    else:
        groups = _groups(sheet, declaration.split_column, twins)
        strata = _strata(targets, declaration)
        draws = (_draw(groups, strata, declaration.test_share, random) for _ in range(_MOST_DRAWS))
    problem = ""
    for held_out in draws:
        if not (problem := _unfit(targets, held_out)):
            return order[~held_out[order]], order[held_out[order]]
    raise UsageError(
        f"The split {declaration.split} of {len(targets):,} rows leaves {problem}.",
        "Add rows, or choose another test share or split.",
    )


def _unfit(targets: pl.Series, held_out: Mask) -> str:
    sides = {"test": (held_out, FEWEST_TEST_ROWS), "training": (~held_out, FEWEST_TRAINING_ROWS)}
    for side, (rows, fewest) in sides.items():
        if rows.sum() < fewest:
            return f"too few {side} rows ({rows.sum()}, where {fewest} are needed)"
    alike = [side for side, (rows, _) in sides.items() if targets.filter(rows).n_unique() < 2]
    return f"only one value of {targets.name!r} in the {alike[0]} rows" if alike else ""


def _times(sheet: Sheet, name: str) -> NDArray[np.float64]:
    column = sheet.cells[name]
    numbers = column.cast(float, strict=False).fill_nan(None)
    times = numbers if numbers.null_count() < len(column) / 2 else as_moments(column)
    sheet.refuse(name, times.is_null(), "is not a time", "A split by time needs a date or a number in every row.")
    return times.to_numpy()


def _latest(times: NDArray[np.float64], share: float) -> Mask:
    """Rows of one moment stay together, so the cut is the one that comes nearest to the share."""
    moments, counts = np.unique(times, return_counts=True)
    later = len(times) - np.cumsum(counts)
    return np.asarray(times > moments[np.abs(later[:-1] - share * len(times)).argmin() if len(moments) > 1 else 0])


def _groups(sheet: Sheet, name: str, twins: pl.Series | None) -> Rows:
    if name:
        sheet.refuse(name, sheet.cells[name].is_null(), "is blank", "A split by group needs a group in every row.")
        return _codes(sheet.cells[name])
    return np.arange(sheet.cells.height) if twins is None else _codes(twins)


def _strata(targets: pl.Series, declaration: Declaration) -> Rows:
    if declaration.split_kind != "stratified":
        return np.zeros(len(targets), np.intp)
    if declaration.scoring.predicts != "number":
        return _codes(targets)
    count = min(_NUMBER_STRATA, len(targets) // 10 + 1)
    ranks: Rows = targets.cast(float).rank("min").to_numpy().astype(np.intp) - 1
    return ranks * count // len(targets)


def _codes(column: pl.Series) -> Rows:
    return column.rank("dense").to_numpy().astype(np.intp) - 1


def _draw(groups: Rows, strata: Rows, share: float, random: np.random.RandomState) -> Mask:
    """Hold out about the share of each stratum, in whole groups. Each stratum keeps a group for training."""
    _, first_rows, sizes = np.unique(groups, return_index=True, return_counts=True)
    order = random.permutation(len(sizes))
    stratum_of = strata[first_rows][order]
    held_out = np.zeros(len(sizes), bool)
    for stratum in np.unique(stratum_of):
        members = order[stratum_of == stratum]
        reached = np.cumsum(sizes[members])
        if len(members) > 1:
            held_out[members[: np.abs(reached[:-1] - share * reached[-1]).argmin() + 1]] = True
    return held_out[groups]
