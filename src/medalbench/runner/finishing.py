"""From an agent that has ended to its result: collect, grade, record. Each step can be repeated after a crash."""

from collections.abc import Iterable
from pathlib import Path

from msgspec.structs import replace

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import file_digest, write_record
from medalbench.core.records import Grade
from medalbench.episode.sources import Sources
from medalbench.grading import Grader
from medalbench.runner.job import Job
from medalbench.runner.supervision import MAX_SUBMISSION_BYTES, SUBMISSION
from medalbench.sandboxes.collect import RefusedFileError, take_file, take_tree
from medalbench.sandboxes.workspace import remove_workspace
from medalbench.store.layout import TryDir
from medalbench.store.records import Pending, Result, RunRecord, Snapshot
from medalbench.store.writer import close_try


def finish(job: Job, record: RunRecord, pending: Pending) -> None:
    files, workspace = job.files, Path(pending.workspace)
    if not pending.collected:
        pending = _collect(pending, files)
        write_record(files.pending, pending)
    if pending.workspace:
        remove_workspace(workspace)
    result = _graded(job, record, pending)
    # An outage or a full disk excuses only an agent that it stopped. No score has a say, so none is picked for a retry.
    stopped = result.outcome == "failed" or result.grade.status in ("missing", "invalid")
    if pending.excuse and stopped and result.outcome in ("finished", "failed", "timed_out"):
        result = replace(result, outcome="harness_error", detail=pending.excuse)
    close_try(job.attempt, result)


def _collect(pending: Pending, files: TryDir) -> Pending:
    refusal, left_out = take_work(Path(pending.workspace, "home"), files)
    digest = file_digest(files.submission) if files.submission.is_file() else None
    result = replace(pending.result, submission_digest=digest, left_out=left_out)
    return replace(pending, result=result, collected=True, refusal=refusal)


def take_work(home: Path, files: TryDir) -> tuple[str, tuple[str, ...]]:
    """Copy out what the agent left. Gives why its submission was refused, if it was, and what else was left out."""
    refusal = ""
    try:
        take_file(home, SUBMISSION, files.submission, max_size=MAX_SUBMISSION_BYTES)
    except RefusedFileError as error:
        refusal = error.cause
    return refusal, (*take_tree(home, "code", files.code).left, *take_tree(home, "logs", files.logs).left)


def _graded(job: Job, record: RunRecord, pending: Pending) -> Result:
    result, files = pending.result, job.files
    try:
        grader = Sources(record.spec).grader(job.competition_id)
        grade = grade_try(grader, files, Path(job.run), refusal=pending.refusal)
        return replace(result, grade=grade, snapshots=grade_snapshots(grader, files, result.snapshots))
    except MedalbenchError as error:
        return replace(result, grade=replace(result.grade, message=str(error)))


def grade_try(grader: Grader, files: TryDir, run: Path, *, refusal: str = "") -> Grade:
    """The grade of the try's submission, with its path relative to the run, which may move."""
    if refusal:
        return grader.ungraded("invalid", refusal)
    if not files.submission.is_file():
        return grader.grade(None)
    return replace(grader.grade(files.submission), submission_path=str(files.submission.relative_to(run)))


def grade_snapshots(grader: Grader, files: TryDir, snapshots: Iterable[Snapshot]) -> tuple[Snapshot, ...]:
    grades: dict[str, Grade] = {}
    graded = []
    for snapshot in snapshots:
        if snapshot.digest:
            if snapshot.digest not in grades:
                grades[snapshot.digest] = grader.grade(files.snapshot(snapshot.digest))
            grade = grades[snapshot.digest]
            snapshot = replace(snapshot, status=grade.status, score=grade.score, any_medal=grade.any_medal)
        graded.append(snapshot)
    return tuple(graded)
