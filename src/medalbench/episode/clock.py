"""The agent's own time."""

import threading
import time
from collections.abc import Callable

# The clock is read several times a second, so a longer silence means that this process did not run.
_SILENCE_SECONDS = 2.0


class Clock:
    """Leaves out the time in which the whole job was suspended, as Slurm or a frozen container does.

    Every second of CPU that the agent or this process used meanwhile still counts. So an agent that keeps the host
    from running, by loading the machine or the gateway, gains nothing.
    """

    def __init__(self, last_cpu: Callable[[], float], measure_cpu: Callable[[], float], tick: float) -> None:
        self._last_cpu, self._measure_cpu, self._tick = last_cpu, measure_cpu, tick
        self._lock = threading.Lock()
        self._start = self._read_at = time.monotonic()
        self._cpu = time.process_time() + last_cpu()
        self.suspended_seconds = 0.0

    def seconds(self) -> float:
        with self._lock:
            now = time.monotonic()
            if now - self._read_at > _SILENCE_SECONDS:
                worked = time.process_time() + self._measure_cpu() - self._cpu
                self.suspended_seconds += max(0.0, now - self._read_at - self._tick - worked)
            self._read_at, self._cpu = now, time.process_time() + self._last_cpu()
            return now - self._start - self.suspended_seconds
