"""A report as Markdown, beginning with a row in the form of the public leaderboard."""

import re
from collections.abc import Sequence

from medalbench.core.text import printable
from medalbench.results import tables, wording
from medalbench.results.report import PAPER_SUITES, Report
from medalbench.results.tables import Table

_SUITES = ["Low == Lite (%)", "Medium (%)", "High (%)", "All (%)"]
_LEADERBOARD = ["Agent", "LLM(s) used", *_SUITES, "Running Time (hours)", "Date"]
_LEADERBOARD += ["Known Leakage", "Source Code Available", "Grading Reports Available"]


def to_markdown(reports: Sequence[Report]) -> str:
    rows = [_leaderboard_row(report, named=len(reports) > 1) for report in reports]
    blocks = [_table(Table("", _LEADERBOARD, rows, text_columns=2))]
    if len(reports) > 1:
        for table in filter(
            None, [tables.side_by_side(reports), tables.what_differs(reports), tables.pair_tests(reports[0])]
        ):
            blocks += filter(None, [f"### {table.title}", _table(table), _escaped(table.caption)])
    for report in reports:
        blocks.append(f"### {_escaped(wording.title(report))}: {wording.scope(report)}")
        blocks += [_table(tables.results(report)), wording.error_bars(report)]
        if unrepaired := tables.without_repairs(report):
            blocks += [unrepaired.caption, _table(unrepaired)]
        notes = [f"{note.text} {'; '.join(note.names)}".strip() for note in report.notes]
        blocks.append("\n".join(f"- {_escaped(note)}" for note in notes))
        blocks.append(_table(Table("", ["Set-up", ""], list(wording.card(report).items()), text_columns=2)))
    return "\n\n".join(blocks) + "\n"


def _leaderboard_row(report: Report, *, named: bool) -> list[str]:
    """A suite's cell is filled only where the suite is whole. A pasted row loses the notes, so it names the gravest."""
    setup = report.setup
    # The column is for agents that had the test labels, or their scores, to work with.
    leakage = setup.scored_submissions or any(attempt.won and attempt.known_leaks for attempt in report.attempts)
    return [
        (setup.agent.name if setup.agent and not named else wording.title(report))
        + "".join(f" ({caveat})" for caveat in wording.caveats(report)),
        ", ".join(setup.models) or wording.NOTHING,
        *(wording.plus_minus(report.suites[key].any_medal if key in report.suites else None) for key in PAPER_SUITES),
        f"{setup.limits.time_seconds / 3600:.3g}" if setup.limits else wording.NOTHING,
        setup.date or wording.NOTHING,
        "✓" if leakage else "-",
        # Only the author knows whether the source is public. `export` writes the grading reports.
        "X",
        "✓",
    ]


def _table(table: Table) -> str:
    rule = ["---" if place < table.text_columns else "---:" for place in range(len(table.header))]
    rows = [list(map(_escaped, table.header)), rule, *(list(map(_escaped, row)) for row in table.rows)]
    return "\n".join(f"| {' | '.join(row)} |" for row in rows)


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(printable(text).split()))
