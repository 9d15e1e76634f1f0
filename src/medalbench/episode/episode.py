"""One attempt's whole life, from top to bottom: start, act, end, collect, grade."""

import dataclasses
import logging
import shutil
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import file_digest
from medalbench.core.masking import Masker
from medalbench.core.quantities import format_duration
from medalbench.core.records import AttemptId, Grade, Verdict
from medalbench.episode.clock import Clock
from medalbench.episode.grading import GuardedGrader, grade_snapshots, grade_submission
from medalbench.episode.records import Artifacts, Collected, Ending, Evidence, Fault, Snapshot, StopReason, now
from medalbench.episode.resources import ResourceLog
from medalbench.episode.spec import GIB, CompetitionRecord, Share, Spec
from medalbench.episode.staging import Stage
from medalbench.episode.watchers import DiskWatch, ProviderWatch
from medalbench.gateway.events import Usage
from medalbench.gateway.server import Gateway
from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.collect import RefusedFileError, check_file, take_file, take_tree
from medalbench.sandboxes.hardware import this_machine
from medalbench.sandboxes.protocol import MAX_OUTPUT, ExecResult, Exit, Handle, SandboxError
from medalbench.sandboxes.workspace import remove_workspace

logger = logging.getLogger(__name__)

SUBMISSION = "submission/submission.csv"
MAX_SUBMISSION_BYTES = 4 * GIB

# A process may hold many episodes that wait for commands, so those are looked at less often.
_TICK_SECONDS, _TICK_SECONDS_WITHOUT_COMMAND = 0.1, 1.0
# A suspension for this part of the time limit can set off the agent's own timer.
_LONG_SUSPENSION = 0.1


@dataclasses.dataclass(frozen=True, kw_only=True)
class Spending:
    """How this episode's model calls count towards budgets that outlast it. The gateway explains each."""

    spent_before: Usage = dataclasses.field(default_factory=Usage)
    may_spend: Callable[[], bool] = lambda: True
    on_cost: Callable[[float], None] = lambda _: None


class Episode:
    """One agent on one competition: its files, gateway, sandbox, limits and grader.

    A batch attempt is `start`, `wait`, `submit`. A trainer starts it without a command, and calls `exec`. Making one
    does nothing yet, so one made over the workspace of a process that died can still `collect` and `grade`.
    """

    def __init__(
        self,
        spec: Spec,
        competition_id: str,
        seed: int,
        *,
        workspace: Path,
        artifacts: Artifacts | None = None,
        share: Share | None = None,
        grader: GuardedGrader | None = None,
    ) -> None:
        self.spec, self.competition_id, self.seed = spec, competition_id, seed
        self.workspace, self.home = workspace, workspace / "home"
        self.artifacts = artifacts or Artifacts(workspace / "artifacts")
        self.share = share or Share()
        self.grader = grader or GuardedGrader(spec, competition_id)
        self.snapshots: list[Snapshot] = []
        self.snapshot_grade: Grade | None = None
        self._mask = Masker(spec.secret_values())
        self._running = ExitStack()
        self._gateway: Gateway | None = None
        self._handle: Handle | None = None
        self._disk: DiskWatch | None = None
        self._clock: Clock | None = None
        self._resources: ResourceLog | None = None
        self._started_at, self._tick = now(), _TICK_SECONDS
        self._final_seconds: float | None = None
        self._stopped_by: StopReason | None = None
        self._cancel_reason = ""
        self._failure: Fault | None = None
        self._provider: ProviderWatch | None = None
        self._ending: Ending | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.end(hurry=True)
        remove_workspace(self.workspace)

    def start(
        self,
        command: Sequence[str] | None = None,
        *,
        agent_files: Path | None = None,
        expected: CompetitionRecord | None = None,
        hidden: Sequence[Path] = (),
        spending: Spending | None = None,
        terminal: bool = False,
    ) -> None:
        """Stage the files, then start the gateway, the sandbox and the clock.

        The episode ends with `command`, which is the agent's own unless one is given. With an empty one, it lasts
        until `end` or a limit. The data must still be as `expected`. With `terminal`, the output is not logged.
        """
        identity, sources = self.spec.identity, self.grader.sources
        name, spending = self.competition_id, spending or Spending()
        prepared = sources.unchanged(name, expected) if expected else sources.prepared(name)
        self.workspace.parent.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.workspace.mkdir(mode=0o700, exist_ok=True)
        if agent_files:
            shutil.copytree(agent_files, self.home / "agent", symlinks=True)
        self._disk = DiskWatch(self.workspace, identity.limits.disk_bytes, self.share)
        self.stage = Stage(
            spec=self.spec, prepared=prepared, seed=self.seed, workspace=self.workspace, share=self.share
        )
        request = self.stage.request(hidden=hidden, log=None if terminal else self.artifacts.output)
        request = dataclasses.replace(request, command=request.command if command is None else command, mask=self._mask)
        self._disk.mark_staged()

        gateway = Gateway(
            self.spec.gateway_settings(),
            self.stage.socket,
            self.artifacts.events,
            validate=self._validate_upload,
            score=lambda path: self.grader.grade(path).score,
            mask=self._mask.text,
            attempt_id=AttemptId(name, self.seed).name,
            **vars(spending),
        )
        self._gateway = self._running.enter_context(gateway)
        self._provider = ProviderWatch(gateway)
        self._tick = _TICK_SECONDS if request.command else _TICK_SECONDS_WITHOUT_COMMAND
        self._handle = handle = sandbox_named(identity.sandbox).start(request)
        self._clock = Clock(lambda: handle.load.cpu_seconds, lambda: handle.measure().cpu_seconds, self._tick)
        self._resources = ResourceLog(self.artifacts.resources, handle, self.share)
        logger.info("%s/seed-%d started in %s", name, self.seed, self.workspace)
        # A thread each, so that a slow copy, a hung file system or a hung driver cannot lend the agent time.
        for watch in (self._hold_deadline_and_budget, self._watch_files, self._log_resources):
            thread = threading.Thread(target=self._while_running, args=(watch,), daemon=True)
            thread.start()
            self._running.callback(thread.join)

    @property
    def seconds(self) -> float:
        """The agent's own time so far."""
        if self._final_seconds is not None:
            return self._final_seconds
        return round(self._clock.seconds(), 3) if self._clock else 0.0

    @property
    def usage(self) -> Usage:
        return self._gateway.usage if self._gateway else Usage()

    @property
    def provider_down(self) -> bool:
        return bool(self._gateway and self._gateway.provider_fault())

    def exec(
        self, argv: Sequence[str], timeout: float | None = None, *, stdin: bytes = b"", max_output: int = MAX_OUTPUT
    ) -> ExecResult:
        assert self._handle, "The episode has not started."
        return self._handle.exec(argv, timeout, stdin=stdin, max_output=max_output)

    def validate(self) -> Verdict:
        """The verdict that the submission would get now, without its score."""
        copy = self.workspace / f"validation-{threading.get_ident()}" / "submission.csv"
        try:
            if not self._take_submission(copy):
                return Verdict(False, f"There is no file /home/{SUBMISSION}.")
            return self._validate_upload(copy)
        except RefusedFileError as error:
            return Verdict(False, str(error))
        finally:
            shutil.rmtree(copy.parent, ignore_errors=True)

    def wait(self, timeout: float | None = None) -> bool:
        """Whether none of the agent's processes is left, after waiting up to `timeout` seconds for that."""
        try:
            if self._handle and self._handle.wait(timeout) is None:
                return False
        except SandboxError as error:
            self._failure = self._failure or Fault("harness", str(error))
        if self._final_seconds is None:
            limits = self.spec.identity.limits
            self._final_seconds = min(self.seconds, limits.time_seconds + limits.grace_seconds) if self._handle else 0.0
        return True

    def stop(self, reason: StopReason) -> None:
        """End the agent at one of its limits. Any thread may call it."""
        if self._handle and not self.wait(0):
            logger.info("%s/seed-%d reached its limit of %s", self.competition_id, self.seed, reason)
            self._stopped_by = self._stopped_by or reason
            self._handle.kill()

    def cancel(self, reason: str) -> None:
        """End the agent at a person's request. In place of `start`, it ends the episode with nothing handed in."""
        self._cancel_reason = self._mask.text(reason)
        if self._handle:
            self.stop("cancel")
        else:
            self._stopped_by = "cancel"

    def record_failure(self, error: Exception) -> None:
        """Note an error of ours, and keep its traceback with the artifacts."""
        logger.info("%s/seed-%d failed", self.competition_id, self.seed, exc_info=error)
        with suppress(OSError):
            self.artifacts.traceback.write_text(self._mask.text("".join(traceback.format_exception(error))))
        message = str(error) if isinstance(error, MedalbenchError | OSError) else f"medalbench failed: {error!r}"
        self._failure = self._failure or Fault("harness", self._mask.text(message))

    def end(self, *, hurry: bool = False) -> Ending:
        """End all processes and the gateway, and give the evidence. A second call gives the same.

        It waits to learn what the last model calls cost and whether their provider is down, unless it is in a `hurry`.
        """
        if self._ending is None:
            ended_itself = self.wait(0)
            exit = self._handle.kill() if self._handle else None
            self.wait()
            try:
                if self._gateway and hurry:
                    self._gateway.abort()
                self._running.close()
            except MedalbenchError as error:
                self.record_failure(error)
            evidence = Evidence(
                seconds=self.seconds,
                # An agent that is asked to submit has not failed by being killed.
                exit_code=(exit.code if ended_itself else 0) if exit else None,
                stopped_by=self._limit_passed(exit),
                cancel_reason=self._cancel_reason,
                fault=self._failure if hurry else self._fault(),
                provider_down_seconds=round(self._provider.down_seconds, 1) if self._provider else 0.0,
                disk_bytes=self._disk.used if self._disk else 0,
                disk_limit=self._disk.limit if self._disk else None,
                memory_limit=self.stage.memory if exit else None,
                process_limit=self.stage.processes if exit else None,
                suspended_seconds=round(self._clock.suspended_seconds, 1) if self._clock else 0.0,
            )
            self._ending = Ending(
                started_at=self._started_at,
                ended_at=now(),
                evidence=evidence,
                usage=self.usage,
                snapshots=tuple(self.snapshots),
                share=self.share,
                hardware=this_machine(),
                limits=self._enforcement(self._handle) if self._handle else {},
                gaps=tuple(sandbox_named(self.spec.identity.sandbox).gaps) if self._handle else (),
                resources=self._resources.totals(exit.peak_memory) if self._resources and exit else None,
            )
        return self._ending

    def collect(self) -> Collected:
        """Copy the submission, the code and the logs to the artifacts. It can be repeated."""
        files, refusal = self.artifacts, ""
        try:
            self._take_submission(files.submission)
        except RefusedFileError as error:
            refusal = str(error)
        trees = [take_tree(self.home, folder.name, folder, mask=self._mask) for folder in (files.code, files.logs)]
        return Collected(
            submission_digest=file_digest(files.submission) if files.submission.is_file() else None,
            refusal=self._mask.text(refusal),
            left_out=tuple(self._mask.text(note) for tree in trees for note in tree.left),
        )

    def grade(self, collected: Collected, root: Path | None = None) -> Grade:
        """Grade what was collected. The grade names the file relative to `root`."""
        return grade_submission(self.grader, self.artifacts, root or self.artifacts.path, collected.refusal)

    def submit(self) -> Grade:
        """End the episode, and grade what is there."""
        self.end()
        return self.grade(self.collect())

    def _take_submission(self, target: Path) -> bool:
        mask = self._mask.for_predictions()
        return take_file(self.home, SUBMISSION, target, max_size=MAX_SUBMISSION_BYTES, mask=mask)

    def _validate_upload(self, path: Path) -> Verdict:
        # An upload of a link is that of its target, which the host will not take.
        if path.name == "submission.csv" and (refusal := check_file(self.home, SUBMISSION)):
            return Verdict(False, refusal)
        grade = self.grader.grade(path)
        if grade.status == "error":
            raise MedalbenchError(grade.message)
        return Verdict(grade.valid_submission, grade.message, grade.repairs)

    def _while_running(self, watch: Callable[[], None]) -> None:
        try:
            watch()
        except Exception as error:
            # Without its watcher the agent has no limits.
            self.record_failure(error)
            assert self._handle
            self._handle.kill()

    def _hold_deadline_and_budget(self) -> None:
        assert self._gateway and self._handle and self._provider
        limits, gateway = self.spec.identity.limits, self._gateway
        deadline = limits.time_seconds + limits.grace_seconds
        while not self.wait(min(self._tick, max(0.0, deadline - self.seconds))):
            self._provider.sample(self.seconds)
            if self.seconds >= deadline:
                self.stop("time")
            elif gateway.over_budget:
                self.stop("budget")
            elif gateway.run_budget_spent:
                self._handle.kill()

    def _watch_files(self) -> None:
        assert self._disk and self._handle
        every = self.spec.identity.snapshot_seconds
        next_snapshot, grades = every or 0.0, dict[str, Grade]()
        while not self.wait(self._tick):
            # A disk that is full for a while must not end an agent that has worked for hours.
            with suppress(OSError):
                if self._disk.is_over_limit(self._handle.deleted_bytes):
                    self.stop("disk")
                elif every and self.seconds >= next_snapshot:
                    next_snapshot = (self.seconds // every + 1) * every
                    self.snapshots += grade_snapshots(self.grader, self.artifacts, [self._snapshot()], grades)
                    self.snapshot_grade = grades.get(self.snapshots[-1].digest or "", self.snapshot_grade)

    def _log_resources(self) -> None:
        assert self._resources
        while not self.wait(max(self._tick, 0.25)):
            self._resources.sample(self.seconds)

    def _snapshot(self) -> Snapshot:
        seconds, usage = self.seconds, self.usage
        draft, digest = self.artifacts.snapshot(".draft"), None
        with suppress(RefusedFileError):
            if self._take_submission(draft):
                digest = file_digest(draft)
                draft.replace(self.artifacts.snapshot(digest))
        return Snapshot(seconds=seconds, digest=digest, tokens=usage.tokens, cost=usage.cost)

    def _limit_passed(self, exit: Exit | None) -> StopReason | None:
        """Also one that the agent passed in its last moment, before a watcher saw it."""
        if exit and (exit.out_of_memory or exit.too_many_processes):
            return "memory" if exit.out_of_memory else "processes"
        if self._stopped_by:
            return self._stopped_by
        with suppress(OSError):
            if self._disk and self._handle and self._disk.is_over_limit(lambda: 0, at_end=True):
                return "disk"
        return "budget" if self._gateway and self._gateway.over_budget else None

    def _fault(self) -> Fault | None:
        if self._failure or not self._gateway:
            return self._failure
        if self._gateway.run_budget_spent:
            return Fault("run_budget", "The run had spent its --max-run-cost.")
        if self._disk and self._disk.filled_by_others:
            return Fault("disk", f"The disk of {self.spec.placement.scratch_root} was full.")
        limit, suspended = self.spec.identity.limits.time_seconds, self._clock.suspended_seconds if self._clock else 0
        if suspended >= _LONG_SUSPENSION * limit and self.seconds < limit <= self.seconds + suspended:
            return Fault("suspended", f"The job was suspended for {format_duration(round(suspended))}.")
        return self._provider.fault_at_end() if self._provider else None

    def _enforcement(self, handle: Handle) -> dict[str, str]:
        """How each limit that applied was held. An agent outside a sandbox can write and connect anywhere."""
        limits, sandbox = self.spec.identity.limits, sandbox_named(self.spec.identity.sandbox)
        held: dict[str, object] = {
            "time": "enforced",
            "log_size": "enforced",
            "steps": limits.steps and "advisory",
            "disk": "sampled" if sandbox.isolated else "advisory",
            "max_tokens": limits.max_tokens and "enforced",
            "max_cost": limits.max_cost and "enforced",
            "network": "enforced" if sandbox.isolated else "advisory",
            **sandbox.limits,
            **dict.fromkeys(handle.enforced, "enforced"),
            **({} if self.stage.memory else {"memory": None}),
        }
        return {name: how for name, how in held.items() if isinstance(how, str)}
