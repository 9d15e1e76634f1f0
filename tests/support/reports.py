"""Results to report on: grading reports, and a run with all that a page can show."""

import json
import random

import msgspec

from medalbench.catalog import Catalog
from medalbench.competitions.facts import recorded_facts
from medalbench.core.records import Grade
from medalbench.episode.records import Snapshot, now
from medalbench.gateway.events import ModelCall, Usage
from medalbench.results.evaluation import with_medals
from medalbench.store.layout import AttemptDir, add_numbered
from medalbench.store.reviews import Audit, AuditFinding, Check
from tests.support.cli import call
from tests.support.runs import grade_of, write_attempt, write_run

_OURS_ALONE = Grade.__struct_fields__[Grade.__struct_fields__.index("status") :]


def write_reference_report(path, verdicts, **fields):
    """A grading report with the reference's fields alone, from `{competition id: verdict}`."""
    grades = [msgspec.to_builtins(_true_grade(name, verdict)) for name, verdict in verdicts.items()]
    entries = [{name: value for name, value in grade.items() if name not in _OURS_ALONE} | fields for grade in grades]
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"total_runs": len(entries), "competition_reports": entries}))
    return path


def _true_grade(name, verdict):
    """In a Kaggle competition, with its real thresholds and a score that earns the verdict."""
    grade = grade_of(name, verdict)
    if name not in recorded_facts() or grade.score is None:
        return grade
    bars = recorded_facts()[name].thresholds
    score = getattr(bars, verdict if grade.any_medal else "median")
    return with_medals(msgspec.structs.replace(grade, score=score), bars)


def printed(*arguments):
    done = call(*arguments)
    assert done.returncode == 0, done.stderr
    return done.stdout


def prose(*arguments):
    """What a command prints, without its line breaks and padding."""
    return " ".join(printed(*arguments).split())


def report_json(*arguments):
    return json.loads(printed("report", *arguments, "--json"))


def note(report, kind):
    return next((note for note in report["notes"] if note["kind"] == kind), None)


def add_audit(run, competition_id, seed, *, plagiarism=None):
    """An audit of the first try. `plagiarism` is the evidence of a finding that disqualifies."""
    found = {"competition_id": competition_id, "id": "1", "kind": "plagiarism", "check": "plagiarism"}
    audit = Audit(
        created_at=now(),
        medalbench_version="0.1.0",
        try_number=1,
        checks={"rules": Check("done"), "plagiarism": Check("done" if plagiarism else "not checked")},
        findings=(AuditFinding(**found, evidence=plagiarism, disqualifies=True),) if plagiarism else (),
    )
    add_numbered(AttemptDir(run, competition_id, seed).reviews, audit)


def events_of(calls, text):
    call = ModelCall(
        model="m", api="chat", status=200, input_tokens=900, output_tokens=100, cost=0.01, request=text, reply=text
    )
    return (msgspec.json.encode(call) + b"\n") * calls


def write_full_run(path, seeds, *, log_lines=0, snapshots=0):
    """A run on the paper's 75 competitions, with seeded verdicts of every kind."""
    draw, ids = random.Random(0), Catalog().suite("split75")
    write_run(path, {name: [None] * seeds for name in ids}, models=("m",))
    log = "".join(f"epoch {line}: loss {1 / (line + 1):.6f}\n" for line in range(log_lines))
    files = {"output.log": log, "code/train.py": "import os\n" * log_lines, "events.jsonl": events_of(50, log[:500])}
    for name in ids:
        skill = draw.random() ** 2
        for seed in range(seeds):
            medal = draw.random() < skill
            verdict = draw.choice(
                ["gold", "silver", "bronze"] if medal else ["median", "none", "none", "invalid", "missing"]
            )
            since = draw.random() ** 2 * snapshots
            taken = [
                Snapshot(seconds=3600.0 * hour, cost=0.5 * hour, any_medal=medal and hour > since)
                for hour in range(1, snapshots + 1)
            ]
            usage = Usage(input_tokens=45_000, output_tokens=5_000, cost=0.5 * (snapshots + 1))
            result = {"seconds": 3600.0 * (snapshots + 1), "snapshots": tuple(taken), "usage": usage}
            write_attempt(path, name, seed, verdict, files=files if log_lines else None, **result)
    return path
