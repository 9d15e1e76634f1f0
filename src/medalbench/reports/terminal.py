"""Reports and comparisons in the terminal. Every cell is printed as text, never as markup or control codes."""

import re
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.padding import Padding
from rich.table import Table as Grid
from rich.text import Text

from medalbench.analysis.comparison import Comparison
from medalbench.analysis.evaluation import GradedAttempt
from medalbench.analysis.figures import Report
from medalbench.analysis.notes import Note
from medalbench.core.text import counted, printable
from medalbench.reports import conclusion, tables, wording
from medalbench.reports.marks import MARKS, NO_RESULT, legend
from medalbench.reports.tables import Table

PROSE_WIDTH = 110
MOST_MARKS = 16
_COLOURS = {
    "G": "bold yellow",
    "S": "bold bright_white",
    "B": "bold dark_orange3",
    "x": "red",
    "!": "magenta",
    "D": "red",
}
_RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


class Printer:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        self._prose_width = min(self._console.width, PROSE_WIDTH) if self._console.is_terminal else PROSE_WIDTH
        if not self._console.is_terminal:
            # A file or a pipe gets whole rows.
            self._console.width = 1000

    def line(self, text: str, style: str = "", indent: int = 0) -> None:
        self._print(Padding.indent(Text(printable(text), style), indent), self._prose_width)

    def heading(self, text: str) -> None:
        self._console.line()
        self.line(text, "bold")

    def table(self, table: Table | None, marks_in: int | None = None) -> None:
        if table is None:
            return
        self.heading(table.title)
        grid = Grid(box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), border_style="dim")
        for place, name in enumerate(table.header):
            grid.add_column(
                Text(printable(name)), justify="left" if place < table.text_columns else "right", overflow="fold"
            )
        for row in table.rows:
            cells = [Text(printable(cell), "bold" if row[0] in ("Any medal", "This report") else "") for cell in row]
            for mark, colour in _COLOURS.items() if marks_in is not None else ():
                cells[marks_in or 0].highlight_regex(re.escape(mark), colour)
            grid.add_row(*cells)
        self._print(grid, self._console.width)
        if table.caption:
            self.line(table.caption, "dim")

    def pairs(self, title: str, pairs: Mapping[str, str]) -> None:
        self.heading(title)
        grid = Grid.grid(padding=(0, 2))
        grid.add_column(style="dim", max_width=14)
        grid.add_column(overflow="fold")
        for label, text in pairs.items():
            grid.add_row(Text(label), Text(printable(text)))
        self._print(grid, self._prose_width)

    def notes(self, title: str, notes: Sequence[Note]) -> None:
        if notes:
            self.pairs(title, {})
        grid = Grid.grid(padding=(0, 1))
        grid.add_column()
        grid.add_column(overflow="fold")
        for note in notes:
            names = Text(printable("\n" + "; ".join(note.names)), "dim") if note.names else Text()
            grid.add_row("*", Text(printable(note.text)) + names)
        self._print(grid, self._prose_width)

    def _print(self, content: Grid | Padding, width: int) -> None:
        with self._console.capture() as captured:
            self._console.print(content, width=width)
        for line in captured.get().splitlines():
            print(line.rstrip().encode(self._console.encoding, "replace").decode(self._console.encoding))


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
    printer.table(_competitions(report), marks_in=1)
    if len(report.categories) < len(report.competitions):
        printer.table(tables.categories(report, ["valid_submission", "above_median", "gold_medal", "any_medal"]))
    for table in [tables.pass_at_k(report), *tables.curves(report), tables.published(report)]:
        printer.table(table)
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
        rank = f"{best.rank}/{row.teams}" if best and best.rank else wording.NOTHING
        direction = "" if not best else " ↓" if row.lower_is_better else " ↑"
        rows.append(
            [
                row.id + " †" * bool(row.leaks),
                _marks(attempts[row.id]),
                wording.score(best.score if best else None) + direction,
            ]
            + [rank] * ranked
            + [wording.score(threshold) for threshold in thresholds]
        )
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
