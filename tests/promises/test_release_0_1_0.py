"""What release 0.1.0 left behind can be finished and checked.

It made tests/formats/release-0.1.0: data in both editions, a competition with a recipe of its own, a killed run in
`v1`, an interrupted one in `corrected`, and the bundle of the latter once it was finished. In each run, seed 0 is done,
the first competition's seed 1 was cut off during a model call, and the second's had not begun.
"""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.cli import call, medalbench
from tests.support.downloads import tree
from tests.support.model_server import ModelServer
from tests.support.needs import REPOSITORY
from tests.support.reports import printed, report_json

MOVIES, SPOOKY = "movie-review-sentiment-analysis-kernels-only", "spooky-author-identification"
SCORES = {
    "v1": {"length": 0.27727, "spaceship-titanic": 0.53333},
    "corrected": {MOVIES: 0.50575, SPOOKY: 1.14232},
}
MOVED = ("--data-dir", "data", "--competitions-dir", "competitions")


@pytest.fixture(autouse=True)
def samples(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(REPOSITORY / "tests/formats/release-0.1.0", tmp_path / "samples"))


def scores_in(report):
    return [(attempt["competition_id"], attempt["seed"], attempt["score"]) for attempt in report["attempts"]]


@pytest.mark.parametrize(
    ("competition", "edition", "sample", "score"),
    [
        ("spaceship-titanic", "v1", "prepared/public/sample_submission.csv", 0.53333),
        ("spaceship-titanic", "corrected", "prepared-corrected/public/sample_submission.csv", 0.53333),
        (MOVIES, "corrected", "prepared-corrected/public/sampleSubmission.csv", 0.50575),
        (SPOOKY, "corrected", "prepared-corrected/public/sample_submission.csv", 1.14232),
        ("length", "v1", "prepared/public/sample_submission.csv", 0.27727),
    ],
)
def test_its_data_grades_as_before(competition, edition, sample, score):
    arguments = [f"data/{competition}/{sample}", competition, "--edition", edition, *MOVED]
    grade = json.loads(printed("grade-sample", *arguments))
    assert (grade["score"], grade["edition"]) == (score, edition)


@pytest.mark.parametrize("edition", SCORES)
def test_a_stopped_run_is_reported_exported_and_graded_again(edition):
    run, done = f"stopped-{edition}", [(name, 0, score) for name, score in SCORES[edition].items()]

    states = json.loads(printed("status", run, "--json"))["states"]
    assert states == {"finished": 2, "interrupted": 1, "waiting": 1}
    assert "2 attempts graded again; 0 changed" in printed("regrade", run, *MOVED)
    report = report_json(run, "--html", "report.html", *MOVED)
    assert (scores_in(report), report["setup"]["edition"], len(report["missing_attempts"])) == (done, edition, 2)
    assert [attempt["tokens"] for attempt in report["attempts"]] == [120, 120]
    printed("export", run, "exported")
    assert report_json("exported")["suites"]["all"]["any_medal"] == report["suites"]["all"]["any_medal"]


@pytest.mark.slow
@pytest.mark.parametrize("edition", SCORES)
def test_a_stopped_run_is_finished_and_then_verifies(edition):
    run = Path(f"stopped-{edition}")
    finished = {name: content for name, content in tree(run).items() if "/seed-0" in name}

    with ModelServer() as server:
        resumed = medalbench("resume", run, "--model-url", server.url, *MOVED)

    assert resumed.returncode == 0 and len(server.requests) == 2, resumed.stderr
    assert tree(run).items() >= finished.items()
    report = report_json(run, *MOVED)
    assert scores_in(report) == [(name, seed, score) for name, score in SCORES[edition].items() for seed in (0, 1)]
    assert sum(len(attempt["restarts"]) for attempt in report["attempts"]) == 1
    printed("audit", run)
    printed("bundle", run, "finished.zip")
    verification = json.loads(printed("verify", "finished.zip", "--json", *MOVED))
    assert (verification["problems"], verification["graded_again"]) == ([], 4)


def test_its_bundle_verifies_and_reports():
    verification = json.loads(call("verify", "bundle.zip", "--json", *MOVED).stdout)
    shutil.unpack_archive("bundle.zip", "unzipped")

    assert (verification["problems"], verification["graded_again"]) == ([], 4)
    findings = [attempt["audit"]["findings"] for attempt in report_json("unzipped/run")["attempts"]]
    assert [[finding["kind"] for finding in one] for one in findings] == [["answer-search"]] * 4
