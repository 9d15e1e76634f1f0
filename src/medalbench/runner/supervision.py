"""Watching a running agent: its deadline, budget and disk, with snapshots and a heartbeat on the way."""

import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field

from medalbench.core.files import file_digest
from medalbench.core.quantities import format_duration, format_size
from medalbench.episode.spec import GIB, Identity
from medalbench.gateway.server import Gateway
from medalbench.runner.job import Job
from medalbench.sandboxes.collect import RefusedFileError, take_file
from medalbench.sandboxes.protocol import Exit, Handle, Request
from medalbench.sandboxes.workspace import disk_usage
from medalbench.store.locks import beat
from medalbench.store.records import Outcome, Snapshot

SUBMISSION = "submission/submission.csv"
MAX_SUBMISSION_BYTES = 4 * GIB

_OVER_BUDGET: tuple[Outcome, str] = ("over_budget", "The agent asked for a model call beyond its budget.")
_TICK_SECONDS = 0.1
# Heartbeats slow down as an attempt ages, to spare a shared file system.
_QUICKEST_BEAT_SECONDS, _SLOWEST_BEAT_SECONDS = 1.0, 15.0
# A shutdown or a preemption signals the agent too, and its news may reach the agent before it reaches us.
_SIGNALLED = (128 + 9, 128 + 15)
_SHUTDOWN_SECONDS = 1.0
# Fewer failed calls in a row, for a shorter time, are a provider's ordinary hiccup.
_OUTAGE_CALLS, _OUTAGE_SECONDS = 3, 30.0


class AbandonedError(Exception):
    """The try was stopped from outside before its agent ended, so it has no result."""


@dataclass(frozen=True)
class Ending:
    outcome: Outcome
    detail: str = ""
    exit_code: int | None = None
    seconds: float = 0.0


@dataclass
class Supervisor:
    job: Job
    identity: Identity
    request: Request
    gateway: Gateway
    stop: threading.Event
    snapshots: list[Snapshot] = field(default_factory=list)
    saw_outage: bool = False
    _started: float = 0.0
    _next_heartbeat: float = 0.0
    _next_disk_check: float = 0.0
    _next_snapshot: float = 0.0

    def __post_init__(self) -> None:
        self._staged_bytes = disk_usage(self.request.workspace) if self.identity.limits.disk_bytes else 0

    def watch(self, handle: Handle) -> Ending:
        """Return when none of the agent's processes is left."""
        limits = self.identity.limits
        self._started = time.monotonic()
        self._next_snapshot = self.identity.snapshot_seconds or 0.0
        # A thread holds the deadline, so that a slow copy or a hung file system cannot lend the agent time.
        deadline = threading.Timer(limits.time_seconds + limits.grace_seconds, handle.kill)
        deadline.start()
        try:
            while (exit := handle.wait(_TICK_SECONDS)) is None:
                if breach := self._breach():
                    return Ending(*breach, exit_code=handle.kill().code, seconds=self.seconds)
                self._keep_records()
        finally:
            deadline.cancel()
        return self._ending(exit, min(self.seconds, deadline.interval))

    @property
    def seconds(self) -> float:
        return round(time.monotonic() - self._started, 3)

    def _breach(self) -> tuple[Outcome, str] | None:
        if self.stop.is_set():
            raise AbandonedError
        if self.gateway.over_budget:
            return _OVER_BUDGET
        allowed, began = self.identity.limits.disk_bytes, self.seconds
        if allowed and began >= self._next_disk_check:
            used = disk_usage(self.request.workspace) - self._staged_bytes
            self._next_disk_check = self.seconds + max(0.5, 20 * (self.seconds - began))
            if used > allowed:
                return "failed", f"The agent used {format_size(used)} of disk, over its {format_size(allowed)}."
        return None

    def _ending(self, exit: Exit, seconds: float) -> Ending:
        limits = self.identity.limits
        if exit.out_of_memory:
            return Ending("out_of_memory", "The agent ran out of memory.", exit.code, seconds)
        if self.gateway.over_budget:
            return Ending(*_OVER_BUDGET, exit.code, seconds)
        if exit.code == 0:
            return Ending("finished", "", 0, seconds)
        if seconds >= limits.time_seconds:
            return Ending("timed_out", f"The {format_duration(limits.time_seconds)} ran out.", exit.code, seconds)
        if self.stop.wait(_SHUTDOWN_SECONDS if exit.code in _SIGNALLED else 0):
            raise AbandonedError
        return Ending("failed", f"The agent exited with status {exit.code}.", exit.code, seconds)

    def _keep_records(self) -> None:
        outage = self.gateway.outage
        provider_down = bool(outage and (outage.calls >= _OUTAGE_CALLS or outage.seconds >= _OUTAGE_SECONDS))
        self.saw_outage |= provider_down
        # A disk that is full for a while must not end an agent that has worked for hours.
        with suppress(OSError):
            if (every := self.identity.snapshot_seconds) and self.seconds >= self._next_snapshot:
                self._next_snapshot = (self.seconds // every + 1) * every
                self._take_snapshot()
            if self.seconds >= self._next_heartbeat:
                self._next_heartbeat = self.seconds + min(
                    _QUICKEST_BEAT_SECONDS + self.seconds / 60, _SLOWEST_BEAT_SECONDS
                )
                if self.job.attempt.try_dir(self.job.try_number + 1).path.exists():
                    raise AbandonedError
                beat(self.job.files, self.seconds, self.gateway.usage, provider_down=provider_down)

    def _take_snapshot(self) -> None:
        seconds, usage = self.seconds, self.gateway.usage
        draft, digest = self.job.files.snapshot(".draft"), None
        with suppress(RefusedFileError):
            if take_file(self.request.home, SUBMISSION, draft, max_size=MAX_SUBMISSION_BYTES):
                digest = file_digest(draft)
                draft.replace(self.job.files.snapshot(digest))
        self.snapshots.append(Snapshot(seconds=seconds, digest=digest, tokens=usage.tokens, cost=usage.cost))
