"""What becomes of a try that no process is working on any more."""

from pathlib import Path

from msgspec.structs import replace

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import write_record
from medalbench.episode.spec import Limits
from medalbench.gateway.events import read_usage
from medalbench.runner.executors.local import LocalExecutor
from medalbench.runner.executors.protocol import Gone
from medalbench.runner.job import Job, ungraded_result
from medalbench.sandboxes.workspace import remove_workspace
from medalbench.store.reader import Attempt, load_attempt, read_if_whole
from medalbench.store.records import Pending, Progress, Result, RunRecord, Start
from medalbench.store.writer import close_try, settle


def mend(attempt: Attempt) -> bool:
    """Write `result.json` from the try's own copy, where a crash or a cut-off file has left it out."""
    if not attempt.finished or read_if_whole(attempt.directory.result, Result) == attempt.result:
        return False
    assert attempt.result
    settle(attempt.directory, attempt.result)
    return True


def salvage(job: Job, record: RunRecord, gone: Gone) -> Attempt:
    """The attempt, with a result if its agent had ended. An agent that has had its time never runs again."""
    attempt, files = load_attempt(job.attempt), job.files
    if attempt.result:
        mend(attempt)
        return attempt
    pending, workspace = read_if_whole(files.pending, Pending), _workspace(job, record)
    if pending is None and gone.kind == "out_of_memory":
        result = replace(unfinished_result(job, record, attempt, gone.reason), outcome="out_of_memory")
        pending = Pending(result=result, workspace=str(workspace or ""), collected=not workspace)
        write_record(files.pending, pending)
    if pending and (pending.collected or Path(pending.workspace).is_dir()):
        _finish_here(job)
    elif workspace:
        remove_workspace(workspace)
    files.reserve.unlink(missing_ok=True)
    return load_attempt(job.attempt)


def unfinished_result(job: Job, record: RunRecord, attempt: Attempt, detail: str) -> Result:
    """The result of a try whose own process could not write one."""
    progress = read_if_whole(job.files.progress, Progress)
    result = ungraded_result(job, record, attempt.restarts)
    return replace(
        result, detail=detail, seconds=progress.seconds if progress else 0.0, usage=read_usage(job.files.events)
    )


def _workspace(job: Job, record: RunRecord) -> Path | None:
    """The try's workspace, if it is left and this machine can reach it."""
    start = read_if_whole(job.files.start, Start)
    workspace = start.placement.workspaces(record.run_id) / job.name if start else None
    return workspace if workspace and workspace.is_dir() else None


def _finish_here(job: Job) -> None:
    """Collect and grade in a process of its own, so that a submission that kills its grader cannot stop the run."""
    executor = LocalExecutor(Limits(), workers=1)
    try:
        executor.submit(job)
        while not (gone := executor.poll([job], 1.0).get(job.name)):
            pass
    finally:
        executor.close()
    if (pending := read_if_whole(job.files.pending, Pending)) is None:
        return
    if gone.kind == "raised" or not pending.collected:
        raise MedalbenchError(
            f"The agent of {job.attempt.name} has ended, and its result cannot be stored: {gone.reason}",
            "Its work is kept. Free some space, or mend what else the message names.",
        )
    grade = replace(pending.result.grade, message=f"The grader crashed. {gone.reason}")
    close_try(job.attempt, replace(pending.result, grade=grade))
