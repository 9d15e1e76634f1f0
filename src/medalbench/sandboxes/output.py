"""The agent's output, on its way from a pipe to a log of bounded size."""

import os
import threading
from contextlib import suppress
from pathlib import Path

from medalbench.core.masking import Masker
from medalbench.core.quantities import format_size

_MAX_TAIL = 2**16
_MAX_BACKLOG = 2**26


class Output:
    """Keeps the start and the end. The agent writes to a pipe, since `> /dev/stderr` would truncate a file."""

    def __init__(self, log: Path, max_size: int, mask: Masker) -> None:
        log.parent.mkdir(parents=True, exist_ok=True)
        self._log = log.open("ab", buffering=0)
        self._tail_size = min(_MAX_TAIL, max_size // 2)
        self._room = max_size - self._tail_size
        self._mask = mask
        self._tail = b""
        # What a full disk has not taken yet, and how much was dropped for good.
        self._backlog = bytearray()
        self._unwritten = 0
        self._source, self.pipe = os.pipe()
        self._thread = threading.Thread(target=self._drain, daemon=True)
        self._thread.start()

    def finish(self) -> str:
        """Wait for the rest, once the writers are dead, and give the last of it."""
        # With no sandbox, a process that got away may hold the pipe for ever.
        self._thread.join(10)
        return self._tail.decode(errors="replace")

    def _drain(self) -> None:
        with self._log, open(self._source, "rb", buffering=0) as source:  # noqa: PTH123
            for block in self._mask.stream(iter(lambda: source.read(2**16), b"")):
                self._tail = (self._tail + block)[-self._tail_size :]
                self._backlog += block[: self._room]
                self._unwritten += max(0, len(block) - self._room)
                self._room = max(0, self._room - len(block))
                self._flush()
                if len(self._backlog) > _MAX_BACKLOG:
                    self._unwritten, self._room = self._unwritten + len(self._backlog), 0
                    self._backlog.clear()
            self._flush()
            with suppress(OSError):
                self._write_end()

    def _flush(self) -> None:
        # A full disk must not block the agent, which would then be blamed for running out of time.
        with suppress(OSError):
            while self._backlog:
                del self._backlog[: self._log.write(self._backlog)]

    def _write_end(self) -> None:
        if (dropped := self._unwritten - len(self._tail)) > 0:
            self._log.write(f"\n[medalbench left out {format_size(dropped)} of output here]\n".encode())
        if self._unwritten:
            self._log.write(self._tail[-self._unwritten :])
