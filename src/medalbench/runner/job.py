"""What an executor carries to a machine."""

import hashlib
from pathlib import Path

import msgspec

from medalbench.core.records import Grade
from medalbench.store.layout import AttemptDir, TryDir
from medalbench.store.records import Restart, Result, RunRecord, now


class Job(msgspec.Struct, frozen=True, kw_only=True):
    """One try. All else that it needs lies in the run directory."""

    name: str
    run: str
    competition_id: str
    seed: int
    try_number: int
    cores: tuple[int, ...] = ()
    gpus: tuple[str, ...] = ()

    @property
    def attempt(self) -> AttemptDir:
        return AttemptDir(Path(self.run), self.competition_id, self.seed)

    @property
    def files(self) -> TryDir:
        return self.attempt.try_dir(self.try_number)


def job_of(record: RunRecord, attempt: AttemptDir, try_number: int) -> Job:
    """Any runner derives the same name. It is a digest, since the agent sees it among its mount table's paths."""
    digest = hashlib.sha256(f"{record.run_id}/{attempt.name}/{try_number}".encode()).hexdigest()
    return Job(
        name=f"attempt-{digest[:16]}",
        run=str(attempt.run),
        competition_id=attempt.competition_id,
        seed=attempt.seed,
        try_number=try_number,
    )


def ungraded_result(job: Job, record: RunRecord, restarts: tuple[Restart, ...]) -> Result:
    """What a try amounts to if nothing more is learnt of it."""
    data = record.competitions[job.competition_id]
    grade = Grade(
        competition_id=job.competition_id,
        status="error",
        message="The submission was not graded.",
        edition=record.spec.identity.edition,
        medal_source=data.medal_source,
        split_key_digest=data.split_key_digest,
    )
    return Result(
        competition_id=job.competition_id,
        seed=job.seed,
        try_number=job.try_number,
        identity_digest=record.identity_digest,
        outcome="harness_error",
        started_at=now(),
        ended_at=now(),
        seconds=0.0,
        grade=grade,
        restarts=restarts,
        cores=job.cores,
        gpu_devices=job.gpus,
    )
