"""How far a run is, from its files alone."""

import heapq
import time
from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean

import msgspec

from medalbench.core.records import AttemptId, Grade, Status
from medalbench.gateway.events import Usage
from medalbench.store.layout import TryDir
from medalbench.store.locks import has_runner, is_alive
from medalbench.store.reader import Attempt, Run, cancel_reason, read_if_whole
from medalbench.store.records import Progress, Result, RunRecord, Start

# An attempt in one of these states has no final result yet. Any other state is its outcome.
UNDER_WAY = ("queued", "running", "grading")
UNFINISHED = ("waiting", *UNDER_WAY, "interrupted", "harness_error", "damaged")


class AttemptStatus(AttemptId, frozen=True, kw_only=True):
    """`seconds` is the latest try's. `tokens` and `cost` are what all its tries spent."""

    state: str
    detail: str = ""
    tries: int = 0
    seconds: float = 0.0
    tokens: int = 0
    cost: float | None = None
    status: Status | None = None
    score: float | None = None
    medal: str | None = None
    outage: bool = False


class RunStatus(msgspec.Struct, frozen=True, kw_only=True):
    """`seconds_left` supposes that the other attempts take as long as the finished ones, or else their whole limit."""

    active: bool
    total: int
    finished: int
    states: dict[str, int]
    tokens: int
    cost: float | None
    seconds_left: float
    attempts: Sequence[AttemptStatus]
    damage: Sequence[str] = ()


def status_of(run: Run) -> RunStatus:
    active = has_runner(run.path)
    rows = [attempt_status(attempt, runner_active=active) for attempt in run.attempts]
    damage = [sentence for attempt in run.attempts for sentence in attempt.damage]
    return msgspec.structs.replace(summarise(run.record, rows, active=active), damage=damage)


def attempt_status(attempt: Attempt, *, runner_active: bool) -> AttemptStatus:
    result, grade = attempt.result, attempt.grade
    progress = read_if_whole(attempt.files.progress, Progress) if not result and attempt.files else None
    latest = result or progress
    state = result.outcome if result else _state(attempt, progress, runner_active)
    since_beat = max(0.0, time.time() - progress.updated_at) if progress and state == "running" else 0.0
    usages = [
        *(_usage(attempt.directory.try_dir(number)) for number in range(1, attempt.tries)),
        latest and latest.usage,
    ]
    problem = grade.message if grade and grade.status in ("invalid", "error") else ""
    detail = f"{result.detail} {problem}".strip() if result else ""
    if not attempt.finished and (reason := cancel_reason(attempt.directory, attempt.restarts)):
        detail = f"To be cancelled: {reason}"
    return AttemptStatus(
        competition_id=attempt.competition_id,
        seed=attempt.seed,
        state=state,
        detail=detail,
        tries=attempt.tries,
        seconds=round(latest.seconds + since_beat, 3) if latest else 0.0,
        tokens=sum(usage.tokens for usage in usages if usage),
        cost=_total(usage.cost for usage in usages if usage),
        status=grade.status if grade else None,
        score=grade.score if grade else None,
        medal=medal_of(grade) if grade else None,
        outage=result.outage if result else bool(progress and progress.provider_down),
    )


def summarise(record: RunRecord, rows: Sequence[AttemptStatus], *, active: bool) -> RunStatus:
    states = Counter(row.state for row in rows)
    return RunStatus(
        active=active,
        total=len(rows),
        finished=sum(count for state, count in states.items() if state not in UNFINISHED),
        states=dict(states),
        tokens=sum(row.tokens for row in rows),
        cost=_total(row.cost for row in rows),
        seconds_left=round(_seconds_left(record, rows), 1),
        attempts=rows,
    )


def _state(attempt: Attempt, progress: Progress | None, runner_active: bool) -> str:
    if attempt.result_destroyed:
        return "damaged"
    if (files := attempt.files) is None:
        return "waiting"
    if is_alive(files):
        return "grading" if files.pending.exists() else "running"
    start = None if progress else read_if_whole(files.start, Start)
    return "queued" if start and (runner_active or start.placement.executor != "local") else "interrupted"


def _seconds_left(record: RunRecord, rows: Sequence[AttemptStatus]) -> float:
    limit = record.spec.identity.limits.time_seconds
    usual = fmean([row.seconds for row in rows if row.state not in UNFINISHED] or [limit])
    # One that has outlasted the usual time may as well run to its limit.
    running = [
        max(0.0, (usual if row.seconds < usual else limit) - row.seconds) for row in rows if row.state == "running"
    ]
    waiting = sum(row.state in UNFINISHED and row.state not in ("running", "grading") for row in rows)
    # When each worker is next free. While attempts run, their number shows how many there is room for.
    free_at = sorted(running) or [0.0] * min(record.spec.placement.workers, len(rows))
    for _ in range(waiting):
        heapq.heapreplace(free_at, free_at[0] + usual)
    return max(free_at)


def _usage(files: TryDir) -> Usage | None:
    record = read_if_whole(files.end, Result) or read_if_whole(files.progress, Progress)
    return record.usage if record else None


def _total(costs: Iterable[float | None]) -> float | None:
    known = [cost for cost in costs if cost is not None]
    return round(sum(known), 10) if known else None


def medal_of(grade: Grade) -> str | None:
    won = {"gold": grade.gold_medal, "silver": grade.silver_medal, "bronze": grade.bronze_medal}
    return next((medal for medal, has in won.items() if has), None)
