"""How far each competition is: live bars on a terminal, and a line now and then in a log."""

import sys
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from rich.console import Console
from rich.progress import BarColumn, DownloadColumn, Progress, TextColumn, TransferSpeedColumn

from medalbench.core.progress import tell
from medalbench.core.quantities import format_size

_SECONDS_BETWEEN_LINES = 30


class Step:
    """One competition's download or preparation. Reporting progress is also where a worker learns of Ctrl-C."""

    def __init__(self, bars: Progress, label: str, total: int | None, stopping: threading.Event) -> None:
        self._bars, self._label, self._stopping = bars, label, stopping
        self.task = bars.add_task(label, total=total)
        self._done = 0
        self._shown_at = self._logged_at = time.monotonic()

    def advance(self, size: int) -> None:
        self.update(self._done + size, None)

    def update(self, done: int, total: int | None) -> None:
        if self._stopping.is_set():
            raise KeyboardInterrupt
        self._done, now = done, time.monotonic()
        if now - self._shown_at > 0.1:
            self._shown_at = now
            self._bars.update(self.task, completed=done, total=total)
        if self._bars.disable and now - self._logged_at > _SECONDS_BETWEEN_LINES:
            self._logged_at = now
            tell(f"{self._label}: {format_size(done)}{f' of {format_size(total)}' if total else ''}")


class PreparationProgress:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        columns = (
            TextColumn("{task.description}", markup=False),
            BarColumn(),
            DownloadColumn(True),
            TransferSpeedColumn(),
        )
        self._bars = Progress(
            *columns,
            console=Console(stderr=True),
            transient=True,
            redirect_stdout=False,
            disable=not sys.stderr.isatty(),
        )

    def __enter__(self) -> Self:
        if not self._bars.disable:
            self._bars.start()
        return self

    def __exit__(self, *_: object) -> None:
        if not self._bars.disable:
            self._bars.stop()

    def stop_workers(self) -> None:
        self._stopping.set()

    @contextmanager
    def step(self, label: str, total: int | None = None) -> Iterator[Step]:
        step = Step(self._bars, label, total, self._stopping)
        try:
            yield step
        finally:
            self._bars.remove_task(step.task)
