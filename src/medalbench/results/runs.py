"""Runs as evaluations. Runs of one set-up pool where together they fill a larger grid."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from medalbench.core.records import Grade
from medalbench.results.evaluation import Evaluation, GradedAttempt
from medalbench.results.setup import conditions, setup_of_run
from medalbench.store.reader import Attempt, Run
from medalbench.store.records import Result
from medalbench.store.reviews import load_audit_summary


@dataclass(frozen=True)
class _Pool:
    runs: tuple[tuple[str, Run], ...]
    competitions: frozenset[str]
    seeds: frozenset[int]

    def fits(self, other: "_Pool") -> bool:
        """Whether the two make a whole grid, in which no attempt stands twice."""
        if self.competitions == other.competitions:
            return self.seeds.isdisjoint(other.seeds) and self._answers() == other._answers()
        return self.seeds == other.seeds and self.competitions.isdisjoint(other.competitions)

    def _answers(self) -> dict[str, object]:
        return {name: data for _, run in self.runs for name, data in run.record.competitions.items()}


def evaluations_of_runs(runs: Sequence[tuple[str, Run]]) -> list[Evaluation]:
    """Each run comes with its name. A pool has its runs' names as `sources`."""
    by_setup: dict[object, list[_Pool]] = defaultdict(list)
    for name, run in runs:
        setup = setup_of_run(run)
        # A suite's digest covers its competitions, which may differ between the parts.
        stated = conditions(setup) | {"Suite": ""}
        key = name if setup.sequential else (tuple(sorted(stated.items())), run.identity.snapshot_seconds)
        pools, new = by_setup[key], _pool_of(name, run)
        while old := next((pool for pool in pools if pool.fits(new)), None):
            pools.remove(old)
            new = _Pool(old.runs + new.runs, old.competitions | new.competitions, old.seeds | new.seeds)
        pools.append(new)
    return [
        replace(
            _evaluation(pool), unpooled=tuple(name for other in pools if other is not pool for name, _ in other.runs)
        )
        for pools in by_setup.values()
        for pool in pools
    ]


def _pool_of(name: str, run: Run) -> _Pool:
    return _Pool(((name, run),), frozenset(run.identity.competitions), frozenset(run.identity.seed_numbers))


def _evaluation(pool: _Pool) -> Evaluation:
    names, runs = [name for name, _ in pool.runs], [run for _, run in pool.runs]
    setups = [setup_of_run(run, len(pool.seeds)) for run in runs]
    setup = msgspec.structs.replace(
        setups[0],
        name=" + ".join(names),
        sources=tuple(names),
        date=min(str(one.date) for one in setups),
        suites={name: digest for one in setups for name, digest in one.suites.items()},
        departures=tuple(dict.fromkeys(departure for one in setups for departure in one.departures)),
        extensions=tuple(extension for one in setups for extension in one.extensions),
    )
    attempts = [attempt for run in runs for attempt in run.attempts]
    evaluation = Evaluation(
        setup=setup,
        competitions=(),
        seed_numbers=tuple(sorted(pool.seeds)),
        attempts=tuple(_graded(one, one.result, one.grade) for one in attempts if one.result and one.grade),
        stored={attempt.id: attempt for attempt in attempts},
        damage=tuple(damage for attempt in attempts for damage in attempt.damage),
        data={name: data for run in runs for name, data in run.record.competitions.items()},
        data_dir=runs[0].record.spec.placement.data_dir,
    )
    return evaluation.on(pool.competitions)


def _graded(attempt: Attempt, result: Result, grade: Grade) -> GradedAttempt:
    summary = load_audit_summary(attempt.directory.path, result.try_number) if attempt.reviewed else None
    return GradedAttempt(
        **{**msgspec.structs.asdict(grade), "competition_id": attempt.competition_id},
        seed=attempt.seed,
        seconds=result.seconds,
        outcome=result.outcome,
        detail=result.detail,
        tokens=result.usage.tokens,
        cost=result.usage.cost,
        disqualified=bool(summary and summary.disqualified),
        snapshots=attempt.snapshots,
        restarts=attempt.restarts,
        outage=result.outage,
        refused_hosts=result.usage.refused_hosts,
        audit=summary if summary and summary.audited else None,
    )
