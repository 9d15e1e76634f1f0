"""A report as CSV: a row for each planned attempt."""

import csv
import io
import re
from collections.abc import Sequence

from medalbench.core.text import printable
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.marks import NO_RESULT
from medalbench.results.report import Report
from medalbench.results.tables import attempts_by_competition

_OF_COMPETITION = [
    "complexity",
    "category",
    "gold_threshold",
    "silver_threshold",
    "bronze_threshold",
    "median_threshold",
]
_OF_ATTEMPT = [
    "score",
    "is_lower_better",
    "rank",
    "status",
    "outcome",
    "seconds",
    "tokens",
    "cost",
    "repairs",
    "message",
]
_HEADER = [
    "run",
    "edition",
    "competition_id",
    "seed",
    "verdict",
    "any_medal",
    *_OF_ATTEMPT,
    *_OF_COMPETITION,
    "medal_source",
    "known_leak",
]


def to_csv(reports: Sequence[Report]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_HEADER)
    for report in reports:
        attempts = attempts_by_competition(report)
        for row in report.competitions:
            competition = [*(getattr(row, name) for name in _OF_COMPETITION), row.medal_source, bool(row.leaks)]
            for seed, attempt in enumerate(attempts[row.id]):
                cells = [report.setup.name, report.setup.edition, row.id, seed, *_of_attempt(attempt), *competition]
                writer.writerow(map(_inert, cells))
    return text.getvalue()


def _of_attempt(attempt: GradedAttempt | None) -> list[object]:
    if attempt is None:
        return [NO_RESULT, False, *[None] * len(_OF_ATTEMPT)]
    return [attempt.verdict, attempt.won, *(getattr(attempt, name) for name in _OF_ATTEMPT)]


def _inert(value: object) -> object:
    """A spreadsheet runs text that begins like a formula, unless an apostrophe comes first."""
    if isinstance(value, tuple):
        value = "; ".join(value)
    if not isinstance(value, str):
        return value
    text = " ".join(printable(value).split())
    # Where the list separator is a semicolon, a spreadsheet starts a new cell after each one.
    return re.sub(r"(^|;)([ \"]*[=+\-@])", r"\1'\2", text)
