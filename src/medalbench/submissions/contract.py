"""What a competition declares about its submissions, and the one procedure that holds a file to it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Protocol

import numpy as np
import polars as pl

from medalbench.submissions.cells import Cells
from medalbench.submissions.keys import Key, Rows, align
from medalbench.submissions.kinds import Kind
from medalbench.submissions.limits import Bounds
from medalbench.submissions.reader import read_table
from medalbench.submissions.repairs import Repair

# A superset may list everyone in the public data, however few are scored.
_SUPERSET_ROWS = 2_000_000


@dataclass(frozen=True)
class Answers:
    """Grading's only input. A metric is called as `metric(truth, predictions, **context)`."""

    keys: pl.DataFrame
    truth: Any
    context: Mapping[str, Any] = field(default_factory=dict)
    # The columns of a contract with `each_class`.
    classes: tuple[str, ...] = ()


class Check(Protocol):
    """A rule that spans cells. It sees no labels."""

    @property
    def rule(self) -> str:
        """The rule as a sentence for the agent."""

    def __call__(self, predictions: Any, cells: Mapping[str, Cells]) -> None: ...


@dataclass(frozen=True)
class Contract:
    key: Key | tuple[Key, ...]
    columns: Mapping[str, Kind] = field(default_factory=dict)
    # In place of `columns`: one column of this kind for each class, as the answers' header names them.
    each_class: Kind | None = None
    rows: Rows = "exact"
    checks: tuple[Check, ...] = ()
    # Columns that must be in the header, whatever they hold.
    unscored: tuple[str, ...] = ()
    # Another name that a column may have.
    aliases: Mapping[str, str] = field(default_factory=dict)
    # Called with the answers and the predictions. It makes validity depend on labels, so its messages name no row.
    check_against_answers: Callable[[Answers, Any], None] | None = None

    @property
    def keys(self) -> tuple[Key, ...]:
        return self.key if isinstance(self.key, tuple) else (self.key,)

    @property
    def key_names(self) -> list[str]:
        return [key.name for key in self.keys]

    @property
    def plain_types(self) -> dict[str, type[pl.DataType]]:
        """The columns that can be parsed as they are read."""
        parsers: dict[str, Key | Kind] = {**{key.name: key for key in self.keys}, **self.columns}
        return {name: parser.plain_type for name, parser in parsers.items() if parser.plain_type}

    @property
    def depends_on_labels(self) -> bool:
        return self.check_against_answers is not None or self.rows == "superset"

    def with_classes(self, header: Sequence[str]) -> "Contract":
        """This contract with `each_class` spelled out as the columns of a header."""
        if self.each_class is None:
            return self
        classes = [name for name in header if name not in self.key_names]
        return replace(self, columns=dict.fromkeys(classes, self.each_class), each_class=None)


def read_predictions(path: Path, contract: Contract, answers: Answers) -> tuple[Any, tuple[str, ...]]:
    """A submission's predictions in the answers' order, and its repairs. Raises InvalidSubmissionError."""
    contract = contract.with_classes(answers.classes)
    names = [*contract.key_names, *contract.columns, *contract.unscored]
    spellings = {name: [name, contract.aliases.get(name, name)] for name in names}
    rows = answers.keys.height + _SUPERSET_ROWS * (contract.rows == "superset")
    bounds = Bounds(rows, max(kind.longest_cell for kind in contract.columns.values()))
    table = read_table(path, spellings, bounds, contract.plain_types)
    file_rows = align(table, contract.keys, answers.keys, contract.rows)
    aligned = table.cells.select(list(contract.columns))
    if file_rows is not None:
        aligned = aligned.rechunk()[file_rows]  # Gathering text from many chunks is ten times slower.
    cells = {name: Cells(aligned[name], answers.context, table, file_rows) for name in contract.columns}
    predictions = combine([kind.parse(cells[name]) for name, kind in contract.columns.items()])
    for check in contract.checks:
        check(predictions, cells)
    if contract.check_against_answers:
        contract.check_against_answers(answers, predictions)
    return predictions, tuple(repair.value for repair in Repair if repair in table.repairs)


def combine(columns: list[Any]) -> Any:
    """One parsed column as it is, and several as a matrix."""
    return columns[0] if len(columns) == 1 else np.column_stack(columns)
