"""A report and a comparison as the page shows them, in the terminal's own tables and words."""

from typing import Any

from medalbench.catalog import Catalog
from medalbench.core.errors import MedalbenchError
from medalbench.results import tables, wording
from medalbench.results.comparison import compare
from medalbench.results.evaluation import Evaluation
from medalbench.results.figures import CompetitionRow
from medalbench.results.report import Report
from medalbench.results.viewer.grid import Scale


def figures_of(report: Report) -> dict[str, Any]:
    whole = report.suites["all"]
    shown = (tables.results, tables.without_repairs, tables.published, tables.categories)
    return {
        "scope": wording.scope(report),
        "rate": whole.any_medal,
        "interval": whole.interval,
        "percentile": whole.percentile,
        "error_bars": wording.error_bars(report),
        "notes": report.notes,
        "tables": [table for make in shown if (table := make(report))],
        "card": wording.card(report),
        "pass_at_k": list(report.pass_at_k.values()),
        "by_time": report.by_time,
        "by_cost": report.by_cost,
        "competitions": {row.id: _competition(row) for row in report.competitions},
    }


def _competition(row: CompetitionRow) -> dict[str, Any]:
    stated = (row.median_threshold, row.bronze_threshold, row.silver_threshold, row.gold_threshold)
    known = tuple(threshold for threshold in stated if threshold is not None)
    scale = Scale(known, row.lower_is_better) if known == stated else None
    return {"metric": row.metric, "complexity": row.complexity, "leaks": row.leaks, "scale": scale}


def verdict_on(a: Evaluation, b: Evaluation, catalog: Catalog) -> dict[str, Any]:
    """Where two runs do not compare, the page says why."""
    try:
        comparison = compare(a, b, catalog)
    except MedalbenchError as error:
        return {"headline": "These two cannot be compared.", "sentences": [error.cause], "moved": {}, "tables": []}
    return {
        "headline": wording.difference(comparison),
        "sentences": list(wording.explanation(comparison)),
        "moved": {move.competition_id: move.difference for move in comparison.moved},
        "tables": list(filter(None, [tables.setup_differences(comparison)])),
    }
