"""Runs what a model wrote, so that neither a hang nor endless output can stop the agent."""

from __future__ import annotations

import contextlib
import os
import signal
import subprocess
import tempfile
import time
from pathlib import Path
from typing import NamedTuple

import attempt

# Kept back from the time limit, for the agent to put its best submission in place.
_RESERVE_SECONDS = 60


class Finished(NamedTuple):
    output: str
    # None when it ran out of time.
    status: int | None
    seconds: float


def usable_seconds() -> float:
    return attempt.seconds_left() - min(_RESERVE_SECONDS, attempt.time_limit() / 10)


def run(command: list[str], folder: Path, timeout: float, max_output: int) -> Finished:
    started = time.monotonic()
    # With a pipe, a child left in the background would hold the command open.
    with tempfile.TemporaryFile(dir=attempt.HOME) as output:
        process = subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True
        )
        status = None
        try:
            status = process.wait(max(min(timeout, usable_seconds()), 0))
        except subprocess.TimeoutExpired:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            process.wait()
        return Finished(_ends(output.fileno(), max_output), status, time.monotonic() - started)


def _ends(descriptor: int, length: int) -> str:
    size, half = os.fstat(descriptor).st_size, length // 2
    content = os.pread(descriptor, length, 0)
    if size > length:
        gap = f"\n[{size - length} bytes left out]\n".encode()
        content = content[:half] + gap + os.pread(descriptor, half, size - half)
    return content.decode(errors="replace").replace("\0", "")
