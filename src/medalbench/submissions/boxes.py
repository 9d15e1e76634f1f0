"""The column kind for detected objects: boxes, or points."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Literal

import numpy as np
import polars as pl

from medalbench.core.errors import InvalidSubmissionError
from medalbench.metrics.arrays import Floats, Integers, Mask
from medalbench.metrics.matching import Objects
from medalbench.submissions import limits
from medalbench.submissions.cells import Cells, cells_of
from medalbench.submissions.kinds import Kind

LABEL, CONFIDENCE = "class", "confidence"


@dataclass(frozen=True)
class BoxRule:
    # Completes "the cell ...".
    problem: str
    broken_by: Callable[[Objects], Mask]


@dataclass(frozen=True)
class Boxes(Kind):
    """Groups of `fields`, parsed to `Objects`. All fields but `class` and `confidence` are coordinates."""

    family = "boxes"
    longest_cell = limits.MAX_BOXES_LENGTH
    fields: tuple[str, ...]
    # Cutting at each single space makes a stray one a fault.
    cut_at: Literal["whitespace", "single spaces"] = "whitespace"
    allow_blank: bool = True
    # Whether a cell of spaces is an empty list even where a stray space is a fault.
    allow_only_spaces: bool = False
    # Whether a class is a number, whose fraction is dropped, and not a name.
    numbered_classes: bool = False
    rules: tuple[BoxRule, ...] = ()
    # The answers' fields, where they are others.
    answer_fields: tuple[str, ...] | None = None

    @property
    def expects(self) -> str:
        spaces = "spaces" if self.cut_at == "whitespace" else "single spaces, with none at either end"
        blank = "a blank for none" if self.allow_blank else "never blank"
        return f"groups of `{' '.join(self.fields)}`, all separated by {spaces}; {blank}"

    def parse(self, cells: Cells) -> Objects:
        cells.refuse_longer_than(self.longest_cell)
        if not self.allow_blank:
            cells.refuse(cells.missing(), "is blank or a missing value", self._next_step)
        objects = self._read(cells)
        self._refuse(cells, objects.rows[np.isnan(objects.confidences)], "has a confidence that is not a number")
        for rule in self.rules:
            self._refuse(cells, objects.rows[rule.broken_by(objects)], rule.problem)
        return objects

    def parse_answers(self, cells: Cells) -> Objects:
        return replace(self, fields=self.answer_fields or self.fields, cut_at="whitespace")._read(cells)

    @property
    def _next_step(self) -> str:
        return f"Each cell must hold {self.expects}."

    def _read(self, cells: Cells) -> Objects:
        text = self._single_spaced(cells)
        rows = np.repeat(np.arange(len(text)), self._count_groups(cells, text))
        pieces = text.filter(text != "").str.split(" ").explode(empty_as_null=False)
        columns = {name: pieces.gather_every(len(self.fields), place) for place, name in enumerate(self.fields)}
        labels = columns.pop(LABEL)
        numbers = {name: self._numbers(cells, rows, column, name) for name, column in columns.items()}
        if self.numbered_classes:
            classes = self._numbers(cells, rows, labels, LABEL)
            self._refuse(cells, rows[~np.isfinite(classes)], "has a class that is not finite")
            labels = pl.Series(classes.clip(-(2**53), 2**53).astype(np.int64))
        confidences = numbers.pop(CONFIDENCE, np.ones(len(rows)))
        first = 0 if cells.file_rows is None or not len(rows) else int(cells.file_rows[rows].argmin())
        return Objects(len(text), rows, labels, confidences, np.column_stack(list(numbers.values())), first)

    def _single_spaced(self, cells: Cells) -> pl.Series:
        text = cells.text.set(cells.missing(), "")
        if self.cut_at == "whitespace":
            return text.str.replace_all(r"[\s\x1c-\x1f]{2,}|[[\s\x1c-\x1f]--[ ]]", " ").str.strip_chars(" ")
        return text.set(text.str.contains(r"^\s+$"), "") if self.allow_only_spaces else text

    def _count_groups(self, cells: Cells, text: pl.Series) -> Integers:
        pieces = np.array([cell.count(" ") + 1 if cell else 0 for cell in cells_of(text)], dtype=np.int64)
        groups, left_over = np.divmod(pieces, len(self.fields))
        fewer = "Keep only the most confident ones."
        problem = f"holds more predictions than the limit of {limits.MAX_BOXES_PER_CELL:,}"
        cells.refuse(groups > limits.MAX_BOXES_PER_CELL, problem, fewer)
        if groups.sum() > (most := limits.max_boxes(len(text))):
            raise InvalidSubmissionError(
                f"Column {text.name!r} holds more predictions than the limit of {most:,}.", fewer
            )
        if left_over.any():
            stray = text.str.contains("^ | $|  ").to_numpy()
            cells.refuse((left_over > 0) & stray, "has a leading, trailing or doubled space", self._next_step)
            cells.refuse(left_over > 0, f"does not divide into groups of {len(self.fields)}", self._next_step)
        return np.asarray(groups)

    def _numbers(self, cells: Cells, rows: Integers, pieces: pl.Series, field: str) -> Floats:
        numbers = pieces.cast(pl.Float64, strict=False)
        if numbers.has_nulls():
            numbers = pieces.str.strip_chars().cast(pl.Float64, strict=False)
            self._refuse(cells, rows[numbers.is_null().to_numpy()], f"has a group whose `{field}` is not a number")
        return numbers.to_numpy()

    def _refuse(self, cells: Cells, rows: Integers, problem: str) -> None:
        cells.refuse(np.bincount(rows, minlength=len(cells.text)) > 0, problem, self._next_step)
