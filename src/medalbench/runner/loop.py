"""The one loop that decides what runs, and what is tried again."""

from collections import Counter, deque
from collections.abc import Mapping

from medalbench.core.errors import MedalbenchError
from medalbench.runner.display import Display, one_line
from medalbench.runner.executors.protocol import Executor, Gone
from medalbench.runner.holds import Hold, Holds
from medalbench.runner.job import Job, job_of
from medalbench.runner.recovery import salvage, unfinished_result
from medalbench.store.locks import is_alive
from medalbench.store.reader import Attempt, Run, load_attempt
from medalbench.store.records import Plan, Restart, RestartKind, Start, now
from medalbench.store.status import attempt_status, summarise
from medalbench.store.writer import close_try, open_try

# How often one runner starts an attempt again after losing it with a node, a job or a worker.
MOST_RESTARTS = 3

_POLL_SECONDS = 1.0


class Runner:
    def __init__(self, run: Run, executor: Executor, display: Display, redo: Mapping[str, str]) -> None:
        self.record, self.executor, self.display = run.record, executor, display
        self.holds = Holds(run.path, run.record.spec.placement)
        self.rows = {attempt.name: attempt_status(attempt, runner_active=True) for attempt in run.attempts}
        self.queue: deque[tuple[Attempt, Restart | None]] = deque()
        self.active: dict[str, Job] = {}
        self.inherited: set[str] = set()
        self.losses: Counter[str] = Counter()
        self.hold: Hold | None = None
        # The attempts under way may be hours in, so an error is raised only when they have ended.
        self.errors: list[MedalbenchError | OSError] = []
        for attempt in run.attempts:
            self._take_over(attempt, redo.get(attempt.name))

    def run(self) -> None:
        """Return when nothing is left to try. Raises what keeps the rest from starting, once all others have ended."""
        self._reap(timeout=0)
        while True:
            self._start_more()
            if not self.active and (not self.queue or (self.hold and self.hold.final)):
                break
            self._reap(_POLL_SECONDS)
            self.display.refresh(lambda: summarise(self.record, list(self.rows.values()), active=True))
        if self.errors:
            raise self.errors[0]
        if self.queue and self.hold:
            raise self.hold.why

    def cancel(self) -> None:
        self.executor.cancel(list(self.active.values()))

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
            self.active[job.name] = job
            self.inherited.add(job.name)
        else:
            self.queue.append((attempt, None))

    def _start_more(self) -> None:
        while self.queue and len(self.active) < self.executor.capacity:
            earlier, self.hold = self.hold, self.holds.current(self.rows.values())
            if self.hold:
                if earlier is None:
                    self.display.say(f"No new attempt starts. {self.hold.why}")
                return
            try:
                self._start(*self.queue.popleft())
            except (MedalbenchError, OSError) as error:
                self.queue.clear()
                self._put_off(error)

    def _start(self, attempt: Attempt, restart: Restart | None) -> None:
        job = job_of(self.record, attempt.directory, attempt.tries + 1)
        restarts = (*attempt.restarts, restart) if restart else ()
        plan = Plan.of(self.record, attempt.name)
        start = Start(created_at=now(), placement=self.record.spec.placement, restarts=restarts, plan=plan)
        open_try(job.attempt, job.try_number, start)
        self.active[job.name] = job
        try:
            self.executor.submit(job)
        except (MedalbenchError, OSError):
            del self.active[job.name]
            raise
        news = f"try {job.try_number} starts. {restart.reason}" if restart else "starts."
        self.display.say(f"{attempt.name}: {news}")

    def _reap(self, timeout: float) -> None:
        gone = self.executor.poll(list(self.active.values()), timeout)
        for job in list(self.active.values()):
            # A try may outlive its executor's knowledge of it: on a node that is cut off, or under an earlier runner.
            if job.name in gone and not is_alive(job.files):
                del self.active[job.name]
                try:
                    self._conclude(job, gone[job.name])
                except (MedalbenchError, OSError) as error:
                    self._put_off(error)
            else:
                self._note(load_attempt(job.attempt))

    def _conclude(self, job: Job, gone: Gone) -> None:
        attempt = salvage(job, self.record, gone)
        if attempt.result is None:
            if job.name in self.inherited and gone.kind == "returned":
                self.queue.appendleft((attempt, _restart(attempt, "interrupted", "The run was stopped.")))
                return
            reason = gone.reason or "Its job ended without a result."
            self.losses[attempt.name] += 1
            if self.losses[attempt.name] <= MOST_RESTARTS:
                self.queue.appendleft((attempt, _restart(attempt, "lost", reason)))
                return
            detail = f"It was lost {self.losses[attempt.name]} times. {reason}"
            close_try(job.attempt, unfinished_result(job, self.record, attempt, detail))
            attempt = load_attempt(job.attempt)
        self._note(attempt)
        self.display.say(one_line(self.rows[attempt.name]))

    def _note(self, attempt: Attempt) -> None:
        row = self.rows[attempt.name] = attempt_status(attempt, runner_active=True)
        self.holds.observe(row)

    def _put_off(self, error: MedalbenchError | OSError) -> None:
        self.errors.append(error)
        if self.active or self.queue:
            self.display.say(str(error))


def _restart(attempt: Attempt, kind: RestartKind, reason: str) -> Restart:
    return Restart(try_number=attempt.tries, kind=kind, reason=reason)
