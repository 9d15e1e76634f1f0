"""A run in the reference's two formats: the list of submissions, and a grading report for each seed."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically, write_record
from medalbench.core.records import Grade
from medalbench.grading.reference_format import grading_report
from medalbench.store.layout import names_in
from medalbench.store.reader import Attempt, Run
from medalbench.store.reviews import load_audit_summary

_OURS = re.compile(r"submission\.jsonl|seed-\d+_grading_report\.json")


def export(run: Run, folder: Path) -> list[Path]:
    if any(map(_OURS.fullmatch, names_in(folder))):
        raise UsageError(f"{folder} already holds an export.", "Choose another folder, or empty this one.")
    # The reference takes reports in the order of their names as seeds, so the numbers are of one width.
    width, per_seed = len(str(run.identity.seed_numbers[-1])), len(run.identity.competitions)
    written = [folder / "submission.jsonl"]
    write_atomically(written[0], "".join(json.dumps(_entry(attempt)) + "\n" for attempt in run.attempts))
    for place, seed in enumerate(run.identity.seed_numbers):
        grades = [_grade(run, attempt) for attempt in run.attempts[place * per_seed : (place + 1) * per_seed]]
        written.append(folder / f"seed-{seed:0{width}}_grading_report.json")
        write_record(written[-1], grading_report(grades))
    return written


def _entry(attempt: Attempt) -> dict[str, object]:
    files = attempt.files if attempt.result else None
    return {
        "competition_id": attempt.competition_id,
        "submission_path": files and _if_there(files.submission),
        "logs_path": files and _if_there(files.output),
        "code_path": files and _if_there(files.code),
        "seed": attempt.seed,
    }


def _grade(run: Run, attempt: Attempt) -> Grade:
    """As `report` counts it. An attempt without a result keeps its place, or later seeds would move up."""
    grade, files = attempt.grade, attempt.files
    if grade is None or files is None:
        data = run.record.competitions[attempt.competition_id]
        return Grade(
            competition_id=attempt.competition_id,
            status="missing",
            message="The attempt has no result.",
            created_at=run.record.created_at,
            edition=run.identity.edition,
            medal_source=data.medal_source,
            split_key_digest=data.split_key_digest,
        )
    grade = replace(grade, submission_path=str(_if_there(files.submission)))
    if attempt.reviewed and load_audit_summary(attempt.directory.path, files.number).disqualified:
        lost = dict.fromkeys(["any_medal", "gold_medal", "silver_medal", "bronze_medal", "above_median"], False)
        return replace(grade, message="An audit disqualified the attempt.", **lost)
    return grade


def _if_there(path: Path) -> str | None:
    return str(path.resolve()) if path.exists() else None
