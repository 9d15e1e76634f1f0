"""Progress of long work, on standard error."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import TYPE_CHECKING

from medalbench.core.text import printable

if TYPE_CHECKING:
    from rich.progress import Progress


def tell(message: str) -> None:
    print(printable(message), file=sys.stderr, flush=True)


@contextmanager
def progress_bars(*, of_bytes: bool = False) -> Iterator["Progress | None"]:
    """Bars that vanish at the end, or None where standard error is no terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich import progress as rich
    from rich.console import Console

    amount = rich.DownloadColumn(binary_units=True) if of_bytes else rich.MofNCompleteColumn()
    pace = rich.TransferSpeedColumn() if of_bytes else rich.TimeRemainingColumn()
    columns = rich.TextColumn("{task.description}", markup=False), rich.BarColumn(), amount, pace
    with rich.Progress(*columns, console=Console(stderr=True), transient=True, redirect_stdout=False) as bars:
        yield bars


@contextmanager
def counting(what: str, total: int) -> Iterator[Callable[[], None]]:
    """A function to call after each item. It moves a bar on a terminal, and writes nothing to a log."""
    with progress_bars() as bars:
        yield partial(bars.advance, bars.add_task(what, total=total)) if bars else lambda: None
