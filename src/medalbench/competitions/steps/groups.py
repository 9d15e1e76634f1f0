"""Splits that keep groups of rows together."""

from collections.abc import Hashable, Mapping
from typing import TypeVar

import numpy as np

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table
from medalbench.core.errors import MedalbenchError

Group = TypeVar("Group", bound=Hashable)


def split_sorted_groups(ctx: Context, table: Table, column: str, test: float) -> tuple[Table, Table]:
    """Split the sorted, distinct values of a column. Each part lists its groups in the order that they were drawn."""
    rows = table.groupby(column).indices
    train_rows, test_rows = (np.concatenate([rows[group] for group in part]) for part in ctx.split(sorted(rows), test))
    return table.iloc[train_rows], table.iloc[test_rows]


def groups_that_fit(sizes: Mapping[Group, int], room: int) -> list[Group]:
    """Go through the groups in order, and hold out each one for which there is still room."""
    taken, left = [], room
    for group, size in sizes.items():
        if size <= left:
            taken.append(group)
            left -= size
    if not 0 < len(taken) < len(sizes):
        raise MedalbenchError(
            f"Cannot hold out {room:,} of {sum(sizes.values()):,} examples in whole groups.",
            "Check that the download is complete.",
        )
    return taken
