"""A run in the reference's two formats: the list of submissions, and a grading report for each seed."""

import json
import re
from pathlib import Path

from msgspec.structs import replace

from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically, write_record
from medalbench.core.records import Grade
from medalbench.grading.reference_format import VARIANT_FIELDS, grading_report, with_variant
from medalbench.results.evaluation import refuse_sequential
from medalbench.results.setup import setup_of_run
from medalbench.store.layout import names_in
from medalbench.store.reader import Attempt, Run
from medalbench.store.reviews import load_audit_summary

_EXPERIMENTS = "runs/run_group_experiments.csv"
_OURS = re.compile(r"submission\.jsonl|seed-\d+_grading_report\.json")


def export(run: Run, folder: Path) -> list[Path]:
    """Write the files, and return those at the folder's top. `runs/` has the reports again, as run groups."""
    setup = setup_of_run(run)
    refuse_sequential(setup)
    if any(map(_OURS.fullmatch, names_in(folder))) or (folder / _EXPERIMENTS).exists():
        raise UsageError(f"{folder} already holds an export.", "Choose another folder, or empty this one.")
    variant = {name: value for name in VARIANT_FIELDS if (value := getattr(setup, name))}
    # The reference takes reports in the order of their names as seeds, so the numbers are of one width.
    width, per_seed = len(str(run.identity.seed_numbers[-1])), len(run.identity.competitions)
    experiment = re.sub(r"[^A-Za-z0-9._-]+", "-", setup.name)
    written, groups = [folder / "submission.jsonl"], ["experiment_id,run_group"]
    write_atomically(written[0], "".join(json.dumps(_entry(attempt) | variant) + "\n" for attempt in run.attempts))
    for place, seed in enumerate(run.identity.seed_numbers):
        attempts = run.attempts[place * per_seed : (place + 1) * per_seed]
        report = grading_report([with_variant(_grade(run, attempt), variant) for attempt in attempts])
        name = f"seed-{seed:0{width}}"
        written.append(folder / f"{name}_grading_report.json")
        write_record(written[-1], report)
        write_record(folder / "runs" / f"{experiment}_{name}" / written[-1].name, report)
        groups.append(f"{experiment},{experiment}_{name}")
    write_atomically(folder / _EXPERIMENTS, "\n".join(groups) + "\n")
    write_atomically(folder / "runs" / f"{experiment}.txt", "\n".join(run.identity.competitions) + "\n")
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
        percentile = None if grade.percentile is None else 0.0
        return replace(grade, message="An audit disqualified the attempt.", rank=None, percentile=percentile, **lost)
    return grade


def _if_there(path: Path) -> str | None:
    return str(path.resolve()) if path.exists() else None
