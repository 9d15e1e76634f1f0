"""The sign for each verdict in a grid of competitions by seeds."""

from medalbench.results.report import Report

NO_RESULT = "no result"

MARKS = {
    "gold": ("G", "gold"),
    "silver": ("S", "silver"),
    "bronze": ("B", "bronze"),
    "above median": ("+", "above median"),
    "valid": ("·", "at or below median"),
    "invalid": ("x", "invalid"),
    "missing": ("-", "no submission"),
    "disqualified": ("D", "disqualified"),
    "error": ("!", "error, not the agent's"),
    NO_RESULT: ("?", "no result"),
}


def legend(report: Report) -> dict[str, tuple[str, str]]:
    """The marks that the report's grid holds."""
    used: set[str] = {attempt.verdict for attempt in report.attempts}
    return {
        verdict: mark
        for verdict, mark in MARKS.items()
        if verdict in used or (verdict == NO_RESULT and report.missing_attempts)
    }
