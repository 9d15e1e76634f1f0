"""How the test rows are openly sorted and grouped, which honestly makes neighbours alike."""

import re
from dataclasses import dataclass

import numpy as np

from medalbench.data.leaks.features import Feature, Pair
from medalbench.data.leaks.rows import Rows
from medalbench.data.leaks.values import Values
from medalbench.metrics.arrays import Integers

_COUNTER = re.compile(r"(^|[^a-z])(id|uid|uuid|idx|index|row|key|serial|no|number)$|^unnamed|^$", re.I | re.A)
_FEWEST_STEPS = 12


@dataclass(frozen=True)
class Structure:
    """An order that only repeats that of a public column tells nothing new."""

    columns: list[Values]
    # The starts of the ids, such as `patient7` of `patient7_3`.
    prefixes: list[Values]

    def independent(self, pair: Pair) -> Integers:
        """The test rows in the feature's order: one of each group, and none if a public column has that order."""
        order = pair.x.order
        rows = pair.test[~np.isnan(order[pair.test])]
        rows = fewest = rows[np.lexsort((np.random.default_rng(0).random(len(rows)), order[rows]))]
        for values in (values for values in [*self.columns, *self.prefixes] if values is not pair.x):
            codes = values.codes[rows]
            starts = np.flatnonzero(np.diff(codes, prepend=-1))
            ends = np.append(starts[1:], len(rows))
            is_grouped = 1 < len(starts) <= 1.1 * np.count_nonzero(np.bincount(codes))
            if is_grouped and len(starts) < len(fewest) and (ends - starts).max() < 0.9 * len(rows):
                fewest = rows[np.random.default_rng(0).integers(starts, ends)]
        for values in self.columns:
            if values is not pair.x and (values.is_numeric or values.is_date) and _rises_with(values, rows):
                return rows[:0]
        return fewest

    def has_slots(self, count: int) -> bool:
        """Whether many subjects have several rows each, so that the rest of an id says what is asked."""
        return any(12 <= len(np.unique(prefix.codes[:count])) <= count / 2 for prefix in self.prefixes)

    def repeats(self, values: Values, rows: Integers) -> bool:
        """Whether a public column says the same."""
        count = len(np.unique(values.codes[rows]))
        return any(
            count
            == len(np.unique(other.codes[rows]))
            == len(np.unique(other.codes[rows] * len(values.codes) + values.codes[rows]))
            for other in self.columns
        )


def _rises_with(values: Values, rows: Integers) -> bool:
    steps = np.diff(values.order[rows])
    up, down = int((steps > 0).sum()), int((steps < 0).sum())
    return up + down >= _FEWEST_STEPS and max(up, down) > 0.98 * (up + down)


def is_counter(feature: Feature, rows: Rows) -> bool:
    """Whether a column is a further id: by its name, and by having a value for each row."""
    is_unique = len(np.unique(feature.values.codes[: rows.test_count])) > 0.95 * rows.test_count
    name = re.sub("(?<=[a-z])(?=I[dD]$)", " ", feature.column or "?")
    return is_unique and bool(_COUNTER.search(name))


def structure_of(features: list[Feature], rows: Rows) -> Structure:
    answers = {name for names in rows.hidden.names.values() for name in names}
    columns = [f.values for f in features if f.column and f.column not in answers and not is_counter(f, rows)]
    keys = [Values(key) for key in rows.hidden.keys]
    columns += [key for key in keys if len(keys) > 1 or key.is_date]
    prefixes = [Values(keys[0].raw.str.extract(rf"^((?:[^-_/]+[-_/]){{{n}}})")) for n in (1, 2, 3)]
    return Structure(columns, [keys[0], *prefixes])
