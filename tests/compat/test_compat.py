import json
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path

import pytest

from medalbench.compat import grade_csv, grade_jsonl, is_dataset_prepared, registry, validate_submission
from tests.support.data import starter_data
from tests.support.downloads import SPACESHIP, tree, write_downloads
from tests.support.packs import Pack

HERE = Path(__file__).parent
COMPETITIONS = [SPACESHIP, "aptos2019-blindness-detection", "hubmap-kidney-segmentation", "billion-word-imputation"]


def lay_out_inputs(folder):
    for competition_id in COMPETITIONS:
        pack, home = Pack(competition_id), folder / "data" / competition_id
        shutil.unpack_archive(pack.folder / "prepared.zip", home / "prepared")
        (folder / "submissions" / competition_id).mkdir(parents=True)
        for case in ("perfect", "noisy", "missing-row"):
            shutil.copy(pack.submission(case), folder / "submissions" / competition_id)
    return folder / "data", folder / "submissions"


def test_a_script_for_the_reference_needs_only_other_imports(tmp_path):
    """reference_output.json is what the script prints on the reference itself, for the same inputs."""
    script = (HERE / "reference_script.py").read_text().replace("from mlebench.", "from medalbench.compat.")

    done = subprocess.run([sys.executable, "-c", script, *lay_out_inputs(tmp_path)], capture_output=True, text=True)

    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == json.loads((HERE / "reference_output.json").read_text())


def test_unprepared_data_raises_and_an_absent_file_does_not(tmp_path):
    prepared = registry.set_data_dir(starter_data("starter-diabetes")).get_competition("starter-diabetes")
    unprepared = registry.registry.set_data_dir(tmp_path).get_competition(SPACESHIP)

    assert not grade_csv(tmp_path / "absent.csv", prepared).submission_exists
    assert validate_submission(prepared.sample_submission, prepared) == (True, "Submission is valid.")
    assert not is_dataset_prepared(unprepared)
    with pytest.raises(ValueError, match="not prepared"):
        grade_csv(prepared.sample_submission, unprepared)


def test_prepare_fn_and_grade_jsonl(tmp_path):
    ours = registry.set_data_dir(tmp_path / "data")
    competition = ours.get_competition(SPACESHIP)
    with zipfile.ZipFile(write_downloads(tmp_path, SPACESHIP) / f"{SPACESHIP}.zip") as download:
        download.extractall(competition.raw_dir)
    (tmp_path / "all.jsonl").write_text(
        json.dumps({"competition_id": SPACESHIP, "submission_path": str(competition.answers)})
    )

    competition.prepare_fn(competition.raw_dir, competition.public_dir, competition.private_dir)
    grade_jsonl(tmp_path / "all.jsonl", tmp_path / "out", ours)

    assert sorted(tree(competition.public_dir)) == ["sample_submission.csv", "test.csv", "train.csv"]
    assert [json.loads(report)["total_gold_medals"] for report in tree(tmp_path / "out").values()] == [1]
    assert len((ours.get_splits_dir() / "low.txt").read_text().split()) == 22
    assert "train.csv" in competition.checksums.read_text()
    assert competition.leaderboard.read_text().startswith("score\n0.82815\n0.82347\n")
