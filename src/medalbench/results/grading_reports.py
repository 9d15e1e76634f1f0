"""Grading reports, ours or the reference's, as an evaluation."""

import hashlib
import json
import math
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.records import Grade
from medalbench.core.text import counted
from medalbench.grading.reference_format import StatedGrade
from medalbench.results.evaluation import (
    Evaluation,
    GradedAttempt,
    known_competition,
    refuse_mixed,
    thresholds_in,
    with_medals,
)
from medalbench.results.setup import Setup, variant_of

_NEXT_STEP = "Name a run's folder, or a grading report as `medalbench grade` writes it."
_NEEDED = ("competition_id", "any_medal", "valid_submission", "submission_exists")

File = tuple[Path, list[StatedGrade]]
Seed = dict[str, StatedGrade]


def evaluation_of_reports(paths: Sequence[Path], name: str, catalog: Catalog) -> Evaluation:
    """Each file is a seed, a part of one, or several. The files' names and order decide nothing but the numbering."""
    files = sorted(((path, read_grades(path)) for path in sorted(paths)), key=lambda file: _content_order(file[1]))
    refuse_mixed([_evaluation(str(path), [path], _layers(grades)) for path, grades in files])
    _refuse_other_variants(files)
    files, repeated = _without_repeats(files)
    seeds: list[Seed] = []
    layers = [(path, layer) for path, grades in files for layer in _layers(grades)]
    for layer in sorted((layer for _, layer in layers), key=lambda layer: _content_order(list(layer.values()))):
        # Files with no competition in common are parts of one seed.
        seed = next((seed for seed in seeds if seed.keys().isdisjoint(layer)), None)
        if seed is None:
            seeds.append(layer)
        else:
            seed.update(layer)
    place = {id(layer): (path, number) for number, (path, layer) in enumerate(layers)}
    evaluation = _evaluation(name, paths, sorted(seeds, key=lambda seed: place[id(seed)]))
    return _with_known_thresholds(replace(evaluation, repeated=repeated), catalog)


def _refuse_other_variants(files: Sequence[File]) -> None:
    variants = {variant_of(grade): path for path, grades in files for grade in grades}
    if len(variants) > 1:
        found = " and ".join(f"{variant or 'the usual task'} in {path}" for variant, path in variants.items())
        raise UsageError(
            f"These grades are of different variants of the task, so they are not seeds of one result: {found}.",
            "Put each result's reports in a folder of its own, and name the folders.",
        )


def _content_order(grades: Sequence[Grade]) -> tuple[int, list[str], list[str], bytes]:
    """The fullest first. Among equals, the submissions' paths and the grading times bring a seed's parts together."""
    paths, times = sorted(grade.submission_path for grade in grades), sorted(grade.created_at for grade in grades)
    return -len(grades), paths, times, hashlib.sha256(b"".join(sorted(map(msgspec.json.encode, grades)))).digest()


def _layers(grades: Sequence[StatedGrade]) -> list[Seed]:
    """The seeds within one file: each competition's first grade, then its second, and so on."""
    layers: dict[int, Seed] = {}
    counts: Counter[str] = Counter()
    for grade in grades:
        layers.setdefault(counts[grade.competition_id], {})[grade.competition_id] = grade
        counts[grade.competition_id] += 1
    return list(layers.values())


def _without_repeats(files: list[File]) -> tuple[list[File], tuple[str, ...]]:
    """Drop the grades that an earlier file has too, and name the files that had them.

    A grade repeats another if it is the same in every field, or has the same submission path and score. Where some
    path has two scores, seeds were written over each other, and only a file that repeats as a whole is dropped.
    """
    named = {_submission(grade) for _, grades in files for grade in grades if _has_path(grade)}
    paths_are_reused = len({(competition, path) for competition, path, _ in named}) < len(named)
    kept, repeated = [], []
    submissions: set[tuple[str, str, float | None]] = set()
    records: set[Grade] = set()
    for path, grades in files:
        repeats = any(_has_path(grade) for grade in grades) and submissions.issuperset(map(_submission, grades))
        new = [
            grade
            for grade in grades
            if not repeats
            and not (grade.created_at and grade in records)
            and not (_has_path(grade) and _submission(grade) in submissions and not paths_are_reused)
        ]
        kept.append((path, new))
        if len(new) < len(grades):
            repeated.append(f"{path} ({counted(len(grades) - len(new), 'grade')})")
        submissions.update(map(_submission, grades))
        records.update(grades)
    return kept, tuple(repeated)


def _submission(grade: Grade) -> tuple[str, str, float | None]:
    return grade.competition_id, grade.submission_path, grade.score


def _has_path(grade: Grade) -> bool:
    return grade.submission_path not in ("", "None")


def _evaluation(name: str, paths: Sequence[Path], seeds: Sequence[Seed]) -> Evaluation:
    attempts = tuple(
        GradedAttempt(**{field: getattr(grade, field) for field in Grade.__struct_fields__}, seed=number)
        for number, seed in enumerate(seeds)
        for grade in seed.values()
    )
    setup = _setup(name, paths, [grade for seed in seeds for grade in seed.values()])
    return Evaluation(setup, (), tuple(range(len(seeds))), attempts).on({one.competition_id for one in attempts})


def _setup(name: str, paths: Sequence[Path], grades: Sequence[StatedGrade]) -> Setup:
    return Setup(
        name=name,
        sources=tuple(sorted(path.name for path in paths)),
        edition=grades[0].edition,
        date=max(grade.created_at[:10] for grade in grades) or None,
        split_key_digests=tuple(sorted({grade.split_key_digest for grade in grades if grade.split_key_digest})),
        scored_submissions=grades[0].scored_submissions,
        train_rows=grades[0].train_rows,
        interactive=grades[0].interactive,
    )


def _with_known_thresholds(evaluation: Evaluation, catalog: Catalog) -> Evaluation:
    """Award each medal anew from its score: by our thresholds, or by the file's own where we have none.

    A place that the file's own thresholds give and its flags deny was taken away, as after an audit, and stays so.
    """
    attempts, misgraded = [], []
    for stated in evaluation.attempts:
        competition = known_competition(catalog, stated.competition_id, stated.edition)
        thresholds = (competition.facts.thresholds if competition else None) or thresholds_in(stated)
        attempt = with_medals(stated, thresholds) if thresholds else stated
        if not _has_place(stated) and _has_place(with_medals(stated, thresholds_in(stated))):
            attempts.append(msgspec.structs.replace(attempt, disqualified=True))
            continue
        if (attempt.verdict, attempt.above_median) != (stated.verdict, stated.above_median):
            misgraded.append(f"{attempt.id.name}: stated as {stated.verdict}, counted as {attempt.verdict}")
        attempts.append(attempt)
    return replace(evaluation, attempts=tuple(attempts), misgraded=tuple(misgraded))


def _has_place(grade: Grade) -> bool:
    return grade.any_medal or grade.above_median


def read_grades(path: Path) -> list[StatedGrade]:
    content = path.read_bytes()
    if content.startswith(b"version https://git-lfs"):
        raise UsageError(f"{path} is a Git LFS pointer, not the report.", "Fetch it in its checkout with: git lfs pull")
    try:
        # The reference writes NaN, which only Python's own parser takes.
        report = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise UsageError(f"{path} is not a grading report: it is not whole JSON ({error}).", _NEXT_STEP) from error
    entries = report.get("competition_reports") if isinstance(report, dict) else None
    if not isinstance(entries, list) or not entries:
        raise UsageError(f"{path} is not a grading report: it has no competition_reports.", _NEXT_STEP)
    return [_grade(entry, f"Entry {number} of {path}") for number, entry in enumerate(entries, 1)]


def _grade(entry: Any, where: str) -> StatedGrade:
    if lacking := [name for name in _NEEDED if not isinstance(entry, dict) or entry.get(name) is None]:
        raise UsageError(f"{where} has no {lacking[0]}.", _NEXT_STEP)
    fields = {name: value for name, value in entry.items() if _is_given(value)}
    try:
        grade = msgspec.json.decode(
            msgspec.json.encode({"status": "missing", **fields}), type=StatedGrade, strict=False
        )
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{where} is not a grade: {error}.", _NEXT_STEP) from error
    if "status" not in fields and grade.submission_exists:
        grade = msgspec.structs.replace(grade, status="graded" if grade.valid_submission else "invalid")
    if "is_lower_better" not in fields and grade.gold_threshold is not None and grade.median_threshold is not None:
        # The reference's early reports lack the field.
        grade = msgspec.structs.replace(grade, is_lower_better=grade.gold_threshold < grade.median_threshold)
    return grade


def _is_given(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value is not None
