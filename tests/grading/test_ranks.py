"""Ranks, percentiles and rewards."""

import json

import pytest

from medalbench.competitions.medals import Leaderboard, kaggle_scores
from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Grade
from medalbench.grading import reward_of
from tests.support.downloads import SPACESHIP
from tests.support.needs import need_shared
from tests.support.packs import KAGGLE_IDS, Pack


@pytest.mark.parametrize("sign", [1, -1])
def test_a_tie_shares_its_place_and_counts_half(sign):
    board = Leaderboard([score * sign for score in (1, 3, 3, 4)], lower_is_better=sign < 0)

    places = [(board.rank(score * sign), board.percentile(score * sign)) for score in (5, 4, 3, 2, 1, 0)]

    assert places == [(1, 100), (1, 87.5), (2, 50), (4, 25), (4, 12.5), (5, 0)]


def test_the_package_holds_every_leaderboard():
    published = json.loads(need_shared("leaderboard-scores.json").read_text())

    assert {name: kaggle_scores(name) for name in KAGGLE_IDS} == published


def test_a_grade_is_placed_among_the_teams_offline(tmp_path):
    pack = Pack(SPACESHIP)
    files = pack.submission("perfect"), pack.submission("missing-row"), tmp_path / "absent.csv"

    grades = [pack.grader().grade(file) for file in files]

    assert [(grade.rank, grade.teams, grade.percentile, reward_of(grade)) for grade in grades] == [
        (1, 2288, 100, 1),
        (None, 2288, 0, 0),
        (None, 2288, 0, 0),
    ]


def stated(score, thresholds, sign):
    names = ("median_threshold", "bronze_threshold", "silver_threshold", "gold_threshold")
    bars = {name: sign * bar for name, bar in zip(names, thresholds, strict=True)}
    return Grade(competition_id="own", status="graded", score=sign * score, is_lower_better=sign < 0, **bars)


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("thresholds", [(1, 2, 3, 5), (2, 2, 2, 2), (0, 0, 0, 0), (1, 1, 3, 3)])
def test_without_a_leaderboard_a_better_score_always_earns_more(thresholds, sign):
    rewards = [reward_of(stated(score / 2, thresholds, sign)) for score in range(-20, 20)]

    assert rewards == sorted(set(rewards)) and rewards[0] > 0 and rewards[-1] < 1
    assert reward_of(stated(thresholds[-1], thresholds, sign)) == pytest.approx(0.9)


def test_a_grading_error_is_no_reward():
    with pytest.raises(MedalbenchError, match="No answers"):
        reward_of(Grade(competition_id="own", status="error", message="No answers."))
