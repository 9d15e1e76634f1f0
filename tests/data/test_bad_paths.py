"""What `list`, `validate` and `grade` make of odd paths and damaged data."""

import json

import pytest

from tests.support.cli import call
from tests.support.downloads import SPACESHIP, write_downloads

ANSWERS = f"data/{SPACESHIP}/prepared-corrected/private/test.csv"
DATA = ["--data-dir", "data", "--edition", "corrected"]


@pytest.fixture(autouse=True)
def prepared(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    call(
        "prepare",
        "-c",
        SPACESHIP,
        "--source",
        write_downloads(tmp_path / "zips", SPACESHIP),
        "--skip-verification",
        *DATA,
    )


def test_a_data_directory_in_an_unknown_home_is_a_usage_error():
    done = call("list", "--data-dir", "~no-such-user/data")

    assert done.returncode == 2 and "~no-such-user/data begins with a home folder" in done.stderr


def test_a_damaged_manifest_stops_no_listing_and_has_a_remedy(tmp_path):
    folder = tmp_path / "data" / SPACESHIP / "prepared-corrected"
    (folder / "manifest.json").write_text("{")

    assert "dev: 1 competition, 1 prepared" in call("list", "-c", SPACESHIP, *DATA).stdout
    assert "Repair it with: medalbench prepare" in call("validate", ANSWERS, SPACESHIP, *DATA).stderr


def test_swapped_arguments_are_recognised():
    done = call("validate", SPACESHIP, ANSWERS, *DATA)

    assert done.returncode == 2 and "The file comes before the id" in done.stderr


def test_a_file_name_that_is_not_utf_8_is_graded(tmp_path):
    odd = tmp_path / "r\udce9sultat.csv"
    odd.write_bytes((tmp_path / ANSWERS).read_bytes())

    assert json.loads(call("grade-sample", odd, SPACESHIP, *DATA).stdout)["score"] == 1


def test_an_id_with_half_a_character_stops_no_batch(tmp_path):
    lines = (json.dumps({"competition_id": name, "submission_path": ANSWERS}) for name in ("\ud800", SPACESHIP))
    (tmp_path / "all.jsonl").write_text("\n".join(lines))

    call("grade", "--submission", "all.jsonl", "--output-dir", "out", *DATA)

    [report] = (tmp_path / "out").iterdir()
    assert [grade["status"] for grade in json.loads(report.read_text())["competition_reports"]] == ["error", "graded"]
