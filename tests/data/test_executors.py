"""`prepare` over an executor, here one with local processes. runner/test_clusters.py has Ray and Slurm."""

import pytest

from tests.support.cli import call
from tests.support.downloads import PATENTS, SPACESHIP, SPOOKY

WORKERS = ["--executor", "medalbench.runner.executors.local:LocalExecutor", "--workers", 1]


@pytest.mark.slow
def test_rules_and_a_spent_quota_come_back_from_the_jobs(kaggle, tmp_path):
    kaggle.unaccepted, kaggle.quota = {PATENTS}, 2
    kaggle.details = {"tweet-sentiment-extraction": {}}
    ids = ",".join([PATENTS, SPACESHIP, SPOOKY, *kaggle.details])

    done = call("prepare", "-c", ids, "--skip-verification", "--data-dir", tmp_path / "data", *WORKERS)

    assert done.returncode == 1 and "3 failed, 1 prepared" in done.stdout
    assert f"{PATENTS}/rules" in done.stderr.partition("error:")[2]
    assert "error: 2 competitions: Your account's download quota" in done.stderr
    assert kaggle.calls("DownloadDataFiles") == 3
    assert [path.name for path in (tmp_path / "data").iterdir()] == [SPACESHIP]


def test_a_flag_of_another_executor_is_refused():
    done = call("prepare", "-c", SPACESHIP, "--slurm", "partition=cpu")

    assert done.returncode == 2 and "Add --executor slurm" in done.stderr
