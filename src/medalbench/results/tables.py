"""A report's tables as plain text cells, which the terminal, Markdown and the page each lay out in their own way."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace

from medalbench.core.quantities import format_dollars, format_duration
from medalbench.results.comparison import Comparison
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.figures import Curve, Figures, Rates, rate_at
from medalbench.results.report import PAPER_SUITES, PERIODS, Report
from medalbench.results.setup import conditions
from medalbench.results.statistics import LEVEL, PairedTest
from medalbench.results.wording import COLUMNS, NOTHING, label, p_value, plus_minus, span

CHECKPOINTS = 6
CORRECTION = (
    "Paired by competition. Each p is corrected for all pairs and both measures (Holm), so the chance that any * is "
    "false is at most 5%."
)


@dataclass(frozen=True)
class Table:
    """The first `text_columns` columns hold text, and the others figures."""

    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    caption: str = ""
    text_columns: int = 1

    def transposed(self) -> "Table":
        header, *rows = zip(self.header, *self.rows, strict=True)
        return replace(self, header=header, rows=rows)

    def without(self, column: str) -> "Table":
        kept = [place for place, name in enumerate(self.header) if name != column]
        header, *rows = ([row[place] for place in kept] for row in [self.header, *self.rows])
        return replace(self, header=header, rows=rows)


def results(report: Report) -> Table:
    """The paper's table, the any-medal rate's interval, and the rate without the medals that a leak may explain."""
    suites, no_leaks = _distinct_suites(report), "Without † medals"
    rows = [
        [
            one.label,
            *_cells(one),
            span(one.interval),
            plus_minus(one.without_leaks or one.any_medal),
            plus_minus(one.percentile),
        ]
        for one in suites
    ]
    table = Table("Results (%)", ["", *COLUMNS.values(), "95% interval", no_leaks, "Percentile"], rows)
    table = table if any(figures.percentile for figures in suites) else table.without("Percentile")
    return table if any(figures.without_leaks for figures in suites) else table.without(no_leaks)


def without_repairs(report: Report) -> Table | None:
    suites = _distinct_suites(report)
    if not any(figures.without_repairs for figures in suites):
        return None
    rows = [[figures.label, *_cells(figures.without_repairs or figures)] for figures in suites]
    return Table("Without repairs (%)", ["", *COLUMNS.values()], rows, "A repaired file counts as invalid here.")


def categories(report: Report, columns: Iterable[str] = COLUMNS) -> Table | None:
    if len(report.categories) < 2:
        return None
    largest_first = sorted(report.categories.values(), key=lambda figures: -figures.competitions)
    rows = [
        [f"{one.label} ({one.competitions})", *_cells(one, columns), plus_minus(one.percentile)]
        for one in largest_first
    ]
    table = Table("By category (%)", ["", *(COLUMNS[column] for column in columns), "Percentile"], rows)
    return table if report.suites["all"].percentile else table.without("Percentile")


def published(report: Report) -> Table | None:
    if not report.published:
        return None
    suites = [suite for suite in PAPER_SUITES if suite in report.suites]
    ours = ("This report", report.setup.date or NOTHING, [report.suites[suite].any_medal for suite in suites])
    theirs = [
        (f"{row.agent}, {row.model}", row.date, [row.suites[suite] for suite in suites]) for row in report.published
    ]
    ranked = sorted([ours, *theirs], key=lambda row: -row[2][-1].mean)
    return Table(
        "Beside published results (any medal, %)",
        ["", "Date", *(PAPER_SUITES[suite] for suite in suites)],
        [[name, date, *map(plus_minus, rates)] for name, date, rates in ranked],
        "A selection from the MLE-bench leaderboard, at 24 hours an attempt. Set-ups differ, so this is no test.",
        text_columns=2,
    )


def pass_at_k(report: Report) -> Table | None:
    if report.seeds < 2:
        return None
    shown = [k for k in range(1, report.seeds + 1) if k <= 4 or k.bit_count() == 1 or k == report.seeds]
    rows = [["%", *(f"{report.pass_at_k[str(k)]:.2f}" for k in shown)]]
    return Table("A medal within k attempts (pass@k)", ["k", *map(str, shown)], rows)


def curves(report: Report) -> list[Table]:
    kinds = [("time", report.by_time, format_duration), ("cost", report.by_cost, format_dollars)]
    return [_checkpoints(name, curve, write) for name, curve, write in kinds if curve]


def side_by_side(reports: Sequence[Report]) -> Table:
    suites = [suite for suite in PAPER_SUITES if any(suite in report.suites for report in reports)]
    suites = [suite for suite in suites if any(_is_part(report, suite) for report in reports)]
    rows = [
        [
            label(report),
            report.suites["all"].label,
            str(report.seeds),
            *(plus_minus(report.suites[suite].any_medal if suite in report.suites else None) for suite in suites),
            plus_minus(report.suites["all"].any_medal),
            span(report.suites["all"].interval),
            plus_minus(report.suites["all"].percentile),
        ]
        for report in reports
    ]
    same = len({tuple(row.id for row in report.competitions) for report in reports}) == 1
    caption = "" if same else "These cover different competitions, so their rates do not compare."
    if len({report.setup.variant for report in reports}) > 1:
        caption = f"{caption} A variant of the task, in brackets, does not compare with the others.".strip()
    header = ["", "On", "Seeds", *(PAPER_SUITES[suite] for suite in suites), "Any medal", "95% interval", "Percentile"]
    table = Table("Side by side (%)", header, rows, caption, text_columns=2)
    return table if any(report.suites["all"].percentile for report in reports) else table.without("Percentile")


def what_differs(reports: Sequence[Report]) -> Table | None:
    """A column for each condition or agent's setting that is not the same in all runs."""
    runs = [(report.setup, report.setup.agent) for report in reports if report.setup.agent]
    stated = [
        conditions(setup) | {"Settings": ""} | {f"set.{key}": value for key, value in agent.settings.items()}
        for setup, agent in runs
    ]
    names = dict.fromkeys(name for one in stated for name in one)
    varying = [name for name in names if len({one.get(name) for one in stated}) > 1]
    rows = [
        [setup.name, *(one.get(name, NOTHING) for name in varying)]
        for (setup, _), one in zip(runs, stated, strict=True)
    ]
    return Table("What differs", ["", *varying], rows, text_columns=1 + len(varying)) if varying else None


def pair_tests(report: Report) -> Table | None:
    """The tests between the runs of a report and those beside it."""

    def cell(test: PairedTest | None, corrected: float | None) -> str:
        if test is None or corrected is None:
            return NOTHING
        return f"{test.difference:+.2f}, {p_value(corrected)}{' *' if corrected <= LEVEL else ''}"

    rows = [
        [pair.a, pair.b, cell(pair.any_medal, pair.any_medal_p), cell(pair.percentile, pair.percentile_p)]
        for pair in report.pairs
    ]
    caption = f"{CORRECTION} For one pair in detail, run: medalbench compare A B"
    table = Table("B minus A (points)", ["A", "B", "Any medal", "Percentile"], rows, caption, text_columns=4)
    if not rows:
        return None
    return table if any(pair.percentile for pair in report.pairs) else table.without("Percentile")


def attempts_by_competition(report: Report) -> dict[str, list[GradedAttempt | None]]:
    """A place for each of the report's `seed_numbers`, empty where there is no result."""
    grid: dict[str, list[GradedAttempt | None]] = defaultdict(lambda: [None] * report.seeds)
    places = {seed: place for place, seed in enumerate(report.seed_numbers)}
    for attempt in report.attempts:
        grid[attempt.competition_id][places[attempt.seed]] = attempt
    return grid


def best_of(attempts: Iterable[GradedAttempt | None]) -> GradedAttempt | None:
    scored = [attempt for attempt in attempts if attempt and attempt.score is not None and not attempt.disqualified]
    return max(scored, key=lambda one: (one.score or 0) * (-1 if one.is_lower_better else 1), default=None)


def _is_part(report: Report, suite: str) -> bool:
    return suite in report.suites and report.suites[suite].competitions < len(report.competitions)


def _distinct_suites(report: Report) -> list[Figures]:
    return [figures for key, figures in report.suites.items() if key in ("all", *PERIODS) or _is_part(report, key)]


def _cells(rates: Rates, columns: Iterable[str] = COLUMNS) -> list[str]:
    return [plus_minus(getattr(rates, column)) for column in columns]


def _checkpoints(name: str, curve: Curve, write: Callable[[float], str]) -> Table:
    limits = [curve[-1].at * (step / CHECKPOINTS) for step in range(1, CHECKPOINTS + 1)]
    rows = [["%", *(f"{rate_at(curve, limit):.2f}" for limit in limits)]]
    return Table(f"Any medal, had each attempt stopped at this {name}", [name, *map(write, limits)], rows)


def moved(comparison: Comparison) -> Table | None:
    seeds_a, seeds_b = comparison.a.seeds, comparison.b.seeds
    rows = [
        [move.competition_id, f"{move.medals_a}/{seeds_a}", f"{move.medals_b}/{seeds_b}", f"{move.difference:+.0f}"]
        for move in comparison.moved
    ]
    return Table("Competitions that moved (seeds with a medal)", ["", "A", "B", "Points"], rows) if rows else None


def setup_differences(comparison: Comparison) -> Table | None:
    rows = [[label, *pair] for label, pair in (comparison.setup_differences or {}).items()]
    return Table("What differed in the set-ups", ["", "A", "B"], rows, text_columns=3) if rows else None
