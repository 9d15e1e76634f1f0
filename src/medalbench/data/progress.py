"""How far each competition is: live bars on a terminal, and a line now and then in a log."""

import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from rich.progress import Progress

from medalbench.core.progress import progress_bars, tell
from medalbench.core.quantities import format_size


class Step:
    """One competition's download or preparation. Reporting progress is also where a worker learns of Ctrl-C."""

    def __init__(self, bars: Progress, label: str, stopping: threading.Event) -> None:
        self._bars, self._stopping = bars, stopping
        self.task = bars.add_task(label, total=None)
        self._done = 0
        self._shown_at = 0.0

    def advance(self, size: int) -> None:
        self.update(self._done + size, None)

    def update(self, done: int, total: int | None) -> None:
        if self._stopping.is_set():
            raise KeyboardInterrupt
        self._done, now = done, time.monotonic()
        if now - self._shown_at > 0.1:
            self._shown_at = now
            self._bars.update(self.task, completed=done, total=total)


class PreparationProgress(ExitStack):
    def __init__(self, stop: threading.Event | None = None) -> None:
        super().__init__()
        self._stopping = stop or threading.Event()
        self._bars = self.enter_context(progress_bars(of_bytes=True)) or Progress(disable=True)

    def log(self) -> None:
        """Say what is going on, where there are no bars to show it."""
        for task in self._bars.tasks if self._bars.disable else ():
            total = f" of {format_size(task.total)}" if task.total else ""
            tell(f"{task.description}: {format_size(task.completed)}{total}")

    def stop_workers(self) -> None:
        self._stopping.set()

    @contextmanager
    def step(self, label: str) -> Iterator[Step]:
        step = Step(self._bars, label, self._stopping)
        try:
            yield step
        finally:
            self._bars.remove_task(step.task)
