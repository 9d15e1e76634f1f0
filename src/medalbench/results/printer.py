"""Tables and prose in the terminal. Every cell is printed as text, never as markup or control codes."""

import re
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console, RenderableType
from rich.table import Table as Grid
from rich.text import Text

from medalbench.core.text import printable
from medalbench.results.notes import Note
from medalbench.results.tables import Table

PROSE_WIDTH = 110
_WHOLE_ROWS = 1000
_BOLD_ROWS = ("Any medal", "This report")
_RULE_UNDER_HEADER = box.Box("    \n    \n ── \n    \n    \n    \n    \n    \n")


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
