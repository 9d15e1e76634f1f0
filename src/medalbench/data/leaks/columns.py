"""Comparing each public feature with each column of the answers, and finding text that contains an answer."""

import math
from collections import defaultdict
from collections.abc import Iterable

import numpy as np
import polars as pl

from medalbench.data.leaks import chance, copies, numbers
from medalbench.data.leaks.features import Clue, Feature, Pair
from medalbench.data.leaks.findings import CERTAIN, ScanLog
from medalbench.data.leaks.rows import Rows
from medalbench.data.leaks.values import NUMBER

# Evidence that no count of comparisons will overturn.
_OVERWHELMING = -30
# Honest text names its own class now and then, and other classes too.
_RIGHT = 0.97
_REACH, _REACH_AFTER_A_CUE = 0.25, 0.05
_MOST_CLASSES = 2_000
_TEXTS = 3_000


def compare(features: Iterable[Feature], rows: Rows, log: ScanLog) -> None:
    for feature in features:
        with log.guard(feature.file):
            if not _compare(feature, rows, log):
                for part in feature.parts():
                    _compare(part, rows, log)


def _compare(feature: Feature, rows: Rows, log: ScanLog) -> bool:
    for pair in pairs_of(feature, rows):
        log.comparisons += 1
        for rule in _RULES:
            if clue := rule(pair):
                report(pair, clue, rows, log)
                if clue.log_chance < _OVERWHELMING:
                    return True
    return False


def pairs_of(feature: Feature, rows: Rows) -> list[Pair]:
    """One for each answer column, where both vary."""
    pairs = (Pair(feature, target, rows.test_count) for target in rows.targets)
    return [
        pair for pair in pairs if len(pair.test) and all(np.ptp(side.codes[pair.test]) for side in (pair.x, pair.y))
    ]


def report(pair: Pair, clue: Clue, rows: Rows, log: ScanLog) -> None:
    feature, row = pair.feature, clue.example
    example = f"For example, {rows.name(row)} has {pair.x.shown(row)} and the answer {pair.y.shown(row)}."
    evidence = f"{feature.title[0].upper()}{feature.title[1:]} {clue.says}. {example}"
    log.candidate(feature.kind, evidence, clue.log_chance, feature.file, feature.column)


def find_sums(features: list[Feature], rows: Rows, log: ScanLog) -> None:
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
                log.candidate("answer-in-column", evidence, CERTAIN, file, numeric[terms[0][0]].column)


def names_class(pair: Pair) -> Clue | None:
    """Anywhere, or after one word, as in `status: approved`."""
    if pair.y.nature != "classes" or pair.y.class_count > _MOST_CLASSES or pair.x.prose is None:
        return None
    rows = pair.test[:_TEXTS]
    names = pair.y.words.gather(rows).list.join(" ")
    code_of = dict(zip(names, pair.y.codes[rows], strict=True))
    code_of |= {word: code_of[digit] for word, digit in (("true", "1"), ("false", "0")) if digit in code_of}
    choice = "|".join(pl.escape_regex(name) for name in sorted(code_of, key=len, reverse=True) if name)
    texts = pair.x.prose.gather(rows)
    if not texts.str.contains(f"(?:^| )(?:{choice}) ").any():
        return None
    cues = texts.str.extract_all(rf"\S+ (?:{choice}) ").explode().drop_nulls().str.extract(r"^(\S+)")
    common = cues.value_counts(name="n").sort("n", cues.name, descending=True)[cues.name][:3]
    for cue in ["", *common]:
        before, after_cue = (f"{pl.escape_regex(cue)} ", f" after {cue!r}") if cue else ("", "")
        named = texts.str.extract(rf"(?:^| ){before}({choice}) ")
        naming = rows[named.is_not_null().to_numpy()]
        if len(naming) < max(5, len(rows) * (_REACH_AFTER_A_CUE if cue else _REACH)):
            continue
        guessed = np.array([code_of[name] for name in named.drop_nulls()])
        if (found := chance.agreement(guessed, pair.y.codes[naming])).share >= _RIGHT:
            right = naming[guessed == pair.y.codes[naming]]
            says = f"names a class{after_cue} in {len(naming):,} of {len(rows):,} test rows"
            return Clue(
                f"{says}, and in {len(right):,} that is {pair.answer}", found.log_chance + math.log(4), right[0]
            )
    return None


def marks_class(pair: Pair) -> Clue | None:
    """A word that all the rows of one class have, and no others."""
    if pair.y.nature != "classes" or pair.x.prose is None:
        return None
    rows = pair.test[:_TEXTS]
    if np.bincount(pair.y.codes[rows]).max() < 8:
        return None
    words = pl.DataFrame({"word": pair.x.words.gather(rows).list.unique(), "class": pair.y.codes[rows], "row": rows})
    words = words.with_columns(size=pl.len().over("class")).explode("word").drop_nulls()
    counts = words.group_by("word", "class").agg(pl.col("size", "row").min(), right=pl.len())
    marks = counts.with_columns(found=pl.col("right").sum().over("word"))
    marks = marks.filter(pl.col("right") >= pl.max_horizontal(_RIGHT * pl.col("size"), 0.99 * pl.col("found"), 8))
    if marks.is_empty():
        return None
    mark = marks.sort("right", "word", descending=True).row(0, named=True)
    has_word, is_class = pair.x.words.list.contains(mark["word"]).to_numpy(), pair.y.codes == mark["class"]
    on_test, on_train = (chance.agreement(has_word[part] * 1, is_class[part] * 1) for part in (rows, pair.train))
    is_held_out = len(pair.train) and not is_class[pair.train].any()
    if on_test.share < 0.95 or 0.5 < on_train.share < 0.95 or is_held_out:
        return None
    says = (
        f"has the word {mark['word']!r} in {mark['found']:,} test rows, and {mark['right']:,} of those are among the "
    )
    says += f"{mark['size']:,} with {pair.answer} {pair.y.shown(mark['row'])}"
    return Clue(says, on_test.log_chance + math.log(counts.height), mark["row"])


def quotes_number(pair: Pair) -> Clue | None:
    if pair.y.nature != "numbers" or pair.x.is_numeric or pair.x.is_date:
        return None
    rows = pair.test[:_TEXTS]
    texts = pair.x.text.gather(rows).str.replace_all(r"([0-9]),([0-9]{3})\b", "$1$2")
    quoted = pl.DataFrame({"text": texts.str.extract_all(NUMBER)}).with_row_index().explode("text").drop_nulls()
    if quoted.is_empty():
        return None
    places, numbers = quoted["index"].to_numpy(), quoted["text"].cast(pl.Float64).abs().to_numpy()
    decimals = quoted["text"].str.extract(r"\.([0-9]+)").str.len_chars().fill_null(0).to_numpy()
    answers = np.abs(pair.y.numbers[rows])
    # A quoted number may be rounded, but not so coarsely that it would fit many answers.
    slack = np.minimum(0.5001 * 0.1**decimals, 0.02 * answers.std())
    own, others = (
        np.unique(places[np.abs(numbers - np.roll(answers, shift)[places]) <= slack]) for shift in (0, len(rows) // 2)
    )
    if len(own) < max(0.1 * len(rows), 5 * len(others), 5):
        return None
    says = f"contains {pair.answer} in {len(own):,} of {len(rows):,} test rows (another row's in {len(others):,})"
    return Clue(says, chance.of_hits(len(own), len(rows), (len(others) + 1) / len(rows)), rows[own[0]])


# The plainest explanation comes first.
_RULES = (
    copies.same_values,
    copies.recoded,
    copies.recoded_items,
    numbers.follows_number,
    numbers.separates_classes,
    copies.some_same_numbers,
    names_class,
    quotes_number,
    copies.proves_class,
    marks_class,
    copies.looked_up,
)
