"""Grading a run's submissions again. The earlier grades stay as they are."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.metadata import version

from medalbench.core.errors import UsageError
from medalbench.core.files import file_digest
from medalbench.core.records import Grade
from medalbench.episode.grading import GuardedGrader, grade_snapshots, grade_submission
from medalbench.episode.records import now
from medalbench.episode.sources import Sources
from medalbench.episode.spec import Spec
from medalbench.runner.config import RunConfig
from medalbench.runner.planning import place
from medalbench.store.layout import add_numbered
from medalbench.store.reader import Attempt, Run
from medalbench.store.records import Regrade, Result
from medalbench.store.sharing import require_own_run


@dataclass(frozen=True)
class Regraded:
    """A grade of status `error` is not stored, so it never takes the place of a score."""

    name: str
    before: Grade
    after: Grade

    @property
    def changed(self) -> bool:
        return _essence(self.before) != _essence(self.after)


def regrade(run: Run, config: RunConfig, say: Callable[[str], None], *, trust: bool = False) -> list[Regraded]:
    require_own_run(run.path, trust=trust)
    spec = Spec(run.identity, place(run.record.spec.placement, config))
    sources = Sources(spec)
    finished: dict[str, list[Attempt]] = {}
    for attempt in run.attempts:
        if attempt.finished:
            finished.setdefault(attempt.competition_id, []).append(attempt)
    digests = {name: _answers_digest(sources, run, attempts[0]) for name, attempts in finished.items()}
    regraded = []
    for number, (name, attempts) in enumerate(finished.items(), 1):
        say(f"Grading {name} ({number} of {len(finished)}).")
        grader = GuardedGrader(spec, name)
        regraded += [_regrade(attempt, grader, digests[name]) for attempt in attempts]
    return regraded


def _answers_digest(sources: Sources, run: Run, attempt: Attempt) -> str:
    """A submission belongs to the test set that it was made for. An own competition's settings may have changed."""
    name = attempt.competition_id
    prepared, then = sources.prepared(name, public=False), run.record.competitions[name]
    if prepared.manifest.split_key_digest != then.split_key_digest:
        raise UsageError(
            f"{name} is prepared with another split than the run's.",
            "Give a --data-dir that was prepared with the run's --split-key.",
        )
    revision = attempt.result.grade.revision if attempt.result else None
    if then.data_digest != prepared.manifest.digest and not (
        prepared.competition.source and then.data_digest == prepared.digest_of_answers(revision)
    ):
        raise UsageError(
            f"The data in {prepared.folder} is not the test set that the run began with.",
            "Give the first one's --data-dir. Data that `prepare` replaced is in .earlier/ of the data directory.",
        )
    return prepared.manifest.digest


def _regrade(attempt: Attempt, grader: GuardedGrader, data_digest: str) -> Regraded:
    result, files, before = attempt.result, attempt.files, attempt.grade
    assert result and files and before
    if (file_digest(files.submission) if files.submission.is_file() else None) != result.submission_digest:
        message = f"{files.submission} is not the file that the agent handed in."
        return Regraded(attempt.name, before, grader.ungraded("error", message))
    grade = grade_submission(grader, files, attempt.directory.run, _refusal(result))
    if grade.status != "error":
        record = Regrade(
            created_at=now(),
            medalbench_version=version("medalbench"),
            try_number=result.try_number,
            data_digest=data_digest,
            grade=grade,
            snapshots=grade_snapshots(grader, files, result.snapshots),
        )
        add_numbered(attempt.directory.grades, record)
    return Regraded(attempt.name, before, grade)


def _refusal(result: Result) -> str:
    """A link or a pipe was never stored, and stays invalid."""
    return result.grade.message if result.grade.status == "invalid" and not result.submission_digest else ""


def _essence(grade: Grade) -> tuple[object, ...]:
    return grade.status, grade.score, grade.gold_medal, grade.silver_medal, grade.bronze_medal, grade.above_median
