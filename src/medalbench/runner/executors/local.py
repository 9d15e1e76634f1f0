"""Jobs on this machine, each in a worker process, once the machine's pool has its share."""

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

from medalbench.core.progress import tell
from medalbench.episode.spec import Limits, Placement, Share
from medalbench.runner.executors.protocol import Job, JobEnd
from medalbench.runner.machine import Shares, check_fits, why_queued
from medalbench.sandboxes.pool import Claim

_CLEANUP_SECONDS = 30.0


@dataclass
class Slot:
    """A process that runs one job after another, and the claim of the one under way."""

    process: subprocess.Popen[bytes] | None = None
    job: str | None = None
    claim: Claim | None = None

    def start(self, job: Job, claim: Claim, share: Share) -> None:
        self.claim = claim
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
            pipe.write(msgspec.json.encode((job, share)) + b"\n")
            pipe.flush()

    def fileno(self) -> int:
        return self._replies().fileno()

    def reply(self) -> JobEnd:
        self._vacate()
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
        process, self.process = self.process, None
        if process is None:
            return None
        with process:
            with suppress(subprocess.TimeoutExpired):
                process.wait(timeout)
            process.kill()
        self._vacate()
        return process.returncode

    def _vacate(self) -> None:
        if self.claim:
            self.claim.release()
        self.job = self.claim = None

    def _replies(self) -> IO[bytes]:
        assert self.process and self.process.stdout
        return self.process.stdout


class LocalExecutor:
    def __init__(self, placement: Placement, limits: Limits, secrets: Mapping[str, str]) -> None:
        self._limits = limits
        self._shares = Shares(limits, placement)
        self.capacity = self._shares.count
        self.slots = [Slot() for _ in range(self.capacity)]
        self._queued: dict[str, tuple[Job, Claim]] = {}
        self._told_of_queue: set[str] = set()
        self._told_of_sharing = False

    def check(self) -> None:
        check_fits(self._limits)

    def submit(self, job: Job) -> None:
        self._queued[job.name] = job, self._shares.claim()
        self._start_queued()

    def poll(self, jobs: Sequence[Job], timeout: float) -> dict[str, JobEnd]:
        self._start_queued()
        for name, (job, claim) in self._queued.items():
            if name not in self._told_of_queue:
                tell(why_queued(claim, job.label))
        self._told_of_queue = set(self._queued)
        busy = {slot.job: slot for slot in self.slots if slot.job}
        ended = {job.name: JobEnd() for job in jobs if job.name not in busy and job.name not in self._queued}
        with selectors.PollSelector() as selector:
            for slot in busy.values():
                selector.register(slot, selectors.EVENT_READ)
            ready = {key.fd for key, _ in selector.select(timeout)}
        return ended | {name: slot.reply() for name, slot in busy.items() if slot.fileno() in ready}

    def cancel(self, jobs: Sequence[Job]) -> None:
        names = {job.name for job in jobs}
        self._drop_queued(names)
        self._stop([slot for slot in self.slots if slot.job in names])

    def close(self) -> None:
        self._drop_queued(set(self._queued))
        self._stop(self.slots)

    def _start_queued(self) -> None:
        for job, claim in list(self._queued.values()):
            if not claim.try_to_take():
                continue
            del self._queued[job.name]
            next(slot for slot in self.slots if slot.job is None).start(job, claim, self._shares.share_of(claim))
            if claim.shares_cores and not self._told_of_sharing:
                self._told_of_sharing = True
                tell(f"{job.label} shares its cores with other attempts. With --cpus, each waits for its own.")

    def _drop_queued(self, names: set[str]) -> None:
        for name in names & self._queued.keys():
            self._queued.pop(name)[1].release()

    def _stop(self, slots: list[Slot]) -> None:
        for slot in slots:
            slot.close_input()
        deadline = time.monotonic() + _CLEANUP_SECONDS
        for slot in slots:
            slot.stop(max(0.0, deadline - time.monotonic()))
