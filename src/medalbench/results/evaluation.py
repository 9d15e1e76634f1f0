"""An evaluation: one agent's set-up and its attempts on a grid of competitions and seeds."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from medalbench.catalog import Catalog
from medalbench.competitions.competition import Competition
from medalbench.competitions.medals import Thresholds
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.quantities import format_duration, format_size
from medalbench.core.records import FIRST_REVISION, AttemptId, Edition, Grade
from medalbench.core.text import counted
from medalbench.episode.outcome import Outcome
from medalbench.episode.records import Snapshot
from medalbench.episode.spec import AgentIdentity, CompetitionRecord, Limits
from medalbench.grading.reference_format import VARIANT_FIELDS
from medalbench.results.statistics import Outcomes
from medalbench.runner.preset import departures
from medalbench.sandboxes.hardware import Hardware
from medalbench.sandboxes.packages import packages_digest
from medalbench.store.reader import Attempt, Run
from medalbench.store.records import Restart
from medalbench.store.reviews import AuditSummary
from medalbench.store.sharing import without_keys
from medalbench.submissions.repairs import beyond_the_reference

AnyGrade = TypeVar("AnyGrade", bound=Grade)
Verdict = Literal["gold", "silver", "bronze", "above median", "valid", "invalid", "missing", "error", "disqualified"]


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """A grading report records little of the set-up, and leaves all after `interactive` empty."""

    name: str
    sources: tuple[str, ...]
    edition: Edition
    date: str | None = None
    split_key_digests: tuple[str, ...] = ()
    scored_submissions: int = 0
    train_rows: int | None = None
    interactive: bool = False
    sequential: bool = False
    suites: dict[str, str] = {}
    agent: AgentIdentity | None = None
    models: tuple[str, ...] = ()
    limits: Limits | None = None
    advisory_limits: tuple[str, ...] = ()
    hardware: tuple[Hardware, ...] = ()
    network: str | None = None
    sandbox: str | None = None
    isolated: bool | None = None
    image: str | None = None
    image_digest: str | None = None
    packages: dict[str, str] = {}
    mounts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    description: str | None = None
    departures: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    # When attempts were added to the plan, and which.
    extensions: tuple[str, ...] = ()

    @property
    def variant(self) -> str:
        """How the task differs from the benchmark's, in words. Such results stand apart from all others."""
        return variant_of(self)


def variant_of(record: msgspec.Struct) -> str:
    """Of a set-up, an identity or an entry of a grading report."""
    scores, rows, interactive = (getattr(record, name) for name in VARIANT_FIELDS)
    parts = [counted(scores, "scored submission")] if scores else []
    parts += [counted(rows, "training row")] if rows else []
    return ", ".join([*parts, "driven step by step"] if interactive else parts)


def setup_of_run(run: Run, seeds: int | None = None) -> Setup:
    """`seeds` is the number of them all, where the run is pooled with others."""
    record, identity = run.record, run.identity
    results = [attempt.result for attempt in run.attempts if attempt.result]
    name = run.path.resolve().name
    advisory = {limit for result in results for limit, kind in result.limits.items() if kind == "advisory"}
    machines = tuple(dict.fromkeys(result.hardware for result in results if result.hardware.cpus))
    called = sorted({model for result in results for model in result.usage.models})
    return Setup(
        name=name,
        sources=(name,),
        edition=identity.edition,
        date=record.created_at[:10],
        split_key_digests=tuple(sorted({data.split_key_digest or "" for data in record.competitions.values()} - {""})),
        scored_submissions=identity.scored_submissions,
        train_rows=identity.train_rows,
        interactive=identity.interactive,
        sequential=identity.sequential,
        suites=identity.suites,
        agent=without_keys(identity.agent),
        models=tuple(dict.fromkeys([*identity.models, *called])),
        limits=identity.limits,
        advisory_limits=tuple(sorted(advisory)),
        hardware=machines or (record.hardware,),
        network=identity.network,
        sandbox=identity.sandbox,
        isolated=identity.isolated,
        image=identity.image,
        image_digest=identity.image_digest,
        packages=identity.packages,
        mounts=identity.mounts,
        secrets=identity.secrets,
        description=", ".join(sorted({data.description for data in record.competitions.values()})),
        departures=_departures(run, machines, seeds or identity.seeds),
        declarations=identity.declarations,
        versions=record.versions,
        extensions=tuple(_extensions(run)),
    )


def _extensions(run: Run) -> Iterator[str]:
    sizes = [(len(one.competitions_before), one.seeds_before) for one in run.record.extensions]
    sizes.append((len(run.identity.competitions), run.identity.seeds))
    plans = [f"{counted(competitions, 'competition')} × {counted(seeds, 'seed')}" for competitions, seeds in sizes]
    for extension, (before, after) in zip(run.record.extensions, pairwise(plans), strict=True):
        yield f"{extension.created_at[:10]}: from {before} to {after}"


def _departures(run: Run, machines: Sequence[Hardware], seeds: int) -> tuple[str, ...]:
    """Derived from the set-up and the attempts' machines. The list in run.json is not covered by any digest."""
    here = run.record.hardware if run.record.spec.placement.executor == "local" else None
    known: Sequence[Hardware | None] = machines or (here,)
    identity = msgspec.structs.replace(run.identity, seeds=seeds)
    lists = [departures(identity, run.record.competitions, hardware) for hardware in known]
    return tuple(dict.fromkeys(departure for found in lists for departure in found))


def conditions(setup: Setup) -> dict[str, str]:
    """What can move a result, in words. Two set-ups differ where these do."""
    data = f"edition {setup.edition}" + "".join(f", split key {digest[:12]}" for digest in setup.split_key_digests)
    if not setup.agent or not setup.limits:
        return {"Data": data, **({"Variant": setup.variant} if setup.variant else {})}
    rows = {
        "Agent": f"{setup.agent.name} ({setup.agent.digest[:12]})",
        "Command": setup.agent.command or "",
        "Settings": ", ".join(f"{key}={value}" for key, value in sorted(setup.agent.settings.items())),
        "Models": ", ".join(setup.models) or "none",
        "Runtime": _runtime(setup.limits),
        "Budget": _budget(setup.limits),
        "Resources": _resources(setup.limits, setup.advisory_limits),
        "Machine": "; ".join(sorted(map(_machine, setup.hardware))),
        "Network": setup.network or "",
        "Sandbox": f"{setup.sandbox}" if setup.isolated else "none: not isolated",
        "Image": " ".join(filter(None, [setup.image, setup.image_digest])),
        "Packages": f"{len(setup.packages)} ({packages_digest(setup.packages)[:12]})" if setup.packages else "",
        "Mounts": ", ".join(setup.mounts),
        "Secrets given": ", ".join(setup.secrets),
        "Suite": ", ".join(f"{name} ({digest[:12]})" for name, digest in sorted(setup.suites.items())),
        "Data": f"{data}, {setup.description} descriptions",
        "Variant": setup.variant,
        "Declared": "\n".join(setup.declarations),
        "Versions": ", ".join(f"{name} {version}" for name, version in setup.versions.items()),
    }
    return {label: text for label, text in rows.items() if text}


def _runtime(limits: Limits) -> str:
    grace = f" and {format_duration(limits.grace_seconds)} of grace" if limits.grace_seconds else ""
    steps = f", {counted(limits.steps, 'step')}" if limits.steps else ""
    return f"{format_duration(limits.time_seconds)}{grace}{steps} an attempt"


def _budget(limits: Limits) -> str:
    parts = [f"${limits.max_cost:g}"] if limits.max_cost else []
    parts += [counted(limits.max_tokens, "token")] if limits.max_tokens else []
    return f"{' and '.join(parts)} an attempt" if parts else ""


def _resources(limits: Limits, advisory: tuple[str, ...]) -> str:
    parts = [
        counted(limits.cores, "CPU") if limits.cores else "no CPU limit",
        f"{format_size(limits.memory)} of memory" if limits.memory else "no memory limit",
        counted(limits.gpus, "GPU") if limits.gpus else "no GPU",
        *([f"{format_size(limits.disk_bytes)} of disk"] if limits.disk_bytes else []),
    ]
    return ", ".join(parts) + (f" (advisory: {', '.join(advisory)})" if advisory else "")


def _machine(hardware: Hardware) -> str:
    gpus = [f"{hardware.gpus.count(name)} × {name}" for name in dict.fromkeys(hardware.gpus)]
    cpus = counted(hardware.cpus, "CPU") + (f" ({hardware.cpu_model})" if hardware.cpu_model else "")
    return ", ".join([cpus, format_size(hardware.memory_bytes), *gpus])


class GradedAttempt(Grade, frozen=True, kw_only=True):
    """A grade, with what a run knows of the attempt. The medal flags stay as graded when it is disqualified."""

    seed: int
    seconds: float | None = None
    outcome: Outcome | None = None
    detail: str = ""
    tokens: int = 0
    cost: float | None = None
    disqualified: bool = False
    snapshots: tuple[Snapshot, ...] = ()
    restarts: tuple[Restart, ...] = ()
    outage: bool = False
    refused_hosts: tuple[str, ...] = ()
    audit: AuditSummary | None = None

    @property
    def id(self) -> AttemptId:
        return AttemptId(self.competition_id, self.seed)

    @property
    def won(self) -> bool:
        return self.any_medal and not self.disqualified

    @property
    def repaired(self) -> bool:
        """Whether the file was read only through a repair that the reference does not make."""
        return self.valid_submission and beyond_the_reference(self.repairs)

    @property
    def our_fault(self) -> bool:
        return self.status == "error" or self.outcome == "harness_error"

    @property
    def verdict(self) -> Verdict:
        ladder: list[tuple[bool, Verdict]] = [
            (self.disqualified, "disqualified"),
            (self.gold_medal, "gold"),
            (self.silver_medal, "silver"),
            (self.any_medal, "bronze"),
            (self.our_fault, "error"),
            (self.above_median, "above median"),
            (self.valid_submission, "valid"),
            (self.status == "invalid", "invalid"),
        ]
        return next((verdict for holds, verdict in ladder if holds), "missing")


@dataclass(frozen=True)
class Evaluation:
    """A place of the grid without an attempt counts as a failure in every figure."""

    setup: Setup
    competitions: tuple[str, ...]
    seed_numbers: tuple[int, ...]
    attempts: tuple[GradedAttempt, ...]
    # Those of the competitions whose attempts have a percentile.
    with_leaderboard: frozenset[str] = frozenset()
    # The results whose solutions stand in for the leaderboards.
    against: tuple[str, ...] = ()
    # Of grading reports: the files that repeat others' grades, and the grades whose flags were wrong.
    repeated: tuple[str, ...] = ()
    misgraded: tuple[str, ...] = ()
    # Of a run.
    stored: dict[AttemptId, Attempt] = field(default_factory=dict)
    damage: tuple[str, ...] = ()
    data: dict[str, CompetitionRecord] = field(default_factory=dict)
    data_dir: str | None = None
    # Runs of the same set-up, which could not be pooled with this one.
    unpooled: tuple[str, ...] = ()

    @property
    def seeds(self) -> int:
        return len(self.seed_numbers)

    def on(self, competitions: Iterable[str]) -> "Evaluation":
        """The evaluation on exactly these competitions, whether or not they were attempted."""
        chosen = dict.fromkeys(sorted(competitions, key=str.casefold))
        attempts = tuple(attempt for attempt in self.attempts if attempt.competition_id in chosen)
        return replace(self, competitions=tuple(chosen), attempts=attempts)

    def grid(self, holds: Callable[[GradedAttempt], bool]) -> Outcomes:
        return self._values(holds).astype(bool)

    def medals(self) -> Outcomes:
        return self.grid(lambda attempt: attempt.won)

    def percentiles(self) -> NDArray[np.float64]:
        """As shares from 0 to 1, with a row for each competition that has a leaderboard."""
        ranked = self.on(self.with_leaderboard.intersection(self.competitions))
        return ranked._values(lambda attempt: (attempt.percentile or 0) / 100)

    def gaps(self) -> list[AttemptId]:
        rows, columns = np.nonzero(~self.grid(lambda _: True))
        places = zip(rows.tolist(), columns.tolist(), strict=True)
        return [AttemptId(self.competitions[row], self.seed_numbers[column]) for row, column in places]

    def _values(self, value_of: Callable[[GradedAttempt], float]) -> NDArray[np.float64]:
        rows = {competition: row for row, competition in enumerate(self.competitions)}
        columns = {seed: column for column, seed in enumerate(self.seed_numbers)}
        values = np.zeros((len(rows), len(columns)))
        for attempt in self.attempts:
            values[rows[attempt.competition_id], columns[attempt.seed]] = value_of(attempt)
        return values


def refuse_sequential(setup: Setup) -> None:
    """A test that stops once it is decided leaves gaps, and stops on a lucky stretch. Any rate would be biased."""
    if setup.sequential:
        raise UsageError(
            f"{setup.name} was made by `sweep --until-decided`. It holds only the attempts that the test needed, "
            "so it gives no benchmark figure.",
            "For the verdict, give `medalbench report` the sweep's folder alone. For a rate, make an ordinary run.",
        )


def refuse_mixed(evaluations: Sequence[Evaluation]) -> None:
    """Results of two editions, or of two splits or revisions of a competition, answer different questions."""
    editions: dict[str, str] = {}
    for one in evaluations:
        for edition in {one.setup.edition, *(attempt.edition for attempt in one.attempts)}:
            editions.setdefault(edition, one.setup.name)
    if len(editions) > 1:
        found = " and ".join(f"{edition} in {name}" for edition, name in editions.items())
        raise UsageError(f"These results are of different editions, which never mix: {found}.", "Report each alone.")
    # Only a score shows which answers were used.
    scored = ((one.setup.name, grade) for one in evaluations for grade in one.attempts if grade.status == "graded")
    seen: dict[str, tuple[str, Grade]] = {}
    for name, grade in scored:
        first, other = seen.setdefault(grade.competition_id, (name, grade))
        if grade.split_key_digest != other.split_key_digest:
            raise UsageError(
                f"{first} and {name} hold {grade.competition_id} under different split keys, which never mix.",
                "Report each split alone.",
            )
        if len({revision_of(grade), revision_of(other)} - {None}) > 1:
            raise UsageError(
                f"{first} and {name} hold different revisions of {grade.competition_id}, which never mix.",
                "Leave it out with a selection, or run it again on the newer revision.",
            )


def revision_of(grade: Grade) -> str | None:
    """Release 0.1.0 recorded none, and had only the first of each corrected Kaggle competition."""
    is_first = grade.edition == "corrected" and grade.medal_source == "kaggle"
    return grade.revision or (FIRST_REVISION if is_first else None)


def thresholds_in(grade: Grade) -> Thresholds | None:
    gold, silver, bronze, median = (
        getattr(grade, f"{name}_threshold") for name in ("gold", "silver", "bronze", "median")
    )
    return (
        None
        if None in (gold, silver, bronze, median)
        else Thresholds(gold, silver, bronze, median, grade.is_lower_better)
    )


def with_medals(grade: AnyGrade, thresholds: Thresholds | None) -> AnyGrade:
    """The grade with these thresholds, and with the medal flags that its score earns under them."""
    medal, above_median = None, False
    fields: dict[str, object] = {}
    if thresholds:
        fields = {f"{name}_threshold": getattr(thresholds, name) for name in ("gold", "silver", "bronze", "median")}
        fields["is_lower_better"] = thresholds.lower_is_better
    if thresholds and grade.score is not None and grade.valid_submission:
        medal, above_median = thresholds.medal_for(grade.score), thresholds.is_above_median(grade.score)
    fields |= {f"{name}_medal": medal == name for name in ("gold", "silver", "bronze")}
    return msgspec.structs.replace(grade, any_medal=medal is not None, above_median=above_median, **fields)


def known_competition(catalog: Catalog, name: str, edition: Edition) -> Competition | None:
    """None for one that has gone or no longer loads, which must not keep its results from being read."""
    if name in catalog:
        with suppress(MedalbenchError):
            return catalog.get(name, edition)
    return None
