"""The Python names of openai/mle-bench: import from `medalbench.compat` what you imported from `mlebench`."""

from medalbench.compat import data, grade, grade_helpers, registry, utils
from medalbench.compat.data import download_and_prepare_dataset, get_leaderboard, is_dataset_prepared
from medalbench.compat.grade import aggregate_reports, grade_csv, grade_jsonl, validate_submission
from medalbench.compat.grade_helpers import CompetitionReport, Grader, InvalidSubmissionError
from medalbench.compat.registry import Competition, Registry

__all__ = [
    "Competition",
    "CompetitionReport",
    "Grader",
    "InvalidSubmissionError",
    "Registry",
    "aggregate_reports",
    "data",
    "download_and_prepare_dataset",
    "get_leaderboard",
    "grade",
    "grade_csv",
    "grade_helpers",
    "grade_jsonl",
    "is_dataset_prepared",
    "registry",
    "utils",
    "validate_submission",
]
