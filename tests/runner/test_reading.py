"""`status`, `export`, `regrade` and `shell`, and the reader under them."""

import json
import shutil
import subprocess
import sys
import time

import msgspec
import pytest

from medalbench.core.files import NewerFormatError, write_record
from medalbench.episode.spec import Limits, Placement, Spec
from medalbench.gateway.events import Usage
from medalbench.store.layout import add_numbered
from medalbench.store.locks import SILENCE_SECONDS
from medalbench.store.reader import load_run
from medalbench.store.records import Progress, Start
from medalbench.store.reviews import Audit, AuditFinding
from medalbench.store.status import status_of
from medalbench.store.writer import close_try, open_try, write_run_record
from tests.support.cli import call, medalbench
from tests.support.data import starter_data
from tests.support.running import HAND_IN, ID, run, states
from tests.support.runs import write_attempt, write_run


def test_status_counts_every_try_and_estimates_the_time_left(tmp_path):
    write_run(tmp_path, {"a": [None, None], "b": [None, None]}, limits=Limits(time_seconds=3600))
    assert status_of(load_run(tmp_path)).seconds_left == 4 * 3600

    spent = Usage(input_tokens=1000, cost=1.5)
    write_attempt(tmp_path, "a", 0, "missing", outcome="harness_error", usage=spent)
    write_attempt(tmp_path, "a", 0, "gold", usage=spent, seconds=600.0)

    said = call("status", tmp_path).stdout
    assert said.splitlines()[1].split() == [
        "a/seed-0",
        "finished",
        "2",
        "10m",
        "2,000",
        "$3.00",
        "score",
        "0.95,",
        "gold",
    ]
    assert "1 of 4 attempts done (3 waiting, 1 finished); 1 medal; 2,000 tokens, $3.00; about 30m left." in said


def test_the_time_left_counts_whole_rounds(tmp_path):
    record = load_run(write_run(tmp_path, {"a": [None] * 3}, limits=Limits(time_seconds=60))).record
    two_workers = Spec(record.spec.identity, Placement(data_dir="", workers=2))
    write_run_record(tmp_path, msgspec.structs.replace(record, spec=two_workers))

    assert status_of(load_run(tmp_path)).seconds_left == 120


def test_a_try_on_another_machine_is_alive_until_it_falls_silent(tmp_path):
    (attempt,) = load_run(write_run(tmp_path, {"a": [None]})).attempts
    files = open_try(attempt.directory, 1, Start(created_at="", placement=Placement(data_dir="", executor="slurm")))
    assert states(tmp_path) == ["queued"]
    for age, state in [(SILENCE_SECONDS + 1, "interrupted"), (0, "running")]:
        write_record(files.progress, Progress(host="another", updated_at=time.time() - age))
        assert states(tmp_path) == [state]

    write_record(files.progress, Progress(host="another", updated_at=time.time(), abandoned=True))

    assert states(tmp_path) == ["interrupted"]


def test_a_long_status_keeps_to_what_went_wrong_and_shows_it_as_text(tmp_path):
    write_run(tmp_path, {"a": ["gold", *[None] * 200]})
    write_attempt(tmp_path, "a", 150, "missing", outcome="failed", detail="\x1b[2J[red]")

    said = call("status", tmp_path).stdout

    assert "a/seed-150: \\x1b[2J[red]" in said
    assert "200 more attempts" in said


def test_status_imports_nothing_heavy(tmp_path):
    write_run(tmp_path, {"a": ["gold"]})
    done = medalbench("status", tmp_path, env={"PYTHONPROFILEIMPORTTIME": 1})

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "msgspec" in imported
    assert not imported & {"polars", "numpy", "aiohttp", "httpx"}


@pytest.mark.parametrize("name", ["run.json", "attempts/a/seed-0/result.json"])
def test_a_newer_format_is_refused(tmp_path, name):
    path = write_run(tmp_path, {"a": ["gold"]}) / name
    path.write_text(path.read_text().replace('"format_version": 1', '"format_version": 2'))

    with pytest.raises(NewerFormatError):
        load_run(tmp_path)


def test_a_run_cannot_name_a_folder_outside_itself(tmp_path):
    write_run(tmp_path, {"../../elsewhere": [None]})

    assert "impossible attempts" in call("status", tmp_path).stderr


def test_a_try_that_was_given_up_cannot_replace_its_successor(tmp_path):
    write_run(tmp_path, {"a": ["gold"]})
    (first,) = load_run(tmp_path).attempts
    write_attempt(tmp_path, "a", 0, "none")

    close_try(first.directory, first.result)

    assert json.loads(first.directory.result.read_text())["try_number"] == 2


def test_export_keeps_seeds_in_order_and_counts_as_the_report_does(tmp_path):
    out = write_run(tmp_path / "run", {"a": ["gold", None, *["none"] * 8, "bronze"], "b": ["silver"] * 11})
    finding = AuditFinding(competition_id="b", kind="copy", evidence="", id="1", check="plagiarism", disqualifies=True)
    audit = Audit(created_at="", medalbench_version="", try_number=1, checks={}, findings=(finding,))
    add_numbered(load_run(out).attempt("b/seed-0").directory.reviews, audit)

    done = call("export", out, tmp_path / "export")

    reports = [json.loads(path.read_text()) for path in sorted((tmp_path / "export").glob("*grading_report.json"))]
    assert [report["total_medals"] for report in reports] == [1] * 10 + [2]
    assert {report["total_runs"] for report in reports} == {2}
    assert "lacks a final result for 1 attempt" in done.stderr
    assert call("export", out, tmp_path / "export").returncode == 2


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    run(out, HAND_IN)
    return out


def test_the_exported_list_grades_to_the_same_score(finished, tmp_path):
    call("export", finished, tmp_path)
    call(
        "grade",
        "--submission",
        tmp_path / "submission.jsonl",
        "--output-dir",
        tmp_path / "again",
        "--data-dir",
        starter_data(ID),
    )

    (report,) = (tmp_path / "again").iterdir()
    assert (
        json.loads(report.read_text())["competition_reports"][0]["score"] == load_run(finished).attempts[0].grade.score
    )


def test_regrade_adds_a_grade_and_changes_none(finished, tmp_path):
    out = shutil.copytree(finished, tmp_path / "run")
    (attempt,) = load_run(out).attempts
    wrong = msgspec.structs.replace(attempt.grade, score=1234.5)
    close_try(attempt.directory, msgspec.structs.replace(attempt.result, grade=wrong))
    stored = attempt.directory.result.read_bytes()

    assert f"{ID}/seed-0: 1234.5 (no medal) -> {attempt.grade.score}" in call("regrade", out).stdout
    assert "0 changed" in call("regrade", out).stdout

    (after,) = load_run(out).attempts
    assert (len(after.regrades), after.grade.score) == (2, attempt.grade.score)
    assert attempt.directory.result.read_bytes() == stored


def test_regrade_stores_nothing_for_a_swapped_submission_or_absent_answers(finished, tmp_path):
    out = shutil.copytree(finished, tmp_path / "run")
    (attempt,) = load_run(out).attempts
    assert "is not prepared" in call("regrade", out, "--data-dir", tmp_path / "empty").stderr
    attempt.files.submission.write_text("better")

    done = call("regrade", out)

    assert (done.returncode, "not the file that the agent handed in" in done.stderr) == (1, True)
    assert load_run(out).attempts[0].regrades == ()


def test_shell_is_the_agents_sandbox(tmp_path):
    data = starter_data(ID)
    typed = f"ls {data} || echo hidden; {HAND_IN}; bash validate_submission.sh submission/submission.csv; exit 5\n"
    command = [sys.executable, "-m", "medalbench", "shell", ID, "--data-dir", data, "--out", tmp_path]

    done = subprocess.run(command, input=typed, capture_output=True, text=True)

    assert done.returncode == 5, done.stderr
    assert done.stdout.startswith("hidden\n")
    assert "Submission is valid." in done.stdout
    assert (tmp_path / "submission/submission.csv").exists()
