"""The records in a run directory. docs/run-format.md says who writes each, and when."""

import hashlib
from collections.abc import Collection, Iterable
from typing import Literal

import msgspec

from medalbench.core.records import Grade
from medalbench.episode.outcome import Outcome
from medalbench.episode.records import Collected, Ending, Evidence, ResourceUse, Snapshot
from medalbench.episode.spec import CompetitionRecord, Placement, Spec
from medalbench.gateway.events import Usage
from medalbench.sandboxes.hardware import Hardware

FORMAT_VERSION = 1
PENDING_VERSION = 2

RestartKind = Literal["interrupted", "lost", "harness_error", "redo"]


class Extension(msgspec.Struct, frozen=True):
    """A moment at which attempts were added to a run, and its plan until then."""

    created_at: str
    seeds_before: int
    competitions_before: tuple[str, ...]


class RunRecord(msgspec.Struct, frozen=True, kw_only=True):
    """`run.json`. Its placement can change, and its plan can be extended."""

    format_version: int = FORMAT_VERSION
    run_id: str
    created_at: str
    spec: Spec
    identity_digest: str
    competitions: dict[str, CompetitionRecord]
    departures: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    # The version of each package that was installed for the agent.
    agent_packages: dict[str, str] = {}
    hardware: Hardware = Hardware()
    extensions: tuple[Extension, ...] = ()

    def identity_is_intact(self) -> bool:
        """Whether it is the one that was hashed at the start, but for what the extensions added."""
        identity = self.spec.identity
        for before in reversed(self.extensions):
            kept = identity.competitions[: len(before.competitions_before)] == before.competitions_before
            if not kept or before.seeds_before > identity.seeds:
                return False
            identity = msgspec.structs.replace(
                identity, seeds=before.seeds_before, competitions=before.competitions_before
            )
        return identity.digest() == self.identity_digest


class Restart(msgspec.Struct, frozen=True, kw_only=True):
    """Why the try `try_number` was followed by another."""

    try_number: int
    kind: RestartKind
    reason: str = ""


def count_redos(restarts: Iterable[Restart]) -> int:
    return sum(restart.kind == "redo" for restart in restarts)


class Cancellation(msgspec.Struct, frozen=True, kw_only=True):
    """`cancel.json`: a request that holds for every try until the next redo. The result keeps its reason."""

    format_version: int = FORMAT_VERSION
    created_at: str
    reason: str
    redos: int = 0


class Plan(msgspec.Struct, frozen=True, kw_only=True):
    """The run as one attempt knew it. Spelled out in every try, so that those which remain can name a removed one."""

    attempt: str
    identity_digest: str
    seeds: int
    competitions: tuple[str, ...]
    # Of what run.json says on each competition's answers, split, medals and description. Release 0.1 had none.
    data_digest: str = ""

    @classmethod
    def of(cls, record: RunRecord, attempt: str, of_data: Collection[str] = ()) -> "Plan":
        """`of_data` limits the data's digest to the competitions that an earlier plan had."""
        identity = record.spec.identity
        data = [
            (name, one.data_digest, one.split_key_digest, one.medal_source, one.description)
            for name, one in sorted(record.competitions.items())
            if name in of_data or not of_data
        ]
        return cls(
            attempt=attempt,
            identity_digest=record.identity_digest,
            seeds=identity.seeds,
            competitions=identity.competitions,
            data_digest=hashlib.sha256(msgspec.json.encode(data)).hexdigest(),
        )


class Start(msgspec.Struct, frozen=True, kw_only=True):
    """`try-K/start.json`, written before an executor hears of the try."""

    format_version: int = FORMAT_VERSION
    created_at: str
    placement: Placement
    restarts: tuple[Restart, ...] = ()
    plan: Plan | None = None
    # Of an Environment's episode, whose attempts are numbered as they start.
    seed: int | None = None


class Progress(msgspec.Struct, frozen=True, kw_only=True):
    """`try-K/progress.json`, rewritten while the try runs."""

    format_version: int = FORMAT_VERSION
    host: str
    updated_at: float
    seconds: float = 0.0
    usage: Usage = Usage()
    snapshots: tuple[Snapshot, ...] = ()
    # Of the latest snapshot that was graded, for the medal thresholds.
    snapshot_grade: Grade | None = None
    provider_down: bool = False
    abandoned: bool = False


class Result(msgspec.Struct, frozen=True, kw_only=True):
    """How a try ended: its `end.json`, and the attempt's `result.json` unless it was a `harness_error`."""

    format_version: int = FORMAT_VERSION
    competition_id: str
    seed: int
    try_number: int
    identity_digest: str
    outcome: Outcome
    detail: str = ""
    exit_code: int | None = None
    started_at: str
    ended_at: str
    seconds: float
    grade: Grade
    submission_digest: str | None = None
    snapshots: tuple[Snapshot, ...] = ()
    usage: Usage = Usage()
    outage: bool = False
    restarts: tuple[Restart, ...] = ()
    limits: dict[str, str] = {}
    gpu_devices: tuple[str, ...] = ()
    cores: tuple[int, ...] = ()
    hardware: Hardware = Hardware()
    left_out: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()
    evidence: Evidence | None = None
    resources: ResourceUse | None = None


class Pending(msgspec.Struct, frozen=True, kw_only=True):
    """`try-K/pending.json`: the agent has ended, so a crash from here on repeats only collecting or grading."""

    format_version: int = PENDING_VERSION
    ending: Ending
    workspace: str = ""
    collected: Collected | None = None


class Regrade(msgspec.Struct, frozen=True, kw_only=True):
    """`grades/N.json`: a later grading of the try's files."""

    format_version: int = FORMAT_VERSION
    created_at: str
    medalbench_version: str
    try_number: int
    data_digest: str | None = None
    grade: Grade
    snapshots: tuple[Snapshot, ...] = ()
