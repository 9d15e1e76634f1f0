"""What users have stored opens, whole. The samples in tests/formats are never rewritten."""

import json
import shutil
import zipfile

import pandas as pd
import pytest

import medalbench
from tests.support.cli import call
from tests.support.downloads import tree
from tests.support.needs import REPOSITORY


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(REPOSITORY / "tests/formats", tmp_path / "samples"))
    monkeypatch.setenv("MEDALBENCH_DATA_DIR", "data-1")
    monkeypatch.setenv("MEDALBENCH_COMPETITIONS", "competition")
    return tmp_path / "samples"


def newer(content):
    return json.dumps(json.loads(content) | {"format_version": 99})


def test_a_stored_competition_and_its_data_need_no_new_preparation(samples):
    before = tree(samples)

    public = medalbench.prepare("own")["own"]

    assert medalbench.grade(public / "sample_submission.csv", "own").score == 0.5
    answers = pd.read_csv(public.with_name("private") / "answers.csv", dtype=str)
    assert medalbench.grade(answers.assign(sold=answers["sold"] == "yes"), "own").gold_medal
    assert tree(samples) == before


def test_a_stored_competition_still_gives_the_same_split(samples):
    medalbench.prepare("own", data_dir="anew")

    for file in ("public/train.csv", "private/answers.csv"):
        assert tree(samples / "anew")[f"own/prepared/{file}"] == tree(samples / "data-1")[f"own/prepared/{file}"]


def test_a_stored_run_has_its_grades_snapshots_restarts_and_reviews():
    first, second = medalbench.load_run("run-1").attempts
    report = medalbench.report("run-1")

    assert (first.grade.score, first.result.outcome, len(first.regrades)) == (0.5, "finished", 1)
    assert first.snapshots[0].score == 0.5
    assert [restart.reason for restart in second.restarts] == ["To show a restart."]
    assert [attempt.disqualified for attempt in report.attempts] == [True, False]
    assert call("resume", "run-1").returncode == 0


def test_a_stored_bundle_verifies():
    done = call("verify", "bundle-1.zip")

    assert done.returncode == 0, done.stdout + done.stderr
    assert "not fully" not in done.stdout.lower()


@pytest.mark.parametrize(
    ("file", "command"),
    [
        ("data-1/own/prepared/manifest.json", ["validate", "any.csv", "own"]),
        ("run-1/run.json", ["report", "run-1"]),
        ("run-1/attempts/own/seed-0/result.json", ["resume", "run-1"]),
        ("run-1/attempts/own/seed-0/grades/1.json", ["status", "run-1"]),
        ("run-1/attempts/own/seed-0/reviews/1.json", ["report", "run-1"]),
    ],
)
def test_a_newer_format_is_refused_and_left_alone(samples, file, command):
    (samples / file).write_text(newer((samples / file).read_text()))
    before = tree(samples)

    done = call(*command)

    assert done.returncode != 0 and "version 99" in done.stderr and "Upgrade medalbench" in done.stderr
    assert tree(samples).items() >= before.items()


def test_a_newer_bundle_is_refused():
    with zipfile.ZipFile("bundle-1.zip") as stored, zipfile.ZipFile("newer.zip", "w") as later:
        for name in stored.namelist():
            later.writestr(name, newer(stored.read(name)) if name == "bundle.json" else stored.read(name))

    done = call("verify", "newer.zip")

    assert done.returncode != 0 and "Upgrade medalbench" in done.stderr
