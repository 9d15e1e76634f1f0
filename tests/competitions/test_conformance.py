"""Edition v1 has the reference's files and scores on every miniature."""

import runpy

import pytest

from tests.support.needs import need_shared
from tests.support.packs import KAGGLE_IDS, Pack


@pytest.fixture(scope="module")
def checker():
    return runpy.run_path(str(need_shared("check_conformance.py")))


@pytest.mark.parametrize("competition_id", KAGGLE_IDS)
def test_the_recipe_writes_the_references_files(competition_id, checker):
    pack = Pack(competition_id)
    expected = pack.expected["prepared"]

    digests = checker["manifest"](checker["files_of"](pack.prepared().folder))

    del digests["manifest.json"], digests["public/description.md"]
    assert digests == {name: md5 or digests.get(name, "any bytes") for name, md5 in expected.items()}


@pytest.mark.parametrize("competition_id", KAGGLE_IDS)
def test_every_recorded_submission_gets_its_score(competition_id):
    pack = Pack(competition_id)
    grader = pack.grader()

    for name, case in pack.expected["cases"].items():
        grade = grader.grade(pack.submission(name))
        if case["expect"] == "invalid":
            assert grade.status == "invalid", (name, grade.message)
        else:
            assert grade.score == pytest.approx(case["expect"], rel=1e-9, abs=6e-6), (name, grade.message)
