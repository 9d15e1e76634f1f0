"""What a listing tells about the examples' files: their names, sizes, times and order."""

import re
from collections import defaultdict
from collections.abc import Callable

import numpy as np

from medalbench.data.leaks import columns, limits, order
from medalbench.data.leaks.examples import Example, Family, cells_of, sideless
from medalbench.data.leaks.features import Feature
from medalbench.data.leaks.findings import CERTAIN, LeakKind, ScanLog
from medalbench.data.leaks.order import Structure
from medalbench.data.leaks.rows import Rows
from medalbench.data.leaks.values import Values

_ANSWER_WORD = re.compile(
    r"(?<![a-z])(labels?|truth|groundtruth|gt|answers?|solutions?|annotations?|targets?)(?![a-z])"
)


def counterparts(family: Family, families: list[Family]) -> list[Example]:
    """The training files that are like a family's test files."""
    return [
        example for other in families if sideless(other.pattern) == sideless(family.pattern) for example in other.train
    ]


def compare_traits(families: list[Family], structure: Structure, rows: Rows, log: ScanLog) -> None:
    """Families are joined by their top folder too, since a leak may lie in the very names that tell them apart."""
    by_top: dict[str, list[Example]] = defaultdict(list)
    for family in (family for family in families if family.test):
        by_top[family.pattern.partition("/")[0] if "/" in family.pattern else "."] += family.test
    for top, examples in by_top.items():
        _compare_names(f"{top}/", examples, structure, rows, log)
    for family in [family for family in families if len(family.test) >= 8][: limits.PATTERNS]:
        examples = family.test + counterparts(family, families)
        traits: list[tuple[str, LeakKind, float, Callable[[Example], object]]] = [
            ("size in bytes", "predictive-file-size", order.STRONG, lambda example: example.file.size),
            ("modification time", "predictive-time", order.WEAK, lambda example: f"{example.file.time:.3f}"),
            ("place in the archive", "predictive-order", order.WEAK, lambda example: example.file.place),
        ]
        for name, kind, bar, read in traits:
            cells = [None if (cell := read(example)) is None else str(cell) for example in examples]
            in_training = len(examples) > len(family.test) or None
            feature = Feature(
                Values(cells_of(examples, cells, rows)),
                f"the {name} of {family.pattern}",
                family.pattern,
                None,
                kind,
                in_training,
            )
            order.compare_order(feature, bar, structure, rows, log)


def _compare_names(folder: str, examples: list[Example], structure: Structure, rows: Rows, log: ScanLog) -> None:
    by_row: dict[int, list[Example]] = defaultdict(list)
    for example in examples:
        by_row[example.row].append(example)
    firsts = [found[0] for found in by_row.values()]
    names = Values(cells_of(firsts, [example.template.replace("{id}", "*") for example in firsts], rows))
    feature = Feature(
        names, f"the path of an example's file in {folder} (its id as *)", folder, None, "predictive-file-name"
    )
    columns.compare([feature], rows, log)
    order.compare_order(feature, order.WEAK, structure, rows, log)


def compare_presence(families: list[Family], rows: Rows, log: ScanLog) -> None:
    """A file that only some examples have. Only a whole listing can tell."""
    for family in families[: limits.PATTERNS]:
        examples = family.test + counterparts(family, families)
        owners = {example.row for example in family.test}
        others = {example.row for other in families if other is not family for example in other.test}
        # Files that differ in name, one for each example, are judged by their names.
        is_further = not others or not owners.isdisjoint(others)
        if is_further and 0 < len(owners) < 0.9 * rows.test_count and all(len(found.rows) == 1 for found in examples):
            values = Values(cells_of(examples, ["a file"] * len(examples), rows))
            in_training = len(examples) > len(family.test) or None
            feature = Feature(
                values,
                f"the presence of {family.pattern}",
                family.pattern,
                None,
                "predictive-file-name",
                in_training,
            )
            columns.compare([feature], rows, log)


def find_training_only_files(families: list[Family], is_whole: bool, rows: Rows, log: ScanLog) -> None:
    """A further file beside a test example's own: one named as labels are, or one that goes with training examples."""
    owners = {family.pattern: {example.row for example in family.test} for family in families if family.test}
    everyone = set().union(*owners.values())
    for family in [family for family in families if family.test][: limits.PATTERNS]:
        own = owners[family.pattern]
        main = [pattern for pattern, others in owners.items() if pattern != family.pattern and own <= others]
        if not main:
            continue
        start = f"{len(own):,} of {len(everyone):,} test examples have a file {family.pattern}"
        example = f"For example, {family.test[0].file.path}."
        trained = len({example.row for example in counterparts(family, families)}) / max(
            rows.count - rows.test_count, 1
        )
        words = set(_ANSWER_WORD.findall(family.pattern.lower()))
        if words := words - {word for pattern in main for word in _ANSWER_WORD.findall(pattern.lower())}:
            log.candidate(
                "answer-in-file", f"{start}, whose name says {min(words)!r}. {example}", CERTAIN, family.pattern
            )
        elif is_whole and trained >= 0.95 and len(own) <= len(everyone) / 2:
            log.comparisons += 1
            evidence = f"{start}, as {trained:.0%} of the labelled training examples do. {example}"
            log_chance = (len(everyone) - len(own)) * float(np.log(0.05)) + len(everyone) * float(np.log(2))
            log.candidate("answer-in-file", evidence, log_chance, family.pattern)
