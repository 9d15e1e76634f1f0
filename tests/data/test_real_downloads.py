"""Real Kaggle data gives the published checksums, and other people's submissions get the reference's verdicts."""

import json

import pytest

from tests.support.cli import call, medalbench
from tests.support.needs import need_shared

pytestmark = pytest.mark.slow


def test_real_downloads_and_submissions(tmp_path):
    downloads, submissions = need_shared("real", "downloads"), need_shared("real", "submissions")
    ids = [path.stem for path in downloads.glob("*.zip")]

    done = medalbench(
        "prepare", "-c", ",".join(ids), "--source", downloads, "--data-dir", tmp_path, "--edition", "v1", timeout=580
    )

    assert done.returncode == 0, done.stderr
    assert [json.loads(path.read_text())["verified"] for path in tmp_path.glob("*/prepared/manifest.json")] == [
        True
    ] * 12
    assert done.stderr.count("zip's own MD5") == 11
    for name, expected in json.loads((submissions / "expected.json").read_text()).items():
        del expected["source"]
        graded = call("grade-sample", submissions / name, expected["competition_id"], "--data-dir", tmp_path)
        assert json.loads(graded.stdout).items() >= expected.items()
