"""The page's grid of competitions by seeds, with each score placed among its medal thresholds."""

from dataclasses import dataclass

from medalbench.results.evaluation import GradedAttempt
from medalbench.results.figures import CompetitionRow
from medalbench.results.report import Report
from medalbench.results.tables import attempts_by_competition, best_of

_COMPLEXITIES = ["low", "medium", "high", None]
_ZONES = 5


@dataclass(frozen=True)
class GridRow:
    competition: CompetitionRow
    attempts: list[GradedAttempt | None]
    best: GradedAttempt | None
    thresholds: list[float]
    dots: list[float]


def grid_of(report: Report) -> dict[str | None, list[GridRow]]:
    """Rows by complexity, the most medals first."""
    attempts = attempts_by_competition(report)
    groups: dict[str | None, list[GridRow]] = {complexity: [] for complexity in _COMPLEXITIES}
    for row in sorted(report.competitions, key=lambda row: -row.any_medal.mean):
        stated = [row.median_threshold, row.bronze_threshold, row.silver_threshold, row.gold_threshold]
        thresholds = [] if None in stated else [threshold or 0.0 for threshold in stated]
        scored = [one for one in attempts[row.id] if one and one.score is not None and not one.disqualified]
        dots = [position(attempt, thresholds) for attempt in scored if thresholds]
        groups[row.complexity].append(GridRow(row, attempts[row.id], best_of(scored), thresholds, dots))
    return {complexity: rows for complexity, rows in groups.items() if rows}


def position(attempt: GradedAttempt, thresholds: list[float]) -> float:
    """Percent along five equal zones: below the median, above it, bronze, silver and gold.

    A score lies in its verdict's zone. The two outer zones have no end, so there it only nears the edge.
    """
    flags = [True, attempt.above_median, attempt.any_medal, attempt.silver_medal, attempt.gold_medal]
    zone = max(place for place, flag in enumerate(flags) if flag)
    score = attempt.score or 0.0
    if zone in (0, _ZONES - 1):
        beyond = abs(score - thresholds[-1 if zone else 0])
        share = beyond / (beyond + abs(thresholds[-1] - thresholds[0]) or 1)
        share = share if zone else 1 - share
    else:
        start, end = thresholds[zone - 1], thresholds[zone]
        share = (score - start) / (end - start) if end != start else 0.5
    return round(100 * (zone + 0.08 + 0.84 * min(max(share, 0), 1)) / _ZONES, 1)
