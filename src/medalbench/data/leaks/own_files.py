"""Holding what is inside each test example's files against its answer."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from medalbench.data.leaks import columns, limits, reproductions, shapes
from medalbench.data.leaks.answers import Target
from medalbench.data.leaks.contents import Content, read_content
from medalbench.data.leaks.examples import Example, Family, cells_of
from medalbench.data.leaks.features import Feature
from medalbench.data.leaks.file_traits import counterparts
from medalbench.data.leaks.findings import Ledger
from medalbench.data.leaks.nested import Row
from medalbench.data.leaks.rows import Rows
from medalbench.data.leaks.values import Values

_FIELDS = 100


def search_own_files(families: list[Family], rows: Rows, ledger: Ledger) -> None:
    tested = [family for family in families if family.test]
    for family in tested[limits.PATTERNS :]:
        ledger.gap("Files of too many patterns were not examined", family.pattern)
    for family in tested[: limits.PATTERNS]:
        with ledger.guard(family.pattern):
            test = list(_opened(family.test, family.pattern, ledger))
            if test:
                train = _opened(counterparts(family, families), family.pattern, ledger)
                fields = [(example, content.fields) for example, content in [*test, *train]]
                _compare_fields(family.pattern, fields, rows, ledger)
                reproductions.find_numbers(family.pattern, test, rows, ledger)
                reproductions.find_positions(family.pattern, test, rows, ledger)
                shapes.find_masks(family.pattern, test, rows, ledger)


def _opened(examples: list[Example], pattern: str, ledger: Ledger) -> Iterator[tuple[Example, Content]]:
    """One file of each example, in a seeded order, until a bound is reached."""
    firsts = list({example.row: example for example in reversed(examples)}.values())
    room, count = limits.OPENED_BYTES, 0
    for place in np.random.default_rng(0).permutation(len(firsts))[: limits.OPENED_FILES]:
        if room <= 0:
            break
        example, content, count = firsts[place], None, count + 1
        with ledger.guard(example.file.path):
            if (content := read_content(example.file)) is None:
                ledger.gap("Formats whose fields are not read were only compared as bytes", pattern)
        if content:
            room -= len(content.text or "") or min(example.file.size, 1 << 16)
            yield example, content
    if count < len(examples):
        ledger.gap("A sample of these files was opened", pattern)


def _compare_fields(pattern: str, found: list[tuple[Example, Row]], rows: Rows, ledger: Ledger) -> None:
    examples = [example for example, _ in found]
    # Rows whose file was not opened must not pass for rows with a blank field.
    opened = cells_of(examples, ["opened"] * len(examples), rows).is_not_null()
    targets = [Target(target.raw.set(~opened, None), target.name, target.nature) for target in rows.targets]
    names = Counter(name for example, fields in found if example.row < rows.test_count for name in fields)
    in_training = any(example.row >= rows.test_count for example in examples) or None
    features = (
        Feature(
            Values(cells_of(examples, [fields.get(name) for _, fields in found], rows)),
            f"`{name}` in {pattern}",
            pattern,
            kind="answer-in-file",
            in_training=in_training,
        )
        for name, count in names.most_common(_FIELDS)
        if count > 1
    )
    columns.compare(features, replace(rows, targets=targets), ledger)
