"""Where a competition's answers lie in its private folder, and how they are loaded."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from medalbench.submissions.cells import Cells
from medalbench.submissions.contract import Answers, Contract, combine
from medalbench.submissions.kinds import Number


@dataclass(frozen=True)
class AnswerTable:
    """A CSV file with a row for each key, whose columns are parsed by the contract's kinds."""

    file: str
    # The answers' name for a column of the submission, where it is another.
    names: Mapping[str, str] = field(default_factory=dict)
    # What else the metric or a kind needs: expressions on the file's columns, which are all text.
    context: Mapping[str, pl.Expr] = field(default_factory=dict)
    # Whether a numeric answer may be blank. Otherwise a blank is damage, which must not pass for the agent's fault.
    has_gaps: bool = False

    def load(self, private: Path, contract: Contract) -> Answers:
        table = scan_text(private / self.file)
        classes: Sequence[str] = table.collect_schema().names() if contract.each_class else ()
        contract = contract.with_classes(classes)
        numeric = [name for name, kind in contract.columns.items() if type(kind) is Number]
        # Plain numbers are parsed as they are read, so that their text is never in memory whole.
        frame = self._read(table, contract, as_floats=numeric)
        if any(frame[name].has_nulls() for name in numeric):
            frame, numeric = self._read(table, contract, as_floats=[]), []
        context: dict[str, Any] = {name: _as_array(frame[f"\0{name}"]) for name in self.context}
        truth = [
            frame[name].to_numpy() if name in numeric else kind.parse_answers(Cells(frame[name], context))
            for name, kind in contract.columns.items()
        ]
        if not self.has_gaps and any(isinstance(column, np.ndarray) and np.isnan(column).any() for column in truth):
            raise ValueError("a numeric answer is blank")
        return Answers(keys_of(frame, contract), combine(truth), context, tuple(classes))

    def _read(self, table: pl.LazyFrame, contract: Contract, as_floats: list[str]) -> pl.DataFrame:
        columns = [pl.col(self.names.get(name, name)).alias(name) for name in [*contract.key_names, *contract.columns]]
        # A context's name may be a column's too.
        chosen = table.select(*columns, **{f"\0{name}": value for name, value in self.context.items()})
        # Comparing with a submission copies both sides, unless one of them is a single chunk.
        return chosen.cast(dict.fromkeys(as_floats, pl.Float64), strict=False).collect().rechunk()


@dataclass(frozen=True)
class AnswerFile:
    """Answers of any other shape, with the function that reads them."""

    file: str
    read: Callable[[Path, Contract], Answers]

    def load(self, private: Path, contract: Contract) -> Answers:
        return self.read(private / self.file, contract)


def scan_text(path: Path) -> pl.LazyFrame:
    """A CSV file of ours, every column as text."""
    return pl.scan_csv(path, infer_schema=False, glob=False)


def keys_of(text: pl.DataFrame, contract: Contract) -> pl.DataFrame:
    """The contract's key columns of a table of text, parsed as a submission's are."""
    return pl.DataFrame([key.parse(Cells(text[key.name])) for key in contract.keys])


def _as_array(column: pl.Series) -> Any:
    """Numbers and masks as NumPy arrays; text and lists stay series."""
    return column.to_numpy() if column.dtype.is_numeric() or column.dtype == pl.Boolean else column
