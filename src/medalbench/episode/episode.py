"""One attempt's whole life, from top to bottom: start, act, end, collect, grade."""

import dataclasses
import json
import logging
import os
import shutil
import threading
import traceback
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Self

from msgspec.structs import replace

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import file_digest, write_record
from medalbench.core.masking import Masker
from medalbench.core.records import AttemptId, Grade, Verdict
from medalbench.episode.grading import GuardedGrader, grade_snapshots, grade_submission
from medalbench.episode.monitor import Monitor
from medalbench.episode.records import Artifacts, Collected, Ending, Evidence, Fault, Snapshot, now
from medalbench.episode.spec import GIB, CompetitionRecord, Share, Spec
from medalbench.episode.staging import Stage
from medalbench.episode.watchers import DiskWatch
from medalbench.gateway.events import Usage
from medalbench.gateway.server import Gateway
from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.collect import RefusedFileError, check_file, take_file, take_tree
from medalbench.sandboxes.hardware import this_machine
from medalbench.sandboxes.protocol import MAX_OUTPUT, ExecResult
from medalbench.sandboxes.workspace import remove_workspace

logger = logging.getLogger(__name__)

SUBMISSION = "submission/submission.csv"
MAX_SUBMISSION_BYTES = 4 * GIB

# A process may hold many episodes that wait for commands, so those are looked at less often.
_TICK_SECONDS, _TICK_SECONDS_WITHOUT_COMMAND = 0.1, 1.0
_MOST_SNAPSHOT_BYTES = 32 * GIB


@dataclasses.dataclass(frozen=True, kw_only=True)
class Spending:
    """How this episode's model calls count towards budgets that outlast it. The gateway explains each."""

    spent_before: Usage = dataclasses.field(default_factory=Usage)
    may_spend: Callable[[], bool] = lambda: True
    on_cost: Callable[[float], None] = lambda _: None


class Episode:
    """One agent on one competition: its files, gateway, sandbox, limits and grader.

    An attempt is `start`, `wait`, `end`, `collect`, `grade`, of which `submit` does the last three. A trainer starts it
    without a command, and calls `exec`. Making one does nothing yet, so one made over the workspace of a process that
    died can still `collect` and `grade`.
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
        self._monitor: Monitor | None = None
        self._started_at = now()
        self._grades: dict[str, Grade] = {}
        self._cancel_reason = ""
        self._failure: Fault | None = None
        self._hurried = False
        self._ending: Ending | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.hurry()
        self.end()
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
        if identity.secrets:
            # For a process that collects after this one has died, by when the variables may have other values.
            write_record(self._secrets_file, [os.environ.get(secret, "") for secret in identity.secrets])
        disk = DiskWatch(self.workspace, identity.limits.disk_bytes, self.share)
        self.stage = Stage(
            spec=self.spec, prepared=prepared, seed=self.seed, workspace=self.workspace, share=self.share
        )
        request = self.stage.request(hidden=[*sources.hidden, *hidden], log=None if terminal else self.artifacts.output)
        request = dataclasses.replace(request, command=request.command if command is None else command, mask=self._mask)
        disk.mark_staged()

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
        self._monitor = Monitor(
            self.stage,
            sandbox_named(identity.sandbox).start(request),
            gateway,
            disk,
            tick=_TICK_SECONDS if request.command else _TICK_SECONDS_WITHOUT_COMMAND,
            resource_log=self.artifacts.resources,
            on_error=self.record_failure,
        )
        self._monitor.start(self._snapshot)
        logger.info("%s/seed-%d started in %s", name, self.seed, self.workspace)

    @property
    def seconds(self) -> float:
        """The agent's own time so far."""
        return self._monitor.seconds if self._monitor else 0.0

    @property
    def usage(self) -> Usage:
        return self._gateway.usage if self._gateway else Usage()

    @property
    def provider_down(self) -> bool:
        return bool(self._gateway and self._gateway.provider_fault())

    def exec(
        self, argv: Sequence[str], timeout: float | None = None, *, stdin: bytes = b"", max_output: int = MAX_OUTPUT
    ) -> ExecResult:
        assert self._monitor, "The episode has not started."
        return self._monitor.handle.exec(argv, timeout, stdin=stdin, max_output=max_output)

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
        return self._monitor.wait(timeout) if self._monitor else True

    def cancel(self, reason: str) -> None:
        """End the agent at a person's request. In place of `start`, it ends the episode with nothing handed in."""
        self._cancel_reason = self._mask.text(reason)
        if self._monitor:
            self._monitor.stop("cancel")

    def record_failure(self, error: Exception) -> None:
        """Note the first error of ours, and keep its traceback with the artifacts."""
        if self._failure is None:
            message = str(error) if isinstance(error, MedalbenchError | OSError) else f"medalbench failed: {error!r}"
            self._failure = Fault("harness", self._mask.text(message))
            logger.info("%s/seed-%d failed", self.competition_id, self.seed, exc_info=error)
            with suppress(OSError):
                self.artifacts.traceback.write_text(self._mask.text("".join(traceback.format_exception(error))))

    def hurry(self) -> None:
        """Let `end` wait neither for the cost of the last model calls, nor to learn whether their provider is down."""
        self._hurried = True
        if self._gateway:
            self._gateway.abort()

    def end(self) -> Ending:
        """End all processes and the gateway, and give the evidence. A second call gives the same."""
        if self._ending:
            return self._ending
        monitor = self._monitor
        sandbox = sandbox_named(self.spec.identity.sandbox) if monitor else None
        if monitor:
            monitor.end()
        try:
            self._running.close()
        except MedalbenchError as error:
            self.record_failure(error)
        unstarted = Evidence(stopped_by="cancel" if self._cancel_reason else None)
        seen = monitor.evidence(may_probe=not self._hurried) if monitor else unstarted
        self._ending = Ending(
            started_at=self._started_at,
            ended_at=now(),
            evidence=replace(seen, fault=self._failure or seen.fault, cancel_reason=self._cancel_reason),
            usage=self.usage,
            snapshots=tuple(self.snapshots),
            share=self.share,
            hardware=this_machine(),
            limits=monitor.enforcement(sandbox) if monitor and sandbox else {},
            gaps=tuple(sandbox.gaps) if sandbox else (),
            resources=monitor.resources.totals(monitor.handle.kill().peak_memory) if monitor else None,
        )
        return self._ending

    def collect(self) -> Collected:
        """Copy the submission, the code and the logs to the artifacts. It can be repeated."""
        files, refusal = self.artifacts, ""
        if self._secrets_file.is_file():
            self._mask = Masker([*self._mask.secrets, *json.loads(self._secrets_file.read_bytes())])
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

    @property
    def _secrets_file(self) -> Path:
        return self.workspace / "secrets.json"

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

    def _snapshot(self) -> None:
        """Store and grade the submission as it is now. They end once they fill as much disk as the agent may."""
        assert self._monitor
        stored = sum(self.artifacts.snapshot(digest).stat().st_size for digest in self._grades)
        if stored > min(_MOST_SNAPSHOT_BYTES, self._monitor.disk.limit):
            return
        seconds, usage = self.seconds, self.usage
        draft, digest = self.artifacts.snapshot(".draft"), None
        with suppress(RefusedFileError):
            if self._take_submission(draft):
                digest = file_digest(draft)
                draft.replace(self.artifacts.snapshot(digest))
        taken = Snapshot(seconds=seconds, digest=digest, tokens=usage.tokens, cost=usage.cost)
        self.snapshots += grade_snapshots(self.grader, self.artifacts, [taken], self._grades)
        self.snapshot_grade = self._grades.get(digest or "", self.snapshot_grade)
