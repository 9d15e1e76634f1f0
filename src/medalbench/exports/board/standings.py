"""Who stands where: which entries compare, their ranks and ties, and why the others are not ranked."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import combinations

import msgspec

from medalbench.core.quantities import format_duration, format_size
from medalbench.core.text import counted
from medalbench.exports.bundles.verification import Verification
from medalbench.results import wording
from medalbench.results.evaluation import Evaluation
from medalbench.results.report import PAPER_SUITES, Report
from medalbench.results.statistics import LEVEL, Rate, holm, paired_difference

FORMAT_VERSION = 1
# The kinds of a report's notes that an entry shows beside its name.
_REMARKS = {
    "not audited": "not audited",
    "disqualified": "has disqualified attempts",
    "extended": "extended after its start",
    "error": "harness errors",
    "restarts": "restarted attempts",
    "cancelled": "cancelled attempts",
    "known leak": "medals where a leak is known",
    "not human": "medals not against Kaggle's teams",
}


class Entry(msgspec.Struct, frozen=True, kw_only=True):
    """A consistent bundle. `evidence` has paths from the board's folder. Only a ranked entry has a `rank`."""

    name: str
    rank: int | None = None
    # The entries of its group that the data cannot tell from it.
    tied_with: tuple[str, ...] = ()
    # Why it is not ranked.
    reasons: tuple[str, ...] = ()
    remarks: tuple[str, ...]
    agent: str
    models: tuple[str, ...]
    scope: str
    seeds: int
    any_medal: Rate
    interval: tuple[float, float] | None
    percentile: Rate | None
    suites: dict[str, Rate]
    cost_per_attempt: float | None
    date: str | None
    bundle_digest: str
    identity_digest: str
    evidence: dict[str, str]


class Group(msgspec.Struct, frozen=True, kw_only=True):
    """The entries that had the same task and means, best first."""

    title: str
    competitions: tuple[str, ...]
    conditions: dict[str, str]
    entries: tuple[Entry, ...]


class Rejected(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    reasons: tuple[str, ...]
    bundle_digest: str
    evidence: dict[str, str] = {}


class Board(msgspec.Struct, frozen=True, kw_only=True):
    """`board.json`."""

    format_version: int = FORMAT_VERSION
    created_at: str
    medalbench_version: str
    groups: tuple[Group, ...]
    apart: tuple[Entry, ...]
    rejected: tuple[Rejected, ...]
    on_trust: tuple[str, ...]


@dataclass(frozen=True)
class Candidate:
    """A bundle in which `verify` found no problem."""

    verification: Verification
    evaluation: Evaluation
    report: Report
    evidence: dict[str, str]


def standings(candidates: Sequence[Candidate]) -> tuple[tuple[Group, ...], tuple[Entry, ...]]:
    """The groups, the largest first, and the entries that stand apart."""
    comparable, apart = defaultdict(list), []
    for candidate in sorted(candidates, key=lambda one: one.report.setup.name):
        if reasons := tuple(_reasons_apart(candidate)):
            apart.append(msgspec.structs.replace(_entry(candidate), reasons=reasons))
        else:
            comparable[_answers(candidate.evaluation), tuple(_conditions(candidate).items())].append(candidate)
    groups = sorted(map(_group, comparable.values()), key=lambda one: (-len(one.competitions), -len(one.entries)))
    return tuple(groups), tuple(apart)


def _reasons_apart(candidate: Candidate) -> Iterator[str]:
    setup, verification = candidate.report.setup, candidate.verification
    if setup.variant:
        yield f"It ran a variant of the task: {setup.variant}."
    if not setup.isolated:
        yield "The agent ran without a sandbox, and could reach the answers."
    if any(attempt.won and attempt.known_leaks for attempt in candidate.report.attempts):
        yield "It won medals in a competition whose leak was accepted."
    if remarks := verification.not_graded:
        yield f"{counted(len(remarks), 'submission')} could not be graded again. {remarks[0].where}: {remarks[0].text}"
    if remarks := verification.not_checked:
        yield f"{counted(len(remarks), 'claim')} could not be checked. {remarks[0].where}: {remarks[0].text}"


def _answers(evaluation: Evaluation) -> tuple[object, ...]:
    records = [(name, evaluation.data.get(name)) for name in evaluation.competitions]
    return tuple((name, data and (data.data_digest, data.split_key_digest)) for name, data in records)


def _conditions(candidate: Candidate) -> dict[str, str]:
    """What the agents were given. The agent, its models, packages and budget are what a board compares."""
    report, setup = candidate.report, candidate.report.setup
    assert setup.limits
    limits, machines = setup.limits, setup.hardware
    memory = limits.memory or max(machine.memory_bytes for machine in machines)
    gpus = ", ".join(sorted({name for machine in machines for name in machine.gpus}))
    rows = {
        "Data": f"edition {setup.edition}" + "".join(f", split key {one[:12]}" for one in setup.split_key_digests),
        "Unverified data": "yes" if any(attempt.unverified for attempt in report.attempts) else "",
        "Descriptions": setup.description or "",
        "Time": format_duration(limits.time_seconds + limits.grace_seconds),
        "CPUs": str(limits.cores or max(machine.cpus for machine in machines)),
        "Memory": format_size(memory),
        "GPUs": f"{limits.gpus} × {gpus or 'GPU'}" if limits.gpus else "none",
        "Network": setup.network or "",
        "Mounts": ", ".join(sorted(setup.mounts)),
    }
    return {label: text for label, text in rows.items() if text}


def _group(members: list[Candidate]) -> Group:
    """An entry's rank is one more than the number of entries that beat it by more than chance explains."""
    entries = list(map(_entry, members))
    medals = [member.evaluation.medals() for member in members]
    pairs = list(combinations(range(len(members)), 2))
    tests = [paired_difference(medals[a], medals[b]) for a, b in pairs]
    ranks, ties = [1] * len(members), defaultdict(list)
    for (a, b), test, p_value in zip(pairs, tests, holm([test.p_value for test in tests]), strict=True):
        if p_value <= LEVEL:
            ranks[a if test.difference > 0 else b] += 1
        else:
            ties[a].append(entries[b].name)
            ties[b].append(entries[a].name)
    ranked = [
        msgspec.structs.replace(entry, rank=ranks[place], tied_with=tuple(ties[place]))
        for place, entry in enumerate(entries)
    ]
    return Group(
        title=wording.covered(members[0].report),
        competitions=members[0].evaluation.competitions,
        conditions=_conditions(members[0]),
        entries=tuple(sorted(ranked, key=lambda entry: (entry.rank, -entry.any_medal.mean))),
    )


def _entry(candidate: Candidate) -> Entry:
    report, setup, whole = candidate.report, candidate.report.setup, candidate.report.suites["all"]
    used, kinds = report.used, {note.kind for note in report.notes}
    return Entry(
        name=setup.name,
        remarks=tuple(remark for kind, remark in _REMARKS.items() if kind in kinds),
        agent=setup.agent.name if setup.agent else "",
        models=setup.models,
        scope=wording.scope(report),
        seeds=report.seeds,
        any_medal=whole.any_medal,
        interval=whole.interval,
        percentile=whole.percentile,
        suites={key: report.suites[key].any_medal for key in PAPER_SUITES if key in report.suites},
        cost_per_attempt=round(used.cost / used.attempts, 4) if used.cost else None,
        date=setup.date,
        bundle_digest=candidate.verification.bundle_digest,
        identity_digest=candidate.verification.identity_digest,
        evidence=candidate.evidence,
    )
