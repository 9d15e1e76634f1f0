"""Holding a running agent to its limits, and gathering the evidence for its outcome."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from medalbench.core.quantities import format_duration
from medalbench.episode.clock import Clock
from medalbench.episode.records import Evidence, Fault, StopReason
from medalbench.episode.resources import ResourceLog
from medalbench.episode.staging import Stage
from medalbench.episode.watchers import DiskWatch, ProviderWatch
from medalbench.gateway.server import Gateway
from medalbench.sandboxes.protocol import Handle, Sandbox, SandboxError

logger = logging.getLogger(__name__)

# A suspension for this part of the time limit can set off the agent's own timer.
_LONG_SUSPENSION = 0.1


class Monitor:
    """Looks at the agent every `tick` seconds. An error of ours goes to `on_error`, and ends the agent."""

    def __init__(
        self,
        stage: Stage,
        handle: Handle,
        gateway: Gateway,
        disk: DiskWatch,
        *,
        tick: float,
        resource_log: Path,
        on_error: Callable[[Exception], None],
    ) -> None:
        self.handle, self.disk = handle, disk
        self.resources = ResourceLog(resource_log, handle, stage.share)
        self._stage, self._gateway, self._tick, self._on_error = stage, gateway, tick, on_error
        self._limits = stage.spec.identity.limits
        self._deadline = self._limits.time_seconds + self._limits.grace_seconds
        self._provider = ProviderWatch(gateway)
        self._clock = Clock(lambda: handle.load.cpu_seconds, lambda: handle.measure().cpu_seconds, tick)
        self._final_seconds: float | None = None
        self._stopped_by: StopReason | None = None
        self._ended_itself = False
        self._threads: list[threading.Thread] = []

    def start(self, snapshot: Callable[[], None]) -> None:
        """A thread each, so that a slow copy, a hung file system or a hung driver cannot lend the agent time."""
        for watch in (self._hold_deadline_and_budget, lambda: self._watch_files(snapshot), self._log_resources):
            self._threads.append(threading.Thread(target=self._guarded, args=(watch,), daemon=True))
            self._threads[-1].start()

    @property
    def seconds(self) -> float:
        return round(self._clock.seconds(), 3) if self._final_seconds is None else self._final_seconds

    def wait(self, timeout: float | None = None) -> bool:
        try:
            if self.handle.wait(timeout) is None:
                return False
        except SandboxError as error:
            self._on_error(error)
        if self._final_seconds is None:
            self._final_seconds = min(self.seconds, self._deadline)
        return True

    def stop(self, reason: StopReason) -> None:
        """End the agent at a limit. Any thread may call it."""
        if not self.wait(0):
            logger.info("The agent in %s is stopped: %s", self._stage.workspace, reason)
            self._stopped_by = self._stopped_by or reason
            self.handle.kill()

    def end(self) -> None:
        """Return when the agent's processes and the threads are gone."""
        self._ended_itself = self.wait(0)
        self.handle.kill()
        self.wait()
        for thread in self._threads:
            thread.join()

    def evidence(self, *, may_probe: bool) -> Evidence:
        """What was seen, once the agent and the gateway have ended."""
        return Evidence(
            seconds=self.seconds,
            # An agent that is asked to submit has not failed by being killed.
            exit_code=self.handle.kill().code if self._ended_itself else 0,
            stopped_by=self._limit_passed(),
            fault=self._fault(may_probe),
            provider_down_seconds=round(self._provider.down_seconds, 1),
            throttled=self._provider.throttled,
            disk_bytes=self.disk.used,
            disk_limit=self.disk.limit,
            memory_limit=self._stage.memory,
            process_limit=self._stage.processes,
            suspended_seconds=round(self._clock.suspended_seconds, 1),
        )

    def enforcement(self, sandbox: Sandbox) -> dict[str, str]:
        """How each limit that applied was held. An agent outside a sandbox can write and connect anywhere."""
        held: dict[str, object] = {
            "time": "enforced",
            "log_size": "enforced",
            "steps": self._limits.steps and "advisory",
            "disk": "sampled" if sandbox.isolated else "advisory",
            "max_tokens": self._limits.max_tokens and "enforced",
            "max_cost": self._limits.max_cost and "enforced",
            "network": "enforced" if sandbox.isolated else "advisory",
            **sandbox.limits,
            **dict.fromkeys(self.handle.enforced, "enforced"),
            **({} if self._stage.memory else {"memory": None}),
        }
        return {name: how for name, how in held.items() if isinstance(how, str)}

    def _guarded(self, watch: Callable[[], None]) -> None:
        try:
            watch()
        except Exception as error:
            # Without its watcher the agent has no limits.
            self._on_error(error)
            self.handle.kill()

    def _hold_deadline_and_budget(self) -> None:
        while not self.wait(min(self._tick, max(0.0, self._deadline - self.seconds))):
            self._provider.sample(self.seconds)
            if self.seconds >= self._deadline:
                self.stop("time")
            elif self._gateway.over_budget:
                self.stop("budget")
            elif self._gateway.run_budget_spent:
                self.handle.kill()

    def _watch_files(self, snapshot: Callable[[], None]) -> None:
        every = self._stage.spec.identity.snapshot_seconds
        next_snapshot = every or 0.0
        while not self.wait(self._tick):
            # A disk that is full for a while must not end an agent that has worked for hours.
            with suppress(OSError):
                if self.disk.is_over_limit(self.handle.deleted_bytes):
                    self.stop("disk")
                elif every and self.seconds >= next_snapshot:
                    next_snapshot = (self.seconds // every + 1) * every
                    snapshot()

    def _log_resources(self) -> None:
        while not self.wait(max(self._tick, 0.25)):
            self.resources.sample(self.seconds)

    def _limit_passed(self) -> StopReason | None:
        """Also one that the agent passed in its last moment, before a watcher saw it."""
        exit = self.handle.kill()
        if exit.out_of_memory or exit.too_many_processes:
            return "memory" if exit.out_of_memory else "processes"
        if self._stopped_by:
            return self._stopped_by
        with suppress(OSError):
            if self.disk.is_over_limit(lambda: 0, at_end=True):
                return "disk"
        return "budget" if self._gateway.over_budget else None

    def _fault(self, may_probe: bool) -> Fault | None:
        if self._gateway.run_budget_spent:
            return Fault("run_budget", "The run had spent its --max-run-cost.")
        if self.disk.filled_by_others:
            return Fault("disk", f"The disk of {self._stage.spec.placement.scratch_root} was full.")
        limit, suspended = self._limits.time_seconds, self._clock.suspended_seconds
        if suspended >= _LONG_SUSPENSION * limit and self.seconds < limit <= self.seconds + suspended:
            return Fault("suspended", f"The job was suspended for {format_duration(round(suspended))}.")
        return self._provider.fault_at_end(may_probe=may_probe)
