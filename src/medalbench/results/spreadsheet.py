"""A report as CSV: a row for each planned attempt."""

import csv
import io
import re
from collections.abc import Sequence

from medalbench.core.text import printable
from medalbench.grading.reference_format import VARIANT_FIELDS
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.report import Report
from medalbench.results.setup import Setup
from medalbench.results.tables import attempts_by_competition
from medalbench.results.wording import NO_RESULT

_THRESHOLDS = [f"{name}_threshold" for name in ("gold", "silver", "bronze", "median")]
_OF_COMPETITION = ["complexity", "category", *_THRESHOLDS, "medal_source"]
_OF_GRADE = ["score", "is_lower_better", "rank", "status"]
_OF_ATTEMPT = [*_OF_GRADE, "outcome", "seconds", "tokens", "cost", "repairs", "message"]
_OF_LIMITS = {
    "time_limit_seconds": "time_seconds",
    "step_limit": "steps",
    "cpus": "cores",
    "memory_bytes": "memory",
    "gpus": "gpus",
    "max_cost": "max_cost",
    "max_tokens": "max_tokens",
}
_OF_SETUP = ["models", "network", "sandbox", "isolated", "image", "description", "split_key_digests", *VARIANT_FIELDS]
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
    """The set-up's columns come last, with one for each setting of the agents."""
    setups = [_of_setup(report.setup) for report in reports]
    columns = list(dict.fromkeys(name for setup in setups for name in setup))
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_inert, [*_HEADER, "percentile", "ranked_against", *columns]))
    for report, setup in zip(reports, setups, strict=True):
        attempts = attempts_by_competition(report)
        for row in report.competitions:
            competition = [*(getattr(row, name) for name in _OF_COMPETITION), bool(row.leaks)]
            for seed, attempt in zip(report.seed_numbers, attempts[row.id], strict=True):
                percentile = row.percentile and (attempt.percentile or 0.0 if attempt else 0.0)
                cells = [report.setup.name, report.setup.edition, row.id, seed, *_of_attempt(attempt), *competition]
                cells += [attempt and attempt.unverified, percentile, report.against, *map(setup.get, columns)]
                writer.writerow(map(_inert, cells))
    return text.getvalue()


def _of_setup(setup: Setup) -> dict[str, object]:
    agent, limits = setup.agent, setup.limits
    return {
        "agent": agent and agent.name,
        "agent_digest": agent and agent.digest,
        "command": agent and agent.command,
        **{column: limits and getattr(limits, field) for column, field in _OF_LIMITS.items()},
        **{name: getattr(setup, name) for name in _OF_SETUP},
        **{f"set.{key}": value for key, value in sorted(agent.settings.items() if agent else ())},
    }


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
