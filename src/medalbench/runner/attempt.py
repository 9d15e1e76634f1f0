"""One try of an attempt: an Episode that is tied to its folder in the run directory, and survives a crash."""

import errno
import hashlib
import logging
import signal
import socket
import threading
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from medalbench.core.files import write_record
from medalbench.episode.episode import Episode, Spending
from medalbench.episode.grading import GuardedGrader, grade_snapshots
from medalbench.episode.outcome import decide
from medalbench.episode.records import Collected, Ending, Evidence, Fault, now
from medalbench.episode.spec import Share, Spec
from medalbench.gateway.events import read_usage
from medalbench.runner.costs import RunCost, spent_before
from medalbench.runner.executors.protocol import Job
from medalbench.runner.preflight import check_node
from medalbench.sandboxes.workspace import remove_workspace
from medalbench.store.layout import AttemptDir
from medalbench.store.locks import working_on
from medalbench.store.pending import read_pending
from medalbench.store.reader import cancel_reason, read_if_whole, read_run_record
from medalbench.store.records import Pending, Progress, Result, RunRecord, Start
from medalbench.store.writer import close_try, reserve_space, write_pending

logger = logging.getLogger(__name__)
Value = TypeVar("Value")

# Heartbeats slow down as an attempt ages, to spare a shared file system.
_QUICKEST_BEAT_SECONDS, _SLOWEST_BEAT_SECONDS = 1.0, 15.0
_SHUTDOWN_SECONDS = 1.0
_CANCEL_SECONDS = 1.0
# How long a local try waits for a full disk. On a cluster it waits for good, as its work lies on that node alone.
FULL_DISK_SECONDS = 10.0


def job_of(record: RunRecord, attempt: AttemptDir, number: int) -> Job:
    """Any runner derives the same name. It is a digest, since the agent sees it among its mount table's paths."""
    digest = hashlib.sha256(f"{record.run_id}/{attempt.name}/{number}".encode()).hexdigest()
    files = attempt.try_dir(number)
    return Job(
        name=f"attempt-{digest[:16]}",
        label=attempt.name,
        function=f"{__name__}:run_try",
        argument=msgspec.json.encode((str(attempt.run), attempt.competition_id, attempt.seed, number)).decode(),
        folder=str(files.path),
        done=str(files.end),
    )


def run_try(argument: str, share: Share, stop: threading.Event) -> None:
    """The job's function. This machine, Ray and Slurm only decide where it is called."""
    run, competition_id, seed, number = msgspec.json.decode(argument, type=tuple[str, str, int, int])
    Try(read_run_record(Path(run)), AttemptDir(Path(run), competition_id, seed), number, share).run(stop)


class Try:
    """Each step after the agent's end is recorded before the next, so that a crash never starts the agent again."""

    def __init__(
        self, record: RunRecord, attempt: AttemptDir, number: int, share: Share, grader: GuardedGrader | None = None
    ) -> None:
        self.record, self.attempt, self.files = record, attempt, attempt.try_dir(number)
        self.started = read_if_whole(self.files.start, Start) or Start(
            created_at=now(), placement=record.spec.placement
        )
        self.pending = read_pending(self.files)
        workspace = self.started.placement.workspaces(record.run_id) / job_of(record, attempt, number).name
        self.episode = Episode(
            Spec(record.spec.identity, self.started.placement),
            attempt.competition_id,
            attempt.seed if self.started.seed is None else self.started.seed,
            workspace=Path(self.pending.workspace) if self.pending and self.pending.workspace else workspace,
            artifacts=self.files,
            share=share,
            grader=grader,
        )
        self._beating = threading.Lock()

    def run(self, stop: threading.Event) -> None:
        """Run the agent, then submit. Setting `stop` abandons the agent and keeps its work."""
        with working_on(self.files):
            # An agent never starts twice in one try, whatever a cluster requeues, nor after the try was given up.
            if self.files.progress.exists() or self._superseded():
                return
            self._when_there_is_room(lambda: reserve_space(self.files), stop)
            self._when_there_is_room(self.beat, stop)
            try:
                if not self._cancel_if_asked():
                    self.start()
                ended = self._supervise(stop)
            except Exception as error:
                self.episode.record_failure(error)
                ended = True
            ending = self._end(hurry_if=lambda: stop.is_set() or not ended)
            if ended and not (_may_be_shutdown(ending.evidence) and stop.wait(_SHUTDOWN_SECONDS)):
                self._when_there_is_room(lambda: self.finish(ending), stop)
            else:
                self.abandon()

    def start(self, command: Sequence[str] | None = None) -> None:
        run, spec = self.attempt.run, self.episode.spec
        check_node(spec)
        run_cost = RunCost(run, spec.placement.max_run_cost)
        self.episode.start(
            command,
            agent_files=run / "agent",
            expected=self.record.competitions[self.attempt.competition_id],
            hidden=[run, self.episode.workspace.parent],
            spending=Spending(
                spent_before=spent_before(self.attempt, self.started.restarts),
                may_spend=lambda: run_cost.allows_more(self.files, self.episode.usage),
                on_cost=lambda _: self.try_to_beat(),
            ),
        )

    def beat(self, *, abandoned: bool = False) -> None:
        """Say that the try is alive, or that it never will be again, with what it has spent."""
        with self._beating:
            episode = self.episode
            progress = Progress(
                host=socket.gethostname(),
                updated_at=time.time(),
                seconds=episode.seconds,
                usage=episode.usage,
                snapshots=tuple(episode.snapshots),
                snapshot_grade=episode.snapshot_grade,
                provider_down=episode.provider_down,
                abandoned=abandoned,
            )
            write_record(self.files.progress, progress)

    def try_to_beat(self, *, abandoned: bool = False) -> None:
        with suppress(OSError):
            self.beat(abandoned=abandoned)

    def finish(self, ending: Ending) -> Result:
        """Collect, grade and store the result, going on from wherever an earlier call stopped."""
        episode = self.episode
        if self.pending is None:
            pending = Pending(ending=ending, workspace=str(episode.workspace))
            write_pending(self.files, pending)
            self.pending = pending
        if self.pending.collected is None:
            pending = replace(self.pending, collected=episode.collect())
            write_pending(self.files, pending)
            self.pending = pending
        with suppress(OSError):  # What cannot be deleted must not keep the result back.
            remove_workspace(episode.workspace)
        result = self._result(ending, self.pending.collected or Collected())
        logger.info("%s, try %d: %s. %s", self.attempt.name, self.files.number, result.outcome, result.detail)
        close_try(self.attempt, result)
        return result

    def abandon(self) -> None:
        """Leave an ended episode without a result. Its work goes to the run directory, or else waits for `resume`."""
        self.files.reserve.unlink(missing_ok=True)
        self.try_to_beat(abandoned=True)
        self._keep_work()

    def recover(self, *, out_of_memory: bool = False, give_up: str = "") -> None:
        """Take over from a process that died. An agent that had ended gets its result, and never runs again.

        One that had not keeps its work and its cost. It gets a result only if it was cancelled, if its job ran
        `out_of_memory`, or if there is a reason to `give_up` on it.
        """
        pending = self.pending
        if pending and (pending.collected or self.episode.workspace.is_dir()):
            self.finish(pending.ending)
            return
        self.pending = None
        self.files.reserve.unlink(missing_ok=True)
        progress = read_if_whole(self.files.progress, Progress)
        # A full disk may have kept the last calls from either record.
        usages = [read_usage(self.files.events), *([progress.usage] if progress else [])]
        usage = max(usages, key=lambda usage: usage.tokens)
        if progress:
            write_record(self.files.progress, replace(progress, usage=usage, abandoned=True))
        cancelled = cancel_reason(self.attempt, self.started.restarts)
        if not (cancelled or out_of_memory or give_up):
            self._keep_work()
            return
        evidence = Evidence(
            seconds=progress.seconds if progress else 0.0,
            stopped_by="cancel" if cancelled else "memory" if out_of_memory else None,
            cancel_reason=cancelled,
            fault=None if cancelled or out_of_memory else Fault("harness", give_up),
        )
        snapshots = progress.snapshots if progress else ()
        began = self.started.created_at
        self.finish(Ending(started_at=began, ended_at=now(), evidence=evidence, usage=usage, snapshots=snapshots))

    def _supervise(self, stop: threading.Event) -> bool:
        """Wait for the agent's end. False if the try was stopped, or given up for a later one, before that."""
        next_beat = next_look = 0.0
        while not self.episode.wait(0.1):
            if stop.is_set():
                return False
            if (seconds := self.episode.seconds) >= next_look:
                next_look = seconds + _CANCEL_SECONDS
                self._cancel_if_asked()
            if seconds >= next_beat:
                next_beat = seconds + min(_QUICKEST_BEAT_SECONDS + seconds / 60, _SLOWEST_BEAT_SECONDS)
                if self._superseded():
                    return False
                self.try_to_beat()
        return True

    def _end(self, hurry_if: Callable[[], bool]) -> Ending:
        """Ending may wait a minute for a provider, and a worker that is told to stop has less time to record it."""
        with ThreadPoolExecutor(1) as thread:
            ending = thread.submit(self.episode.end)
            while not wait([ending], timeout=0.1).done:
                if hurry_if():
                    self.episode.hurry()
            return ending.result()

    def _result(self, ending: Ending, collected: Collected) -> Result:
        episode, evidence = self.episode, ending.evidence
        grade = episode.grade(collected, root=self.attempt.run)
        outcome, detail = decide(evidence, episode.spec.identity.limits, grade.status)
        # Snapshots are graded as they come, so these are the ones where that failed.
        lacking = [each for each in ending.snapshots if each.digest and each.status in ("missing", "error")]
        graded = dict(zip(lacking, grade_snapshots(episode.grader, self.files, lacking), strict=True))
        return Result(
            competition_id=self.attempt.competition_id,
            seed=self.attempt.seed,
            try_number=self.files.number,
            identity_digest=self.record.identity_digest,
            outcome=outcome,
            detail=detail,
            exit_code=evidence.exit_code,
            started_at=ending.started_at,
            ended_at=ending.ended_at,
            seconds=evidence.seconds,
            grade=grade,
            submission_digest=collected.submission_digest,
            snapshots=tuple(graded.get(each, each) for each in ending.snapshots),
            usage=ending.usage,
            outage=evidence.provider_failed,
            restarts=self.started.restarts,
            limits=ending.limits,
            gpu_devices=ending.share.gpus,
            cores=ending.share.cores,
            hardware=ending.hardware,
            left_out=collected.left_out,
            gaps=ending.gaps,
            evidence=evidence,
            resources=ending.resources,
        )

    def _keep_work(self) -> None:
        if self.episode.workspace.is_dir():
            self.episode.collect()
            with suppress(OSError):
                remove_workspace(self.episode.workspace)

    def _cancel_if_asked(self) -> bool:
        # A hiccup of a shared file system must not end the attempt.
        with suppress(OSError):
            if reason := cancel_reason(self.attempt, self.started.restarts):
                self.episode.cancel(reason)
                return True
        return False

    def _superseded(self) -> bool:
        with suppress(OSError):
            return self.attempt.try_dir(self.files.number + 1).path.exists()
        return False

    def _when_there_is_room(self, write: Callable[[], Value], stop: threading.Event) -> Value:
        from tenacity import Retrying, retry_if_exception, stop_after_delay, stop_never, stop_when_event_set, wait_fixed

        local = self.started.placement.executor == "local"
        patient = Retrying(
            retry=retry_if_exception(lambda error: getattr(error, "errno", 0) in (errno.ENOSPC, errno.EDQUOT)),
            wait=wait_fixed(1),
            stop=stop_when_event_set(stop) | (stop_after_delay(FULL_DISK_SECONDS) if local else stop_never),
            reraise=True,
        )
        return patient(write)


def _may_be_shutdown(evidence: Evidence) -> bool:
    """A shutdown or a preemption signals the agent and its sandbox too, and may reach them before it reaches us."""
    signalled = evidence.exit_code in (128 + signal.SIGHUP, 128 + signal.SIGKILL, 128 + signal.SIGTERM)
    return signalled and not evidence.stopped_by
