"""Synthetic run directories, written through the real writers."""

import hashlib

from medalbench.core.records import Grade
from medalbench.episode.records import now
from medalbench.episode.spec import AgentIdentity, CompetitionRecord, Identity, Placement, Spec
from medalbench.sandboxes.hardware import Hardware
from medalbench.store.layout import AttemptDir, names_in, try_numbers
from medalbench.store.reader import read_run_record
from medalbench.store.records import Plan, Result, RunRecord, Start
from medalbench.store.writer import close_try, open_try, write_run_record

_SCORES = {"gold": 0.95, "silver": 0.85, "bronze": 0.75, "median": 0.6, "none": 0.4}
HARDWARE = Hardware(cpu_model="Test CPU", cpus=8, memory_bytes=2**35)


def grade_of(competition_id, verdict, **fields):
    """`verdict` is gold, silver, bronze, median (above it), none (below it), invalid, missing or error."""
    graded = verdict in _SCORES
    defaults = {
        "competition_id": competition_id,
        "status": "graded" if graded else verdict,
        "score": _SCORES.get(verdict),
        "gold_threshold": 0.9,
        "silver_threshold": 0.8,
        "bronze_threshold": 0.7,
        "median_threshold": 0.5,
        "any_medal": verdict in ("gold", "silver", "bronze"),
        **{f"{medal}_medal": verdict == medal for medal in ("gold", "silver", "bronze")},
        "above_median": graded and verdict != "none",
        "submission_exists": verdict != "missing",
        "valid_submission": graded,
    }
    return Grade(**{**defaults, **fields})


def write_run(path, verdicts, *, competition=None, departures=(), data_dir="data", **identity):
    """A run from `{competition id: [a verdict of `grade_of` per seed, or None for an attempt not started]}`.

    `competition` is the CompetitionRecord of them all, and other keywords are fields of the Identity.
    """
    defaults = {"agent": AgentIdentity(name="scripted", digest="0" * 64), "seeds": max(map(len, verdicts.values()))}
    spec = Spec(Identity(competitions=tuple(verdicts), **{**defaults, **identity}), Placement(data_dir=str(data_dir)))
    record = RunRecord(
        run_id="0123456789ab",
        created_at=now(),
        spec=spec,
        identity_digest=spec.identity.digest(),
        competitions=dict.fromkeys(verdicts, competition or CompetitionRecord()),
        departures=tuple(departures),
        versions={"medalbench": "0.1.0"},
        hardware=HARDWARE,
    )
    write_run_record(path, record)
    for competition_id, by_seed in verdicts.items():
        for seed, verdict in enumerate(by_seed, spec.identity.first_seed):
            if verdict is not None:
                write_attempt(path, competition_id, seed, verdict)
    return path


def write_attempt(run, competition_id, seed, grade, *, files=None, **result):
    """Add a try that has ended, and return its TryDir.

    `grade` is a Grade or a verdict. `files` maps paths in the try (`output.log`, `events.jsonl`, `code/train.py`,
    `submission/submission.csv`) to text or bytes. Other keywords are fields of the Result.
    """
    record = read_run_record(run)
    attempt = AttemptDir(run, competition_id, seed)
    number = max(try_numbers(names_in(attempt.path)), default=0) + 1
    start = Start(created_at=now(), placement=record.spec.placement, plan=Plan.of(record, attempt.name))
    folder = open_try(attempt, number, start)
    for name, content in (files or {}).items():
        (folder.path / name).parent.mkdir(parents=True, exist_ok=True)
        (folder.path / name).write_bytes(content.encode() if isinstance(content, str) else content)
    handed_in = folder.submission.exists()
    if isinstance(grade, str):
        grade = grade_of(competition_id, grade, edition=record.spec.identity.edition)
    defaults = {
        "try_number": number,
        "identity_digest": record.identity_digest,
        "outcome": "finished",
        "exit_code": 0,
        "started_at": now(),
        "ended_at": now(),
        "seconds": 60.0,
        "submission_digest": hashlib.sha256(folder.submission.read_bytes()).hexdigest() if handed_in else None,
        "hardware": HARDWARE,
    }
    close_try(attempt, Result(competition_id=competition_id, seed=seed, grade=grade, **{**defaults, **result}))
    return folder
