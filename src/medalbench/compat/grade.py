"""`mlebench.grade`."""

import logging
from pathlib import Path
from typing import Any

import msgspec

from medalbench.catalog import Catalog
from medalbench.compat.grade_helpers import CompetitionReport
from medalbench.compat.registry import Competition, Registry
from medalbench.compat.registry import registry as default_registry
from medalbench.core.records import Grade
from medalbench.data.layout import DataDir
from medalbench.grading.batch import grade_entries, grade_listed_file
from medalbench.grading.reference_format import read_entries, totals_of, write_grading_report

_log = logging.getLogger(__name__)


def grade_csv(path_to_submission: Path, competition: Competition) -> CompetitionReport:
    """Raises ValueError if the fault is not the submission's, as for unprepared data."""
    grade = _grade(path_to_submission, competition)
    if not grade.valid_submission:
        _log.warning("Invalid submission: %s", grade.message)
    return CompetitionReport.from_dict(msgspec.structs.asdict(grade))


def validate_submission(submission: Path, competition: Competition) -> tuple[bool, str]:
    grade = _grade(submission, competition)
    return grade.valid_submission, grade.message if grade.valid_submission else f"Submission invalid! {grade.message}"


def grade_jsonl(path_to_submissions: Path, output_dir: Path, registry: Registry = default_registry) -> None:
    grades = grade_entries(read_entries(Path(path_to_submissions)), Catalog(), DataDir(registry.get_data_dir()), "v1")
    write_grading_report(Path(output_dir), grades)


def aggregate_reports(competition_reports: list[CompetitionReport]) -> dict[str, Any]:
    return {**totals_of(competition_reports), "competition_reports": [each.to_dict() for each in competition_reports]}


def _grade(path: Path, competition: Competition) -> Grade:
    grade = grade_listed_file(competition._file_grader, Path(path))
    if grade.status == "error":
        raise ValueError(grade.message)
    return grade
