"""A report as CSV: a row for each planned attempt."""

import csv
import io
import re
from collections.abc import Sequence

from medalbench.core.text import printable
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.report import Report
from medalbench.results.tables import attempts_by_competition
from medalbench.results.wording import NO_RESULT

_THRESHOLDS = [f"{name}_threshold" for name in ("gold", "silver", "bronze", "median")]
_OF_COMPETITION = ["complexity", "category", *_THRESHOLDS, "medal_source"]
_OF_GRADE = ["score", "is_lower_better", "rank", "status"]
_OF_ATTEMPT = [*_OF_GRADE, "outcome", "seconds", "tokens", "cost", "repairs", "message"]
_HEADER = [
    "run",
    "edition",
    "competition_id",
    "seed",
    "verdict",
    "any_medal",
    *_OF_ATTEMPT,
    *_OF_COMPETITION,
    "known_leak",
    "unverified",
]


def to_csv(reports: Sequence[Report]) -> str:
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(_HEADER)
    for report in reports:
        attempts = attempts_by_competition(report)
        for row in report.competitions:
            competition = [*(getattr(row, name) for name in _OF_COMPETITION), bool(row.leaks)]
            for seed, attempt in enumerate(attempts[row.id]):
                cells = [report.setup.name, report.setup.edition, row.id, seed, *_of_attempt(attempt), *competition]
                cells.append(attempt and attempt.unverified)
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
