"""Every competition goes from its download through the sandbox to a grade."""

import pytest

import medalbench
from tests.support.needs import need_program
from tests.support.packs import KAGGLE_IDS, Pack


@pytest.mark.slow
def test_dummy_is_graded_on_every_miniature(tmp_path):
    need_program("bwrap")
    [data] = {Pack(competition_id).prepared("corrected").folder.parents[1] for competition_id in KAGGLE_IDS}

    run = medalbench.run(
        KAGGLE_IDS, agent="dummy", sandbox="bubblewrap", workers=2, data_dir=data, out=tmp_path / "run"
    )

    ends = {attempt.competition_id: (attempt.result.outcome, attempt.grade.status) for attempt in run.attempts}
    assert ends == dict.fromkeys(KAGGLE_IDS, ("finished", "graded"))
