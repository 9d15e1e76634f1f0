"""What an episode leaves behind: its files, and the host's account of how it went."""

from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Literal

import msgspec

from medalbench.core.records import Status
from medalbench.episode.spec import Share
from medalbench.gateway.events import Usage
from medalbench.sandboxes.hardware import Hardware

StopReason = Literal["time", "memory", "processes", "disk", "budget", "cancel"]
FaultKind = Literal["harness", "run_budget", "disk", "suspended", "outage", "rate_limit", "account"]


def now() -> str:
    return datetime.now(UTC).isoformat(timespec="milliseconds")


@dataclass(frozen=True)
class Artifacts:
    """The folder that takes an episode's logs and work. No agent can reach it."""

    path: Path

    @property
    def events(self) -> Path:
        return self.path / "events.jsonl"

    @property
    def trajectory(self) -> Path:
        return self.path / "trajectory.jsonl"

    @property
    def resources(self) -> Path:
        return self.path / "resources.jsonl"

    @property
    def output(self) -> Path:
        return self.path / "output.log"

    @property
    def traceback(self) -> Path:
        return self.path / "traceback.txt"

    @property
    def submission(self) -> Path:
        return self.path / "submission" / "submission.csv"

    @property
    def code(self) -> Path:
        return self.path / "code"

    @property
    def logs(self) -> Path:
        return self.path / "logs"

    def snapshot(self, digest: str) -> Path:
        return self.path / "snapshots" / f"{digest}.csv"


class Snapshot(msgspec.Struct, frozen=True, kw_only=True):
    """The submission at one moment, with the tokens and cost up to then. Without a file there is no digest."""

    seconds: float
    digest: str | None = None
    tokens: int = 0
    cost: float | None = None
    status: Status = "missing"
    score: float | None = None
    any_medal: bool = False


class Fault(msgspec.Struct, frozen=True):
    """Something that went wrong on our side, the machine's or the provider's."""

    kind: FaultKind
    message: str


class ResourceUse(msgspec.Struct, frozen=True, kw_only=True):
    """What the agent used. `gpu_percent` is the mean over its GPUs and its time."""

    peak_memory_bytes: int = 0
    cpu_seconds: float = 0.0
    # Whether another attempt was seen to hold one of its cores.
    shared_cores: bool = False
    gpu_percent: float | None = None
    gpu_peak_memory_bytes: int | None = None


class Evidence(msgspec.Struct, frozen=True, kw_only=True):
    """What the host saw during the episode, from which `decide` finds the outcome."""

    seconds: float = 0.0
    exit_code: int | None = None
    # The limit at which the host ended the agent, or a person's request.
    stopped_by: StopReason | None = None
    cancel_reason: str = ""
    fault: Fault | None = None
    provider_down_seconds: float = 0.0
    # Whether any of that was a rate limit.
    throttled: bool = False
    # The agent's own files when they were last measured, and what it was allowed.
    disk_bytes: int = 0
    disk_limit: int | None = None
    memory_limit: int | None = None
    process_limit: int | None = None
    # The time in which its job was suspended, which is not in `seconds`.
    suspended_seconds: float = 0.0

    @property
    def provider_failed(self) -> bool:
        """Whether a provider was failing at the end, or had been for longer than an ordinary hiccup."""
        at_end = self.fault is not None and self.fault.kind in ("outage", "rate_limit", "account")
        return at_end or self.provider_down_seconds >= 30


class Ending(msgspec.Struct, frozen=True, kw_only=True):
    """An episode whose agent has ended. It can be stored, so that another process can collect and grade."""

    started_at: str
    ended_at: str
    evidence: Evidence
    usage: Usage = Usage()
    snapshots: tuple[Snapshot, ...] = ()
    share: Share = Share()
    hardware: Hardware = Hardware()
    limits: dict[str, str] = {}
    gaps: tuple[str, ...] = ()
    resources: ResourceUse | None = None


class Collected(msgspec.Struct, frozen=True, kw_only=True):
    """What was copied out of the sandbox. `refusal` says why a submission that was there could not be."""

    submission_digest: str | None = None
    refusal: str = ""
    left_out: tuple[str, ...] = ()
