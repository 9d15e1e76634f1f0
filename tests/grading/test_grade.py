"""`validate`, `grade-sample` and `grade`."""

import json
import os
import shutil
from dataclasses import replace

import pytest

from medalbench.catalog import Catalog
from medalbench.competitions.metric import Metric
from medalbench.grading import Grader
from medalbench.grading.reference_format import read_entries
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.needs import need_shared

ID = "starter-diabetes"


@pytest.fixture
def data(tmp_path, monkeypatch):
    """A data directory, and beside it a perfect and a too long submission."""
    shutil.copytree(starter_data(ID) / ID, tmp_path / "data" / ID)
    answers = (tmp_path / "data" / ID / "prepared/private/test.csv").read_text()
    (tmp_path / "perfect.csv").write_text(answers)
    (tmp_path / "surplus.csv").write_text(answers + "9999" + ",1" * 11 + "\n")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEDALBENCH_DATA_DIR", "data")
    return tmp_path / "data"


def grade(tmp_path, *lines):
    text = "\n".join(line if isinstance(line, str) else json.dumps(entry(*line)) for line in lines)
    (tmp_path / "all.jsonl").write_text(text)
    done = call("grade", "--submission", "all.jsonl", "--output-dir", "out")
    return done, json.loads(max((tmp_path / "out").glob("*_grading_report.json"), key=os.path.getmtime).read_text())


def entry(competition_id, path):
    return {"competition_id": competition_id, "submission_path": path}


def test_a_batch_tells_the_four_statuses_apart_and_explains_each(data, tmp_path):
    done, report = grade(
        tmp_path, (ID, "perfect.csv"), (ID, "absent.csv"), (ID, "surplus.csv"), ("starter-digits", "perfect.csv")
    )

    good, absent, surplus, unprepared = report.pop("competition_reports")
    assert [g["status"] for g in (good, absent, surplus, unprepared)] == ["graded", "missing", "invalid", "error"]
    assert (good["score"], good["gold_medal"], good["silver_medal"]) == (0, True, False)
    assert "absent.csv" in absent["message"]
    assert "unknown key, such as 9999 on line 135" in surplus["message"]
    assert "medalbench prepare -c starter-digits" in unprepared["message"]
    assert list(report.values()) == [4, 3, 1, 1, 1, 0, 0, 1]
    assert done.returncode == 1


def test_no_entry_stops_a_batch(data, tmp_path):
    (tmp_path / "folder.csv").mkdir()
    os.mkfifo(tmp_path / "pipe.csv")
    shutil.copy("perfect.csv", "perfect.parquet")
    statuses = {
        "{broken": "error",
        '"a string"': "error",
        f'{{"competition_id": "{ID}"}}': "error",
        ("no-such-id", "perfect.csv"): "error",
        (ID, 7): "error",
        (ID, "x" * 5000 + ".csv"): "error",
        (ID, None): "missing",
        (ID, "perfect.parquet"): "missing",
        (ID, "folder.csv"): "invalid",
        (ID, "pipe.csv"): "invalid",
        (ID, "perfect.csv"): "graded",
    }

    _, report = grade(tmp_path, *statuses)

    assert [each["status"] for each in report["competition_reports"]] == list(statuses.values())
    assert report["competition_reports"][6]["submission_path"] == "None"


def test_reports_have_the_references_fields_and_never_replace_each_other(data, tmp_path):
    theirs = json.loads(need_shared("real", "reports", "famou-agent-1_grading_report.json").read_text())

    for _ in range(3):
        done, ours = grade(tmp_path, (ID, "surplus.csv"))

    assert done.returncode == 0
    assert ours.keys() == theirs.keys()
    assert ours["competition_reports"][0].keys() >= theirs["competition_reports"][0].keys()
    assert len(list((tmp_path / "out").iterdir())) == 3


ENTRIES = [entry("a", "é.csv"), entry("b", None)]
LINES = [json.dumps(each, ensure_ascii=False) for each in ENTRIES]


@pytest.mark.parametrize(
    "content",
    [
        "\r\n".join(["# first", LINES[0], "", "// second", LINES[1]]).encode("utf-8-sig"),
        "\r".join(LINES).encode("utf-16"),
        ",\n".join(LINES).encode(),
        json.dumps(ENTRIES).encode(),
        json.dumps(ENTRIES, indent=2).encode(),
        "\n".join(json.dumps(each, indent=2) for each in ENTRIES).encode(),
    ],
)
def test_lists_of_submissions_as_people_save_them(tmp_path, content):
    (tmp_path / "list").write_bytes(content)

    found = [(each.competition_id, str(each.submission_path)) for each in read_entries(tmp_path / "list")]

    assert found == [("a", "é.csv"), ("b", "None")]


def test_exit_statuses(data):
    statuses = {
        (command, file): call(command, file, ID).returncode
        for command in ("validate", "grade-sample")
        for file in ("perfect.csv", "surplus.csv", "absent.csv")
    }

    assert list(statuses.values()) == [0, 1, 1, 0, 0, 0]
    assert call("validate", "perfect.csv", ID).stdout == "Submission is valid.\n"
    assert call("grade-sample", "perfect.csv", "starter-digits").returncode == 1
    assert call("grade", "--submission", "perfect.csv", "--output-dir", "out").returncode == 2


@pytest.mark.parametrize("answers", ["", "id,progression\n", "id,progression\n1,secret\n", "id,progression\n1,\n"])
def test_damaged_answers_are_our_fault_and_are_not_quoted(data, tmp_path, answers):
    (data / ID / "prepared/private/test.csv").write_text(answers)
    (data / ID / "prepared/manifest.json").unlink()
    (tmp_path / "one.csv").write_text("id,progression\n1,2\n")

    result = Grader(Catalog().get(ID), data).grade(tmp_path / "one.csv")

    assert result.status == "error" and "secret" not in result.message


def test_a_crashed_metric_is_our_fault(data, tmp_path):
    competition = replace(Catalog().get(ID), metric=Metric("broken", lambda truth, predicted: 1 / 0))

    result = Grader(competition, data).grade(tmp_path / "perfect.csv")

    assert (result.status, result.submission_exists) == ("error", True)


def test_the_score_is_rounded_before_it_is_ranked(data, tmp_path):
    gold = Grader(Catalog().get(ID), data).thresholds.gold
    competition = replace(Catalog().get(ID), metric=Metric("near", lambda *_: gold + 4e-6, lower_is_better=True))

    result = Grader(competition, data).grade(tmp_path / "perfect.csv")

    assert (result.score, result.gold_medal) == (gold, True)


def test_a_grader_loads_its_answers_once(data, tmp_path):
    grader = Grader(Catalog().get(ID), data)
    grader.grade(tmp_path / "perfect.csv")
    shutil.rmtree(data)

    assert grader.grade(tmp_path / "perfect.csv").score == 0
