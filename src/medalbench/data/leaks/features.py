"""Something public about each row, and its pairing with one column of the answers."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from medalbench.data.leaks.answers import Target
from medalbench.data.leaks.findings import LeakKind
from medalbench.data.leaks.values import Values
from medalbench.metrics.arrays import Integers

_MOST_PARTS = 8


@dataclass(frozen=True)
class Feature:
    values: Values
    # The subject of a sentence: "column `age` of test.csv".
    title: str
    file: str
    column: str | None = None
    kind: LeakKind = "answer-in-column"
    # Whether training rows have it too. None where that cannot be told.
    in_training: bool | None = None

    def parts(self) -> Iterator["Feature"]:
        """The pieces of a code such as `B/12/x`, counted from both ends. Prose has none."""
        values = self.values
        if values.is_numeric or values.is_date or values.text.str.count_matches(" ").to_numpy().mean() > 0.5:
            return
        lengths = values.words.list.len().to_numpy()[values.filled]
        if not len(lengths) or lengths.max() < 2:
            return
        is_regular = lengths.min() == lengths.max() <= _MOST_PARTS
        for place in range(lengths.max()) if is_regular else (0, 1, -2, -1):
            name = f"part {place + 1}" if place >= 0 else "the last part" if place == -1 else "the last part but one"
            part = Values(values.words.list.get(place, null_on_oob=True))
            yield replace(self, values=part, title=f"{name} of {self.title}")


class Clue(NamedTuple):
    # Completes a sentence that starts with the feature's title.
    says: str
    log_chance: float
    # A test row that shows it.
    example: int


@dataclass(frozen=True)
class Pair:
    feature: Feature
    y: Target
    test_count: int

    @property
    def x(self) -> Values:
        return self.feature.values

    @property
    def answer(self) -> str:
        return f"the answer `{self.y.name}`"

    @property
    def is_test_only(self) -> bool:
        """No model could learn from such a feature, so a weaker relation is suspect."""
        return self.feature.in_training is False

    @cached_property
    def test(self) -> Integers:
        return np.flatnonzero(self.y.known[: self.test_count])

    @cached_property
    def train(self) -> Integers:
        rows = np.flatnonzero(self.y.known[self.test_count :]) + self.test_count
        return rows if self.feature.in_training else rows[:0]

    @cached_property
    def default(self) -> int | None:
        """The code of a value that fills much of the test rows, as `0`, `-1` or `unknown` does."""
        counts, share = np.bincount(self.x.codes[self.test]), 0.5 if self.y.nature == "text" else 0.2
        return int(counts.argmax()) if counts.max() >= max(2, share * len(self.test)) else None

    def subsets(self) -> Iterator[tuple[Integers, Integers]]:
        """The test and training rows that have a value, and then those that have another than the default."""
        kept = self.x.filled
        yield self.test[kept[self.test]], self.train[kept[self.train]]
        if self.default is not None and (kept & (self.x.codes == self.default)).any():
            kept = kept & (self.x.codes != self.default)
            yield self.test[kept[self.test]], self.train[kept[self.train]]

    def among(self, rows: Integers) -> str:
        whole = len(rows) == len(self.test)
        return f"{len(rows):,} test rows" + ("" if whole else f" where it is set (of {len(self.test):,})")
