"""The one loop that decides what runs, and what is tried again."""

import logging
import time
from collections import Counter, deque
from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

from msgspec.structs import replace

from medalbench.episode.grading import GuardedGrader
from medalbench.episode.records import now
from medalbench.episode.spec import Share
from medalbench.runner.attempt import Try, job_of
from medalbench.runner.display import Display, one_line
from medalbench.runner.executors.protocol import Executor, Job, JobEnd
from medalbench.runner.pauses import Pause, Pauses
from medalbench.store.layout import AttemptDir
from medalbench.store.locks import is_alive
from medalbench.store.reader import Attempt, Run, load_attempt
from medalbench.store.records import Plan, Restart, RestartKind, Start
from medalbench.store.status import RunStatus, attempt_status, summarise
from medalbench.store.writer import open_try, restore_result

logger = logging.getLogger(__name__)

# How often one runner starts an attempt again after a fault that was not the agent's.
MOST_RESTARTS = 3

_POLL_SECONDS = 1.0
_MOST_FAILED_POLLS = 600

# Asked whenever there is room and nothing is queued. It names the attempts to start next, if any.
Source = Callable[[], Sequence[AttemptDir]]


class Scheduled:
    """One run under the scheduler. Several may share an executor; `prefix` then tells their attempts apart."""

    def __init__(self, run: Run, executor: Executor, redo: Mapping[str, str], prefix: str = "") -> None:
        self.run, self.record, self.executor, self.redo, self.prefix = run, run.record, executor, redo, prefix
        self.rows = {attempt.name: attempt_status(attempt, runner_active=True) for attempt in run.attempts}
        self.pauses = Pauses(run)
        self.pause: Pause | None = None
        self.restarts: Counter[str] = Counter()

    def update(self, attempt: Attempt) -> None:
        row = self.rows[attempt.name] = attempt_status(attempt, runner_active=True)
        self.pauses.suspect_provider |= row.outage


class _Queued(NamedTuple):
    owner: Scheduled
    attempt: Attempt
    restart: Restart | None = None


class _Active(NamedTuple):
    owner: Scheduled
    job: Job
    attempt: AttemptDir
    number: int
    # Started by an earlier runner.
    inherited: bool = False


class Scheduler:
    """Without a `source` it runs every attempt, seed by seed across all the runs."""

    def __init__(self, runs: Sequence[Scheduled], display: Display, source: Source | None = None) -> None:
        self.runs, self.display, self.source = runs, display, source
        self.capacity = max(owner.executor.capacity for owner in runs)
        self.queue: deque[_Queued] = deque()
        self.active: dict[str, _Active] = {}
        # The attempts under way may be hours in, so even a bug of ours is raised only when they have ended.
        self.errors: list[Exception] = []
        places = [(attempt, place, owner) for owner in runs for place, attempt in enumerate(owner.run.attempts)]
        for attempt, _, owner in sorted(places, key=lambda each: (each[0].seed, each[1])):
            self._take_over(owner, attempt)

    def run(self) -> None:
        """Return when nothing is left to try. Raises what keeps the rest from starting, once all others have ended."""
        self._poll(timeout=0)
        failed_polls = 0
        while True:
            try:
                self._start_more()
            except Exception as error:
                self.queue.clear()
                self.source = None
                self._defer(error)
            if not self.active and all(each.owner.pause and each.owner.pause.final for each in self.queue):
                break
            try:
                self._poll(_POLL_SECONDS)
                failed_polls = 0
            except OSError as error:
                # A hiccup of a shared file system must not end the agents that are at work.
                logger.info("Polling failed", exc_info=error)
                if (failed_polls := failed_polls + 1) > _MOST_FAILED_POLLS:
                    raise
                time.sleep(_POLL_SECONDS)
            self.display.refresh(self._status)
        if self.errors:
            raise self.errors[0]
        if self.queue and (pause := self.queue[0].owner.pause):
            raise pause.why

    def cancel(self) -> None:
        for executor, jobs in self._jobs().items():
            executor.cancel(jobs)

    def _take_over(self, owner: Scheduled, attempt: Attempt) -> None:
        """Go on from what an earlier runner left. An agent's own failure is final: a retry would be a free attempt."""
        if attempt.name in owner.redo:
            self.queue.appendleft(_again(owner, attempt, "redo", owner.redo[attempt.name]))
        elif attempt.finished or attempt.result_destroyed:
            return
        elif attempt.result:
            self.queue.append(_again(owner, attempt, "harness_error", attempt.result.detail))
        elif attempt.tries:
            job = job_of(owner.record, attempt.directory, attempt.tries)
            self.active[job.name] = _Active(owner, job, attempt.directory, attempt.tries, inherited=True)
        elif self.source is None:
            self.queue.append(_Queued(owner, attempt))

    def _start_more(self) -> None:
        blocked: set[Scheduled] = set()
        while len(self.active) < self.capacity and len(blocked) < len(self.runs):
            if not self.queue and self.source:
                owners = {owner.run.path: owner for owner in self.runs}
                self.queue += (_Queued(owners[each.run], load_attempt(each)) for each in self.source())
            place = next((place for place, each in enumerate(self.queue) if each.owner not in blocked), None)
            if place is None:
                return
            queued = self.queue[place]
            if self._may_start(queued.owner):
                del self.queue[place]
                self._start(*queued)
            else:
                blocked.add(queued.owner)

    def _may_start(self, owner: Scheduled) -> bool:
        if len(self._jobs()[owner.executor]) >= owner.executor.capacity:
            return False
        earlier, owner.pause = owner.pause, owner.pauses.current(owner.rows.values())
        if owner.pause and earlier is None and (self.active or owner.prefix or not owner.pause.final):
            self.display.say(f"{owner.prefix.replace('/', ': ')}No new attempt starts. {owner.pause.why}")
        return owner.pause is None

    def _start(self, owner: Scheduled, attempt: Attempt, restart: Restart | None) -> None:
        number, record = attempt.tries + 1, owner.record
        restarts = (*attempt.restarts, restart) if restart else ()
        plan = Plan.of(record, attempt.name)
        start = Start(created_at=now(), placement=record.spec.placement, restarts=restarts, plan=plan)
        open_try(attempt.directory, number, start)
        job = job_of(record, attempt.directory, number)
        self.active[job.name] = _Active(owner, job, attempt.directory, number)
        try:
            owner.executor.submit(job)
        except Exception:
            del self.active[job.name]
            raise
        owner.update(load_attempt(attempt.directory))
        news = f"try {number} starts. {restart.reason}" if restart else "starts."
        self.display.say(f"{owner.prefix}{attempt.name}: {news}")

    def _poll(self, timeout: float) -> None:
        ended: dict[str, JobEnd] = {}
        by_executor = self._jobs()
        busy = [executor for executor, jobs in by_executor.items() if jobs] or [self.runs[0].executor]
        for executor in busy:
            ended |= executor.poll(by_executor[executor], timeout / len(busy))
        for name, active in list(self.active.items()):
            # A try may outlive its executor's knowledge of it: on a node that is cut off, or under an earlier runner.
            if name in ended and not is_alive(active.attempt.try_dir(active.number)):
                del self.active[name]
                logger.info("The job of %s ended: %s", active.attempt.name, ended[name])
                try:
                    self._conclude(active, ended[name])
                except Exception as error:
                    self._defer(error)
            else:
                active.owner.update(load_attempt(active.attempt))

    def _conclude(self, active: _Active, end: JobEnd) -> None:
        owner, name, attempt = active.owner, active.attempt.name, load_attempt(active.attempt)
        interrupted = active.inherited and end.kind == "returned"
        reason = "The run was stopped." if interrupted else end.reason or "Its job ended without a result."
        may_restart = owner.restarts[name] < MOST_RESTARTS
        if attempt.result is None:
            # In a child process, so that a submission that killed its worker cannot stop the run.
            grader = GuardedGrader(owner.record.spec, attempt.competition_id, always_in_child=True)
            give_up = "" if interrupted or may_restart else f"It was lost {owner.restarts[name] + 1} times. {reason}"
            stranded = Try(owner.record, active.attempt, active.number, Share(), grader)
            stranded.recover(out_of_memory=end.kind == "out_of_memory", give_up=give_up)
            attempt = load_attempt(active.attempt)
        restore_result(attempt)
        owner.update(attempt)
        if attempt.result is None:
            owner.restarts[name] += not interrupted
            self.queue.appendleft(_again(owner, attempt, "interrupted" if interrupted else "lost", reason))
            return
        owner.pauses.note_ended(attempt)
        self.display.say(owner.prefix + one_line(owner.rows[name]))
        if attempt.result.outcome == "failed" and attempt.files:
            self.display.show_last_lines(attempt.files.output)
        if not attempt.finished and may_restart:
            # Behind the others, so that one attempt with a lasting fault cannot use up its tries in a moment.
            owner.restarts[name] += 1
            self.queue.append(_again(owner, attempt, "harness_error", attempt.result.detail))

    def _jobs(self) -> dict[Executor, list[Job]]:
        jobs: dict[Executor, list[Job]] = {owner.executor: [] for owner in self.runs}
        for active in self.active.values():
            jobs[active.owner.executor].append(active.job)
        return jobs

    def _status(self) -> RunStatus:
        rows = [
            replace(row, competition_id=owner.prefix + row.competition_id)
            for owner in self.runs
            for row in owner.rows.values()
            if row.state != "waiting" or not self.source
        ]
        return summarise(self.runs[0].record, rows, active=True)

    def _defer(self, error: Exception) -> None:
        self.errors.append(error)
        if self.active or self.queue:
            self.display.say(str(error))


def _again(owner: Scheduled, attempt: Attempt, kind: RestartKind, reason: str) -> _Queued:
    return _Queued(owner, attempt, Restart(try_number=attempt.tries, kind=kind, reason=reason))
