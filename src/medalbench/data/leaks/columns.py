"""Holding each public feature against each column of the answers."""

from collections import defaultdict
from collections.abc import Iterable

import numpy as np

from medalbench.data.leaks import copies, mentions, numbers, proofs
from medalbench.data.leaks.features import Clue, Feature, Pair
from medalbench.data.leaks.findings import CERTAIN, Ledger
from medalbench.data.leaks.rows import Rows

# The plainest explanation comes first.
_RULES = (
    copies.same_values,
    copies.recoded,
    copies.recoded_items,
    numbers.follows_number,
    numbers.separates_classes,
    copies.some_same_numbers,
    mentions.names_class,
    mentions.quotes_number,
    proofs.proves_class,
    mentions.marks_class,
    copies.looked_up,
)
# Evidence that no count of comparisons will overturn.
_OVERWHELMING = -30


def compare(features: Iterable[Feature], rows: Rows, ledger: Ledger) -> None:
    for feature in features:
        with ledger.guard(feature.file):
            if not _compare(feature, rows, ledger):
                for part in feature.parts():
                    _compare(part, rows, ledger)


def _compare(feature: Feature, rows: Rows, ledger: Ledger) -> bool:
    for pair in pairs_of(feature, rows):
        ledger.comparisons += 1
        for rule in _RULES:
            if clue := rule(pair):
                report(pair, clue, rows, ledger)
                if clue.log_chance < _OVERWHELMING:
                    return True
    return False


def pairs_of(feature: Feature, rows: Rows) -> list[Pair]:
    """One for each answer column, where both vary."""
    pairs = (Pair(feature, target, rows.test_count) for target in rows.targets)
    return [
        pair for pair in pairs if len(pair.test) and all(np.ptp(side.codes[pair.test]) for side in (pair.x, pair.y))
    ]


def report(pair: Pair, clue: Clue, rows: Rows, ledger: Ledger) -> None:
    feature, row = pair.feature, clue.example
    example = f"For example, {rows.name(row)} has {pair.x.shown(row)} and the answer {pair.y.shown(row)}."
    evidence = f"{feature.title[0].upper()}{feature.title[1:]} {clue.says}. {example}"
    ledger.suspect(feature.kind, evidence, clue.log_chance, feature.file, feature.column)


def find_sums(features: list[Feature], rows: Rows, ledger: Ledger) -> None:
    by_file: dict[str, list[Feature]] = defaultdict(list)
    for feature in features:
        if feature.values.is_numeric:
            by_file[feature.file].append(feature)
    for file, numeric in by_file.items():
        columns = [feature.values.numbers[: rows.test_count] for feature in numeric]
        for target in (target for target in rows.targets if target.nature == "numbers"):
            if terms := numbers.summed_columns(columns, target.numbers[: rows.test_count]):
                formula = " ".join(f"{'+' if sign > 0 else '-'} `{numeric[n].column}`" for n, sign in terms)
                evidence = (
                    f"In {file}, {formula.removeprefix('+ ')} is the answer `{target.name}`, in every test row tried."
                )
                ledger.suspect("answer-in-column", evidence, CERTAIN, file, numeric[terms[0][0]].column)
