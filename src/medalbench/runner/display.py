"""A run's status as text: a table for `status`, and the live view during `run`."""

import shlex
import shutil
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING

from medalbench.core.quantities import format_dollars, format_duration
from medalbench.core.text import aligned, counted, printable
from medalbench.store.logs import last_lines
from medalbench.store.status import UNDER_WAY, AttemptStatus, RunStatus

if TYPE_CHECKING:
    from rich.live import Live

_MOST_ROWS = 100
_MOST_NOTES = 10
_LAST_LINES = 10
_LOG_EVERY_SECONDS = 600.0


def format_status(status: RunStatus) -> str:
    """A long run's table keeps to the attempts that are under way or went wrong."""
    rows = status.attempts
    if len(rows) > _MOST_ROWS:
        rows = [row for row in rows if row.state in UNDER_WAY] + [
            row for row in rows if row.state not in (*UNDER_WAY, "waiting") and (row.detail or row.status != "graded")
        ]
    shown = rows[:_MOST_ROWS]
    hidden = (
        [f"({status.total - len(shown):,} more attempts; `status --json` lists all)"]
        if len(shown) < status.total
        else []
    )
    notes = [f"{row.name}: {_one_line(row.detail)}" for row in shown if row.detail][:_MOST_NOTES]
    blocks = [[*_table(shown), *hidden], [*notes, *status.damage[:_MOST_NOTES]], [summary(status)]]
    return printable("\n\n".join("\n".join(block) for block in blocks if block))


def summary(status: RunStatus) -> str:
    states = ", ".join(
        f"{count:,} {state}" for state, count in sorted(status.states.items(), key=lambda item: -item[1])
    )
    parts = [f"{status.finished:,} of {counted(status.total, 'attempt')} done ({states})"]
    if status.finished:
        parts.append(counted(sum(row.medal is not None for row in status.attempts), "medal"))
    if status.tokens:
        parts.append(
            f"{status.tokens:,} tokens, {'cost unknown' if status.cost is None else format_dollars(status.cost)}"
        )
    if status.seconds_left:
        parts.append(f"{'about' if status.finished else 'up to'} {format_duration(status.seconds_left)} left")
    return "; ".join(parts) + "."


def one_line(row: AttemptStatus) -> str:
    said = f"{row.name}: {row.state} after {format_duration(row.seconds)}, {_verdict(row)}."
    return f"{said} {_one_line(row.detail)}".strip()


def resume_command(path: Path) -> str:
    return f"medalbench resume {shown_path(path)}"


def shown_path(path: Path) -> str:
    """As a user would type it here."""
    here = Path.cwd()
    typed = str(path.relative_to(here) if path.is_relative_to(here) else path)
    return shlex.quote(f"./{typed}" if typed.startswith("-") else typed)


def _table(rows: Sequence[AttemptStatus]) -> list[str]:
    columns = {
        "attempt": [row.name for row in rows],
        "state": [row.state + (" (outage)" if row.outage else "") for row in rows],
        "try": [str(row.tries) if row.tries > 1 else "" for row in rows],
        "time": [format_duration(row.seconds) if row.seconds else "" for row in rows],
        "tokens": [f"{row.tokens:,}" if row.tokens else "" for row in rows],
        "cost": ["" if row.cost is None else format_dollars(row.cost) for row in rows],
        "result": [_verdict(row) for row in rows],
    }
    shown = [[title, *cells] for title, cells in columns.items() if any(cells)]
    sides = "".join(">" if column[0] in ("try", "time", "tokens", "cost") else "<" for column in shown)
    return aligned(list(zip(*shown, strict=True)), sides)


def _verdict(row: AttemptStatus) -> str:
    if row.score is not None:
        return f"score {row.score:.10g}, {row.medal or 'no medal'}"
    words = {"missing": "no submission", "invalid": "invalid submission", "error": "not graded"}
    return words.get(row.status or "", "")


def _one_line(text: str) -> str:
    line = " ".join(text.split())
    return line if len(line) <= 300 else line[:300] + "..."


class Display:
    """Progress on standard error: a line for each event, above a live table on a terminal."""

    def __init__(self, live: "Live | None" = None) -> None:
        self._live = live
        self._last_lines: list[str] = []
        self._shown = time.monotonic()

    def say(self, text: str) -> None:
        # A run outlives its log: that may lie on the full disk, or be a pipe that nobody reads any more.
        with suppress(OSError):
            if self._live:
                self._live.console.out(printable(text), highlight=False)
            else:
                print(printable(text), file=sys.stderr, flush=True)

    def show_last_lines(self, log: Path) -> None:
        """Show how a failed agent's output ended, unless the one before it ended the same way."""
        lines = last_lines(log, _LAST_LINES)
        if lines and lines != self._last_lines:
            self.say("\n".join(f"  | {line}" for line in lines))
        self._last_lines = lines

    def refresh(self, status: Callable[[], RunStatus]) -> None:
        if time.monotonic() - self._shown < (0.2 if self._live else _LOG_EVERY_SECONDS):
            return
        self._shown, now = time.monotonic(), status()
        if self._live is None:
            self.say(summary(now))
            return
        from rich.text import Text

        under_way = [row for row in now.attempts if row.state in UNDER_WAY][
            : max(1, shutil.get_terminal_size().lines - 5)
        ]
        with suppress(OSError):
            self._live.update(Text(printable("\n".join(["", *_table(under_way), summary(now)]))), refresh=True)


@contextmanager
def open_display() -> Iterator[Display]:
    if not sys.stderr.isatty():
        yield Display()
        return
    from rich.console import Console
    from rich.live import Live

    with Live(console=Console(stderr=True), transient=True, auto_refresh=False, redirect_stdout=False) as live:
        yield Display(live)
