"""Grading reports, ours or the reference's, as an evaluation."""

import json
import math
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import msgspec

from medalbench.core.errors import UsageError
from medalbench.core.records import Grade
from medalbench.results.evaluation import Evaluation, GradedAttempt, Setup, refuse_mixed

_NEXT_STEP = "Name a run's folder, or a grading report as `medalbench grade` writes it."
_NEEDED = ("competition_id", "any_medal", "valid_submission", "submission_exists")


def evaluation_of_reports(paths: Sequence[Path], name: str) -> Evaluation:
    """As in the reference, files count in the order of their paths, and seed i is each competition's i-th grade."""
    files = [_evaluation_of([read_grades(path)], str(path), [path]) for path in sorted(paths, key=Path.resolve)]
    refuse_mixed(files)
    return _evaluation_of([file.attempts for file in files], name, paths)


def _evaluation_of(files: Sequence[Sequence[GradedAttempt]], name: str, paths: Sequence[Path]) -> Evaluation:
    seen: Counter[str] = Counter()
    attempts = []
    for grade in (grade for file in files for grade in file):
        attempts.append(msgspec.structs.replace(grade, seed=seen[grade.competition_id]))
        seen[grade.competition_id] += 1
    setup = Setup(
        name=name,
        sources=tuple(sorted(path.name for path in paths)),
        edition=attempts[0].edition,
        date=max(grade.created_at[:10] for grade in attempts) or None,
        split_key_digests=tuple(sorted({grade.split_key_digest for grade in attempts if grade.split_key_digest})),
    )
    return Evaluation(setup, (), max(seen.values()), tuple(attempts)).on(seen)


def read_grades(path: Path) -> list[GradedAttempt]:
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


def _grade(entry: Any, where: str) -> GradedAttempt:
    if lacking := [name for name in _NEEDED if not isinstance(entry, dict) or entry.get(name) is None]:
        raise UsageError(f"{where} has no {lacking[0]}.", _NEXT_STEP)
    fields = {name: value for name, value in entry.items() if _is_given(value)}
    try:
        grade = msgspec.json.decode(msgspec.json.encode({"status": "missing", **fields}), type=Grade, strict=False)
    except (msgspec.ValidationError, UnicodeError) as error:
        raise UsageError(f"{where} is not a grade: {error}.", _NEXT_STEP) from error
    if "status" not in fields and grade.submission_exists:
        grade = msgspec.structs.replace(grade, status="graded" if grade.valid_submission else "invalid")
    if "is_lower_better" not in fields and grade.gold_threshold is not None and grade.median_threshold is not None:
        # The reference's early reports lack the field.
        grade = msgspec.structs.replace(grade, is_lower_better=grade.gold_threshold < grade.median_threshold)
    return GradedAttempt(**msgspec.structs.asdict(grade), seed=0)


def _is_given(value: object) -> bool:
    return math.isfinite(value) if isinstance(value, float) else value is not None
