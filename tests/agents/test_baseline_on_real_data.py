import pytest

from tests.support.cli import medalbench
from tests.support.needs import need_program, need_shared
from tests.support.reports import report_json

NOMAD = "nomad2018-predict-transparent-conductors"
IDS = ["spaceship-titanic", NOMAD, "spooky-author-identification", "leaf-classification"]


@pytest.mark.extended
def test_the_baseline_beats_the_median_on_four_real_competitions_and_wins_a_medal(tmp_path):
    need_program("bwrap")
    shared = ["-c", ",".join(IDS), "--data-dir", tmp_path / "data", "--edition", "v1"]
    prepared = medalbench("prepare", *shared, "--source", need_shared("real", "downloads"), "--offline")
    assert prepared.returncode == 0, prepared.stderr
    done = medalbench("run", *shared, "--agent", "baseline", "--workers", 2, "--out", tmp_path / "run", timeout=550)
    assert done.returncode == 0, done.stderr

    report = report_json(tmp_path / "run")
    assert report["setup"]["sandbox"] == "bubblewrap"
    assert {attempt["competition_id"] for attempt in report["attempts"] if attempt["above_median"]} == set(IDS)
    assert NOMAD in {attempt["competition_id"] for attempt in report["attempts"] if attempt["any_medal"]}
