"""The reference's two files: the JSONL list of submissions, and the grading report."""

import json
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import count
from pathlib import Path
from typing import Any

import msgspec

from medalbench.core.errors import UsageError
from medalbench.core.files import write_record
from medalbench.core.records import Grade
from medalbench.core.text import excerpt, read_typed_lines

_PATH_FIELDS = ("submission_path", "logs_path", "code_path")


class StatedGrade(Grade, frozen=True, kw_only=True):
    """An entry of a grading report. Each states the variant of the task that was run, so that no copy loses it."""

    scored_submissions: int = 0
    train_rows: int | None = None
    interactive: bool = False


# A run's identity has them under the same names.
VARIANT_FIELDS = StatedGrade.__struct_fields__[len(Grade.__struct_fields__) :]


def with_variant(grade: Grade, variant: dict[str, Any]) -> Grade:
    return StatedGrade(**msgspec.structs.asdict(grade), **variant) if variant else grade


@dataclass(frozen=True)
class Entry:
    """A line of the list. One that cannot be understood has a `problem`, and stops no other."""

    line: int
    competition_id: str = ""
    submission_path: Path | None = None
    logs_path: Path | None = None
    code_path: Path | None = None
    problem: str = ""
    variant: dict[str, Any] = field(default_factory=dict)


def read_entries(path: Path) -> list[Entry]:
    """Read JSON lines, or such objects spread over lines or in an array. Paths start at the working folder."""
    lines = read_typed_lines(path, "list of submissions")
    entries = [_entry(line, value) for line, value in _values(lines)]
    if not any(entry.competition_id for entry in entries):
        cause = f"{path}, line {entries[0].line}: {entries[0].problem}" if entries else f"{path} lists no submission."
        raise UsageError(cause, 'Write lines like {"competition_id": "spaceship-titanic", "submission_path": "a.csv"}')
    return entries


def _values(lines: list[tuple[int, str]]) -> Iterable[tuple[int, Any]]:
    """Each JSON value with its first line; the error in its place if there is none."""
    position = 0
    while position < len(lines):
        number, text = lines[position]
        end = position + 1
        if text in ("{", "[{"):
            end = next((at + 1 for at in range(position, len(lines)) if lines[at][1].startswith("}")), end)
            text = " ".join(part for _, part in lines[position:end])
        position = end
        if elements := text.removeprefix("[").removesuffix("]").strip(", "):
            try:
                yield from ((number, value) for value in json.loads(f"[{elements}]"))
            except (ValueError, RecursionError) as error:
                yield number, ValueError(f"{excerpt(text)} is not JSON ({getattr(error, 'msg', error)}).")


def _entry(line: int, value: Any) -> Entry:
    if not isinstance(value, dict):
        return Entry(line, problem=str(value) if isinstance(value, ValueError) else "It is not a JSON object.")
    competition_id = value.get("competition_id")
    if not isinstance(competition_id, str) or not competition_id.strip():
        return Entry(line, problem="It has no `competition_id`.")
    if not competition_id.strip().isprintable():
        return Entry(line, problem="Its `competition_id` is not printable text.")
    paths = [value.get(name) for name in _PATH_FIELDS]
    if "submission_path" not in value and not any(paths):
        return Entry(line, competition_id, problem="It has no `submission_path`; write null for no submission.")
    if not all(path is None or (isinstance(path, str) and path.isprintable()) for path in paths):
        return Entry(line, competition_id, problem="A path in it is neither null nor printable text.")
    submission, logs, code = (Path(path) if path else None for path in paths)
    variant = {name: value[name] for name in VARIANT_FIELDS if value.get(name)}
    return Entry(line, competition_id.strip(), submission, logs, code, variant=variant)


def grading_report(grades: Sequence[Grade]) -> dict[str, Any]:
    return {**totals_of(grades), "competition_reports": list(grades)}


def totals_of(grades: Sequence[Any]) -> dict[str, int]:
    """The totals of Grades, or of anything with their flags."""
    return {
        "total_runs": len(grades),
        "total_runs_with_submissions": sum(grade.submission_exists for grade in grades),
        "total_valid_submissions": sum(grade.valid_submission for grade in grades),
        "total_medals": sum(grade.any_medal for grade in grades),
        "total_gold_medals": sum(grade.gold_medal for grade in grades),
        "total_silver_medals": sum(grade.silver_medal for grade in grades),
        "total_bronze_medals": sum(grade.bronze_medal for grade in grades),
        "total_above_median": sum(grade.above_median for grade in grades),
    }


def timestamp() -> str:
    return datetime.now(UTC).strftime("%Y-%m-%dT%H-%M-%S-GMT")


def write_grading_report(folder: Path, grades: Sequence[Grade]) -> Path:
    """Write `TIMESTAMP_grading_report.json`, and never over another report of the same second."""
    stamp = timestamp()
    folder.mkdir(parents=True, exist_ok=True)
    for number in count(1):
        path = folder / f"{stamp}{'' if number == 1 else f'_v{number}'}_grading_report.json"
        try:
            path.touch(exist_ok=False)
        except FileExistsError:
            continue
        break
    try:
        write_record(path, grading_report(grades))
    except BaseException:
        path.unlink()
        raise
    return path
