import json
import shutil

import pandas as pd
import polars as pl
import pytest

import medalbench
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.downloads import SPACESHIP, SPOOKY, write_downloads

ID = "starter-diabetes"


def test_from_a_list_to_a_report(tmp_path):
    data = starter_data(ID)

    [listed] = medalbench.list_competitions(ID, data_dir=str(data))
    run = medalbench.run(ID, agent="dummy", seeds=2, time_limit=60, sandbox="none", data_dir=data, out=tmp_path / "run")
    report = medalbench.report(run, html=tmp_path / "page.html")

    assert (listed.prepared, listed.metric) == (True, "root-mean-squared-error")
    assert [attempt.grade.status for attempt in medalbench.load_run(str(run.path)).attempts] == ["graded"] * 2
    printed = json.loads(call("report", run.path, "--json").stdout)
    assert report.suites["all"].valid_submission.mean == printed["suites"]["all"]["valid_submission"]["mean"] == 100
    assert ID in (tmp_path / "page.html").read_text()


def test_a_failed_preparation_raises_after_the_others_are_done(tmp_path):
    options = {"source": write_downloads(tmp_path / "zips", SPOOKY), "skip_verification": True, "data_dir": tmp_path}

    with pytest.raises(medalbench.MedalbenchError, match=f"{SPACESHIP}: There is no"):
        medalbench.prepare([SPACESHIP, SPOOKY], **options)

    assert medalbench.list_competitions(SPOOKY, data_dir=tmp_path)[0].prepared
    assert (medalbench.prepare(SPOOKY, **options)[SPOOKY] / "train.csv").exists()


def test_a_kept_grader_takes_files_and_data_frames_and_loads_its_answers_once(tmp_path):
    shutil.copytree(starter_data(ID) / ID, tmp_path / "data" / ID)
    sample = shutil.copy(tmp_path / "data" / ID / "prepared/public/sample_submission.csv", tmp_path)
    score = medalbench.grade(sample, ID, data_dir=tmp_path / "data").score
    grader = medalbench.Grader(ID, data_dir=tmp_path / "data")
    shutil.rmtree(tmp_path / "data")

    forms = [sample, pd.read_csv(sample), pd.read_csv(sample, index_col="id"), pl.read_csv(sample)]

    assert score > 0 and [grader.grade(form).score for form in forms] == [score] * 4
    assert "1 missing row" in grader.validate(pd.read_csv(sample)[1:]).message


@pytest.mark.parametrize(
    ("wrong", "said"),
    [
        (lambda: medalbench.Grader("starter-digit"), "Did you mean starter-digits"),
        (lambda: medalbench.Grader(SPACESHIP), "not prepared"),
        (lambda: medalbench.validate("a.csv", ID, edition="v2"), "no edition named"),
        (lambda: medalbench.grade([1, 2], ID, data_dir=starter_data(ID)), "Give a path or a data frame"),
        (lambda: medalbench.report(), "nothing to report"),
        (lambda: medalbench.load_run("absent"), "is not a run"),
    ],
)
def test_a_wrong_call_raises_our_error(wrong, said):
    with pytest.raises(medalbench.MedalbenchError, match=said):
        wrong()
