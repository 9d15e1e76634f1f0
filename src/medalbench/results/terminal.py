"""Reports and comparisons as the terminal shows them."""

from collections.abc import Sequence

from medalbench.core.text import counted
from medalbench.results import conclusion, tables, wording
from medalbench.results.comparison import Comparison
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.marks import MARKS, NO_RESULT, legend
from medalbench.results.printer import Printer
from medalbench.results.report import Report
from medalbench.results.tables import Table

MOST_MARKS = 16
_COLOURS = {"G": "bold yellow", "S": "bold", "B": "bold dark_orange3", "x": "red", "!": "magenta", "D": "red"}


def print_reports(reports: Sequence[Report]) -> None:
    printer = Printer()
    for place, report in enumerate(reports):
        if place:
            print("\n")
        _print_report(printer, report)
    if len(reports) > 1:
        print()
        printer.table(tables.side_by_side(reports))


def _print_report(printer: Printer, report: Report) -> None:
    """The headline comes last, where the eye is when the output ends."""
    printer.line(f"{wording.title(report)}: {wording.scope(report)}", "bold")
    printer.pairs("Set-up", wording.card(report))
    printer.table(_competitions(report), spare=["Silver", "Median", "Gold"], colours=_COLOURS)
    if len(report.categories) < len(report.competitions):
        printer.table(tables.categories(report, ["valid_submission", "above_median", "any_medal"]))
    for table in [tables.pass_at_k(report), *tables.curves(report)]:
        printer.table(table)
    printer.table(tables.published(report), spare=["Medium", "High"])
    if unrepaired := tables.without_repairs(report):
        printer.table(unrepaired.transposed())
    printer.table(tables.results(report).transposed())
    printer.line(wording.error_bars(report), "dim")
    printer.notes("Notes", report.notes)


def _competitions(report: Report) -> Table:
    attempts = tables.attempts_by_competition(report)
    ranked = any(attempt.rank for attempt in report.attempts)
    rows = []
    for row in report.competitions:
        best = tables.best_of(attempts[row.id])
        thresholds = [row.gold_threshold, row.silver_threshold, row.bronze_threshold, row.median_threshold]
        rank = wording.rank(best, row.teams) or wording.NOTHING
        score = f"{wording.score(best.score)} {'↓' if row.lower_is_better else '↑'}" if best else wording.NOTHING
        name = row.id + " †" * bool(row.leaks)
        rows.append([name, _marks(attempts[row.id]), score, *[rank] * ranked, *map(wording.score, thresholds)])
    header = ["", "Seeds", "Best score"] + ["Rank"] * ranked + ["Gold", "Silver", "Bronze", "Median"]
    key = [f"{mark} {meaning}" for mark, meaning in legend(report).values()]
    key += ["† known leak"] * any(row.leaks for row in report.competitions)
    return Table("By competition", header, rows, ", ".join([*key, "↑ higher or ↓ lower is better"]), text_columns=2)


def _marks(attempts: Sequence[GradedAttempt | None]) -> str:
    marks = [MARKS[attempt.verdict if attempt else NO_RESULT][0] for attempt in attempts]
    if len(marks) <= MOST_MARKS:
        return "".join(marks)
    return " ".join(f"{marks.count(mark)}{mark}" for mark, _ in MARKS.values() if mark in marks)


def print_comparison(comparison: Comparison) -> None:
    printer, sides = Printer(), {"A": comparison.a, "B": comparison.b}
    printer.line(f"Any medal, paired on {counted(comparison.competitions, 'competition')}", "bold")
    for letter, side in sides.items():
        printer.line(
            f"{letter}: {wording.plus_minus(side.any_medal)}%  {side.setup.name}, {counted(side.seeds, 'seed')}"
        )
    printer.table(conclusion.moved(comparison))
    printer.table(conclusion.setup_differences(comparison))
    for letter, side in sides.items():
        printer.notes(f"Notes on {letter}", side.notes)
    printer.heading(conclusion.headline(comparison))
    for sentence in conclusion.explanation(comparison):
        printer.line(sentence)
