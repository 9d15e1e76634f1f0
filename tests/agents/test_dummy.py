import shutil
import subprocess
import sys

import pytest

from medalbench.agents.loading import load_agent
from medalbench.catalog import Catalog
from medalbench.competitions.task import task_of
from medalbench.core.files import to_json
from medalbench.grading import Grader
from tests.support.packs import KAGGLE_IDS, Pack

# No public sample, a zipped one, a 7z, an odd name, and one that is invalid as it stands.
ODD = ("billion-word", "text-normalization-challenge-english", "statoil", "multi-modal", "us-patent")
CASES = [pytest.param(name, marks=() if name.startswith(ODD) else pytest.mark.slow) for name in KAGGLE_IDS]


@pytest.mark.parametrize("competition_id", CASES)
def test_dummy_is_valid_from_public_files_alone(tmp_path, competition_id):
    prepared, competition = tmp_path / competition_id / "prepared", Catalog().get(competition_id)
    # As the reference leaves it: without a manifest and a description.
    ours = shutil.ignore_patterns("manifest.json", "description.md")
    shutil.copytree(Pack(competition_id).prepared().folder, prepared, ignore=ours)
    (tmp_path / "task.json").write_text(to_json(task_of(competition, prepared / "public")))
    load_agent("dummy").copy_to(tmp_path / "agent")

    places = {"HOME": tmp_path, "DATA_DIR": prepared / "public", "SUBMISSION_DIR": tmp_path}
    subprocess.run([sys.executable, tmp_path / "agent/dummy.py"], env=places, check=True)

    verdict = Grader(competition, tmp_path).validate(tmp_path / "submission.csv")
    assert verdict.valid, verdict.message
