"""Jobs on this machine, each in a worker process with cores and GPUs of its own."""

import logging
import selectors
import subprocess
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, cast

import msgspec

from medalbench.episode.spec import Limits, Placement, Share
from medalbench.runner.executors.protocol import Job, JobEnd
from medalbench.runner.machine import check_fits, shares

_CLEANUP_SECONDS = 30.0


@dataclass
class Slot:
    """A share of the machine, and the process that runs one job after another on it."""

    share: Share
    process: subprocess.Popen[bytes] | None = None
    job: str | None = None

    def start(self, job: Job) -> None:
        if self.process is None or self.process.poll() is not None:
            verbose = ["--verbose"] if logging.getLogger("medalbench").isEnabledFor(logging.DEBUG) else []
            # A session of its own keeps Ctrl-C from the worker, which ends when its input closes: at our death too.
            self.process = subprocess.Popen(
                [sys.executable, "-P", "-m", "medalbench.runner.executors.worker", *verbose],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                start_new_session=True,
            )
        self.job = job.name
        pipe = cast(IO[bytes], self.process.stdin)
        with suppress(BrokenPipeError):
            pipe.write(msgspec.json.encode((job, self.share)) + b"\n")
            pipe.flush()

    def fileno(self) -> int:
        return self._replies().fileno()

    def reply(self) -> JobEnd:
        self.job = None
        if line := self._replies().readline():
            return msgspec.json.decode(line, type=JobEnd)
        return JobEnd("lost", f"Its worker process ended with status {self.stop(None)}.")

    def close_input(self) -> None:
        if self.process and self.process.stdin:
            with suppress(BrokenPipeError):
                self.process.stdin.close()

    def stop(self, timeout: float | None) -> int | None:
        """Let the worker clean up, and give its exit status."""
        self.close_input()
        process, self.process, self.job = self.process, None, None
        if process is None:
            return None
        with process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            process.kill()
        return process.returncode

    def _replies(self) -> IO[bytes]:
        assert self.process and self.process.stdout
        return self.process.stdout


class LocalExecutor:
    def __init__(self, placement: Placement, limits: Limits, secrets: Mapping[str, str]) -> None:
        self._limits = limits
        self.slots = [Slot(share) for share in shares(limits, placement)]
        self.capacity = len(self.slots)

    def check(self) -> None:
        check_fits(self._limits)

    def submit(self, job: Job) -> None:
        next(slot for slot in self.slots if slot.job is None).start(job)

    def poll(self, jobs: Sequence[Job], timeout: float) -> dict[str, JobEnd]:
        busy = {slot.job: slot for slot in self.slots if slot.job}
        ended = {job.name: JobEnd() for job in jobs if job.name not in busy}
        with selectors.PollSelector() as selector:
            for slot in busy.values():
                selector.register(slot, selectors.EVENT_READ)
            ready = {key.fd for key, _ in selector.select(timeout)}
        return ended | {name: slot.reply() for name, slot in busy.items() if slot.fileno() in ready}

    def cancel(self, jobs: Sequence[Job]) -> None:
        names = {job.name for job in jobs}
        self._stop([slot for slot in self.slots if slot.job in names])

    def close(self) -> None:
        self._stop(self.slots)

    def _stop(self, slots: list[Slot]) -> None:
        for slot in slots:
            slot.close_input()
        deadline = time.monotonic() + _CLEANUP_SECONDS
        for slot in slots:
            slot.stop(max(0.0, deadline - time.monotonic()))
