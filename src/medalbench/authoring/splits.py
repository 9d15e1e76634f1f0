"""Holding out test rows: at random, stratified, or by group, time or both."""

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.authoring.declaration import Declaration
from medalbench.core.errors import UsageError
from medalbench.data.tables.sheet import Sheet
from medalbench.data.tables.spelling import as_moments

Rows = NDArray[np.intp]
Mask = NDArray[np.bool_]

FEWEST_TEST_ROWS, FEWEST_TRAINING_ROWS = 4, 10
_MOST_DRAWS = 100
_NUMBER_STRATA = 10
_CUTS_TRIED = 50


def split_rows(
    sheet: Sheet, declaration: Declaration, random: np.random.RandomState, twins: pl.Series | None
) -> tuple[Rows, Rows]:
    """The training and the test rows, in an order that tells nothing of the table's.

    Rows with the same value in `twins` stay together in a random or stratified split. A split by both group and time
    leaves out the rows that would break either rule.
    """
    labels = labels_of(sheet.cells, declaration)
    targets = labels.to_series()
    order = random.permutation(len(targets))
    by, share = declaration.split_by, declaration.test_share
    if "time" in by:
        times = _times(sheet, by["time"])
        order = order[np.argsort(times[order], kind="stable")]
    if "time" in by and "group" in by:
        held_out, kept = _latest_groups(times, _groups(sheet, by["group"], None), share, random)
        order, draws = order[kept[order]], iter([held_out])
    elif "time" in by:
        draws = iter([_latest(times, share)])
    else:
        groups, strata = _groups(sheet, by.get("group", ""), twins), _strata(targets, declaration)
        draws = (_draw(groups, strata, share, random) for _ in range(_MOST_DRAWS))
    problem = ""
    for held_out in draws:
        if not (problem := _unfit(labels[order], held_out[order])):
            return order[~held_out[order]], order[held_out[order]]
    raise UsageError(
        f"The split {' with '.join(declaration.split)} of {len(targets):,} rows leaves {problem}.",
        "Add rows, or choose another test share or split.",
    )


def labels_of(table: pl.DataFrame, declaration: Declaration) -> pl.DataFrame:
    """The targets. Those that are one-hot become a single column of their names."""
    targets = table[list(declaration.target)]
    if not declaration.is_one_hot:
        return targets
    return pl.Series("class", declaration.target).gather(targets.cast(pl.Float64).to_numpy().argmax(axis=1)).to_frame()


def identical_rows(sheet: Sheet, declaration: Declaration) -> pl.Series | None:
    """A value that rows with the same features share, so that no test row is also a training row.

    A row that is common stands alone, as new data would have it too. The result is None where most rows repeat, as
    they do with a few categories; and for format 1, whose splits must stay.
    """
    others = (declaration.key, *declaration.target, *declaration.drop, *declaration.train_only)
    features = sheet.cells.drop(pl.selectors.by_name(others, require_all=False))
    rows = features.select(row=pl.concat_str(pl.all().fill_null(""), separator="\0"))
    if declaration.format_version == 1 or not len(rows) / 2 < rows.n_unique() < len(rows):
        return None
    is_rare = pl.len().over("row") <= 2 + len(rows) // 100
    numbered = rows.with_row_index("number")
    return numbered.select(pl.when(is_rare).then(pl.col("number").min().over("row")).otherwise("number")).to_series()


def _unfit(labels: pl.DataFrame, held_out: Mask) -> str:
    sides = {"test": (held_out, FEWEST_TEST_ROWS), "training": (~held_out, FEWEST_TRAINING_ROWS)}
    for side, (rows, fewest) in sides.items():
        if rows.sum() < fewest:
            return f"too few {side} rows ({rows.sum()}, where {fewest} are needed)"
    for column in labels.iter_columns():
        for side, (rows, _) in sides.items():
            if column.filter(rows).n_unique() < 2:
                return f"only one value of {column.name!r} in the {side} rows"
    return ""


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


def _latest_groups(
    times: NDArray[np.float64], groups: Rows, share: float, random: np.random.RandomState
) -> tuple[Mask, Mask]:
    """Which rows are held out, and which are kept at all: the late rows of some groups, the early rows of the others.

    Of all cuts in time and all numbers of test groups, this takes the one that keeps most rows at the wanted share.
    """
    sizes = np.bincount(groups)
    shuffled = random.permutation(len(sizes))

    def split_at(cut: float) -> tuple[float, float, Rows]:
        late = np.bincount(groups, times > cut)
        latest_first = shuffled[np.argsort(-(late / sizes)[shuffled], kind="stable")]
        early = (sizes - late)[latest_first]
        worth = np.minimum(np.cumsum(late[latest_first]) / share, (early.sum() - np.cumsum(early)) / (1 - share))
        return worth.max(), cut, latest_first[: worth.argmax() + 1]

    cuts = np.unique(np.quantile(times, np.linspace(0, 1, _CUTS_TRIED), method="lower"))
    _, cut, test_groups = max(map(split_at, cuts), key=lambda split: split[0])
    in_test_group, is_late = np.isin(groups, test_groups), times > cut
    return in_test_group & is_late, in_test_group == is_late


def _groups(sheet: Sheet, name: str, twins: pl.Series | None) -> Rows:
    if name:
        sheet.refuse(name, sheet.cells[name].is_null(), "is blank", "A split by group needs a group in every row.")
        return _codes(sheet.cells[name])
    return np.arange(sheet.cells.height) if twins is None else _codes(twins)


def _strata(targets: pl.Series, declaration: Declaration) -> Rows:
    if "stratified" not in declaration.split_by:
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
