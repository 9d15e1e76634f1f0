"""The one loop that decides what runs, and what is tried again."""

import logging
from collections import Counter, deque
from collections.abc import Mapping
from typing import NamedTuple

from medalbench.core.errors import MedalbenchError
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
from medalbench.store.status import attempt_status, summarise
from medalbench.store.writer import open_try, restore_result

logger = logging.getLogger(__name__)

# How often one runner starts an attempt again after a fault that was not the agent's.
MOST_RESTARTS = 3

_POLL_SECONDS = 1.0


class _Active(NamedTuple):
    job: Job
    attempt: AttemptDir
    number: int
    # Started by an earlier runner.
    inherited: bool = False


class Scheduler:
    def __init__(self, run: Run, executor: Executor, display: Display, redo: Mapping[str, str]) -> None:
        self.record, self.executor, self.display = run.record, executor, display
        self.pauses = Pauses(run)
        self.rows = {attempt.name: attempt_status(attempt, runner_active=True) for attempt in run.attempts}
        self.queue: deque[tuple[Attempt, Restart | None]] = deque()
        self.active: dict[str, _Active] = {}
        self.restarts: Counter[str] = Counter()
        self.pause: Pause | None = None
        # The attempts under way may be hours in, so even a bug of ours is raised only when they have ended.
        self.errors: list[Exception] = []
        for attempt in run.attempts:
            self._take_over(attempt, redo.get(attempt.name))

    def run(self) -> None:
        """Return when nothing is left to try. Raises what keeps the rest from starting, once all others have ended."""
        self._poll(timeout=0)
        while True:
            self._start_more()
            if not self.active and (not self.queue or (self.pause and self.pause.final)):
                break
            self._poll(_POLL_SECONDS)
            self.display.refresh(lambda: summarise(self.record, list(self.rows.values()), active=True))
        if self.errors:
            raise self.errors[0]
        if self.queue and self.pause:
            raise self.pause.why

    def cancel(self) -> None:
        self.executor.cancel([active.job for active in self.active.values()])

    def _take_over(self, attempt: Attempt, redo_reason: str | None) -> None:
        """Go on from what an earlier runner left. An agent's own failure is final: a retry would be a free attempt."""
        if redo_reason is not None:
            self.queue.appendleft((attempt, _restart(attempt, "redo", redo_reason)))
        elif attempt.finished or attempt.result_destroyed:
            return
        elif attempt.result:
            self.queue.append((attempt, _restart(attempt, "harness_error", attempt.result.detail)))
        elif attempt.tries:
            job = job_of(self.record, attempt.directory, attempt.tries)
            self.active[job.name] = _Active(job, attempt.directory, attempt.tries, inherited=True)
        else:
            self.queue.append((attempt, None))

    def _start_more(self) -> None:
        while self.queue and len(self.active) < self.executor.capacity:
            try:
                earlier, self.pause = self.pause, self.pauses.current(self.rows.values())
                if self.pause:
                    if earlier is None and (self.active or not self.pause.final):
                        self.display.say(f"No new attempt starts. {self.pause.why}")
                    return
                self._start(*self.queue.popleft())
            except Exception as error:
                self.queue.clear()
                self._defer(error)

    def _start(self, attempt: Attempt, restart: Restart | None) -> None:
        number = attempt.tries + 1
        restarts = (*attempt.restarts, restart) if restart else ()
        plan = Plan.of(self.record, attempt.name)
        start = Start(created_at=now(), placement=self.record.spec.placement, restarts=restarts, plan=plan)
        open_try(attempt.directory, number, start)
        job = job_of(self.record, attempt.directory, number)
        self.active[job.name] = _Active(job, attempt.directory, number)
        try:
            self.executor.submit(job)
        except (MedalbenchError, OSError):
            del self.active[job.name]
            raise
        self._update(load_attempt(attempt.directory))
        self.display.say(f"{attempt.name}: {f'try {number} starts. {restart.reason}' if restart else 'starts.'}")

    def _poll(self, timeout: float) -> None:
        ended = self.executor.poll([active.job for active in self.active.values()], timeout)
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
                self._update(load_attempt(active.attempt))

    def _conclude(self, active: _Active, end: JobEnd) -> None:
        name, attempt = active.attempt.name, load_attempt(active.attempt)
        interrupted = active.inherited and end.kind == "returned"
        reason = end.reason or "Its job ended without a result."
        may_restart = self.restarts[name] < MOST_RESTARTS
        if attempt.result is None:
            # In a child process, so that a submission that killed its worker cannot stop the run.
            grader = GuardedGrader(self.record.spec, attempt.competition_id, always_in_child=True)
            give_up = "" if interrupted or may_restart else f"It was lost {self.restarts[name] + 1} times. {reason}"
            stranded = Try(self.record, active.attempt, active.number, Share(), grader)
            stranded.recover(out_of_memory=end.kind == "out_of_memory", give_up=give_up)
            attempt = load_attempt(active.attempt)
        restore_result(attempt)
        self._update(attempt)
        if attempt.result is None:
            self.restarts[name] += not interrupted
            cause = _restart(attempt, "interrupted", "The run was stopped.") if interrupted else None
            self.queue.appendleft((attempt, cause or _restart(attempt, "lost", reason)))
            return
        self.pauses.note_ended(attempt)
        self.display.say(one_line(self.rows[name]))
        if attempt.result.outcome == "failed" and attempt.files:
            self.display.show_last_lines(attempt.files.output)
        if not attempt.finished and may_restart:
            # Behind the others, so that one attempt with a lasting fault cannot use up its tries in a moment.
            self.restarts[name] += 1
            self.queue.append((attempt, _restart(attempt, "harness_error", attempt.result.detail)))

    def _update(self, attempt: Attempt) -> None:
        row = self.rows[attempt.name] = attempt_status(attempt, runner_active=True)
        self.pauses.suspect_provider |= row.outage

    def _defer(self, error: Exception) -> None:
        self.errors.append(error)
        if self.active or self.queue:
            self.display.say(str(error))


def _restart(attempt: Attempt, kind: RestartKind, reason: str) -> Restart:
    return Restart(try_number=attempt.tries, kind=kind, reason=reason)
