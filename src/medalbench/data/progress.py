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


class Step:
    """One competition's download or preparation. Reporting progress is also where a worker learns of Ctrl-C."""

    def __init__(self, bars: Progress, label: str, total: int | None, stopping: threading.Event) -> None:
        self._bars, self._label, self._stopping = bars, label, stopping
        self.task = bars.add_task(label, total=total)
        self._done = 0
        self._total: int | None = None
        self._shown_at = time.monotonic()

    def __str__(self) -> str:
        return f"{self._label}: {format_size(self._done)}{f' of {format_size(self._total)}' if self._total else ''}"

    def advance(self, size: int) -> None:
        self.update(self._done + size, None)

    def update(self, done: int, total: int | None) -> None:
        if self._stopping.is_set():
            raise KeyboardInterrupt
        self._done, self._total, now = done, total, time.monotonic()
        if now - self._shown_at > 0.1:
            self._shown_at = now
            self._bars.update(self.task, completed=done, total=total)


class PreparationProgress:
    def __init__(self) -> None:
        self._stopping = threading.Event()
        self._steps: list[Step] = []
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

    def log(self) -> None:
        """Say what is going on, where there are no bars to show it."""
        if self._bars.disable:
            for step in self._steps.copy():
                tell(str(step))

    def stop_workers(self) -> None:
        self._stopping.set()

    @contextmanager
    def step(self, label: str, total: int | None = None) -> Iterator[Step]:
        step = Step(self._bars, label, total, self._stopping)
        self._steps.append(step)
        try:
            yield step
        finally:
            self._steps.remove(step)
            self._bars.remove_task(step.task)
