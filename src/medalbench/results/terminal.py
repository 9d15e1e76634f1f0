"""Reports and comparisons in the terminal. Every cell is printed as text, never as markup or control codes."""

import re
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from medalbench.core.text import counted, printable
from medalbench.results import tables, wording
from medalbench.results.comparison import Comparison
from medalbench.results.evaluation import GradedAttempt
from medalbench.results.notes import Note
from medalbench.results.report import Report
from medalbench.results.tables import Table
from medalbench.results.wording import MARKS, NO_RESULT, legend

PROSE_WIDTH = 110
_WHOLE_ROWS = 1000
_BOLD_ROWS = ("Any medal", "This report")
_RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")
MOST_MARKS = 16
_COLOURS = {"G": "bold yellow", "S": "bold", "B": "bold dark_orange3", "x": "red", "!": "magenta", "D": "red"}


class Printer:
    def __init__(self) -> None:
        self._console = Console(highlight=False)
        if not self._console.is_terminal:
            self._console.width = _WHOLE_ROWS

    def line(self, text: str, style: str = "") -> None:
        self._print(Text(printable(text), style), PROSE_WIDTH)

    def heading(self, text: str) -> None:
        print()
        self.line(text, "bold")

    def table(self, table: Table | None, spare: Sequence[str] = (), colours: Mapping[str, str] | None = None) -> None:
        """A narrow terminal loses the `spare` columns, one by one. `colours` are for signs in the second column."""
        if table is None:
            return
        for name in spare:
            if _width(table) > self._console.width:
                table = table.without(name)
        grid = Grid(box=_RULE_UNDER_HEADER, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0), border_style="dim")
        for place, name in enumerate(table.header):
            figures = place >= table.text_columns
            grid.add_column(_text(name), justify="right" if figures else "left", overflow="fold", no_wrap=figures)
        for row in table.rows:
            cells = [_text(cell, "bold" if row[0] in _BOLD_ROWS else "") for cell in row]
            for sign, colour in (colours or {}).items():
                cells[1].highlight_regex(re.escape(sign), colour)
            grid.add_row(*cells)
        self.heading(table.title)
        self._print(grid, _WHOLE_ROWS)
        if table.caption:
            self.line(table.caption, "dim")

    def pairs(self, title: str, pairs: Mapping[str, str]) -> None:
        self._labelled(title, [(label, _text(text)) for label, text in pairs.items()])

    def notes(self, title: str, notes: Sequence[Note]) -> None:
        names = [_text("\n" + "; ".join(note.names), "dim") if note.names else Text() for note in notes]
        self._labelled(title, [("*", _text(note.text) + named) for note, named in zip(notes, names, strict=True)])

    def _labelled(self, title: str, rows: Sequence[tuple[str, Text]]) -> None:
        grid = Grid.grid(padding=(0, 2))
        grid.add_column(style="dim", max_width=14)
        grid.add_column(overflow="fold")
        for label, text in rows:
            grid.add_row(_text(label), text)
        if rows:
            self.heading(title)
            self._print(grid, PROSE_WIDTH)

    def _print(self, content: RenderableType, width: int) -> None:
        with self._console.capture() as captured:
            self._console.print(content, width=min(width, self._console.width))
        encoding = self._console.encoding
        for line in captured.get().splitlines():
            print(line.rstrip().encode(encoding, "replace").decode(encoding))


def _text(text: str, style: str = "") -> Text:
    return Text(printable(text), style)


def _width(table: Table) -> int:
    return sum(max(map(len, column)) + 2 for column in zip(table.header, *table.rows, strict=True)) - 2


def print_reports(reports: Sequence[Report]) -> None:
    printer = Printer()
    for place, report in enumerate(reports):
        if place:
            print("\n")
        _print_report(printer, report)
    if len(reports) > 1:
        print()
        for table in (tables.what_differs(reports), tables.side_by_side(reports), tables.pair_tests(reports[0])):
            printer.table(table)


def _print_report(printer: Printer, report: Report) -> None:
    """The headline comes last, where the eye is when the output ends."""
    printer.line(f"{wording.title(report)}: {wording.scope(report)}", "bold")
    printer.pairs("Set-up", wording.card(report))
    printer.table(_competitions(report), spare=["Percentile", "Silver", "Median", "Gold"], colours=_COLOURS)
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
    rows = []
    for row in report.competitions:
        best = tables.best_of(attempts[row.id])
        thresholds = [row.gold_threshold, row.silver_threshold, row.bronze_threshold, row.median_threshold]
        rank = wording.rank(best, row.teams) or wording.NOTHING
        score = f"{wording.score(best.score)} {'↓' if row.lower_is_better else '↑'}" if best else wording.NOTHING
        name = f"{row.id} †" if row.leaks else row.id
        percentile = f"{row.percentile.mean:.1f}" if row.percentile else wording.NOTHING
        rows.append([name, _marks(attempts[row.id]), percentile, score, rank, *map(wording.score, thresholds)])
    header = ["", "Seeds", "Percentile", "Best score", "Rank", "Gold", "Silver", "Bronze", "Median"]
    key = [f"{mark} {meaning}" for mark, meaning in legend(report).values()]
    key += ["† known leak"] if any(row.leaks for row in report.competitions) else []
    table = Table("By competition", header, rows, ", ".join([*key, "↑ higher or ↓ lower is better"]), text_columns=2)
    table = table if report.suites["all"].percentile else table.without("Percentile")
    return table if any(attempt.rank for attempt in report.attempts) else table.without("Rank")


def _marks(attempts: Sequence[GradedAttempt | None]) -> str:
    marks = [MARKS[attempt.verdict if attempt else NO_RESULT][0] for attempt in attempts]
    if len(marks) <= MOST_MARKS:
        return "".join(marks)
    return " ".join(f"{marks.count(mark)}{mark}" for mark, _ in MARKS.values() if mark in marks)


def print_comparison(comparison: Comparison) -> None:
    printer, sides = Printer(), {"A": comparison.a, "B": comparison.b}
    printer.line(f"Any medal, paired on {counted(comparison.competitions, 'competition')}", "bold")
    for letter, side in sides.items():
        percentile = f"  percentile {wording.plus_minus(side.percentile)}" if side.percentile else ""
        named = f"{side.setup.name}, {counted(side.seeds, 'seed')}"
        printer.line(f"{letter}: {wording.plus_minus(side.any_medal)}%{percentile}  {named}")
    printer.table(tables.moved(comparison))
    printer.table(tables.setup_differences(comparison))
    for letter, side in sides.items():
        printer.notes(f"Notes on {letter}", side.notes)
    printer.heading(wording.difference(comparison))
    for sentence in wording.explanation(comparison):
        printer.line(sentence)
