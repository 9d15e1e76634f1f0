import json

import msgspec
import pytest

from medalbench.catalog import Catalog
from medalbench.competitions.facts import REFERENCE_COMMIT, recorded_facts
from medalbench.competitions.medals import Thresholds, medal_places, read_scores, thresholds_of
from tests.support.needs import need_shared


@pytest.mark.parametrize(
    ("teams", "places"),
    [
        (1, (1, 1, 1)),
        (99, (9, 19, 39)),
        (100, (10, 20, 40)),
        (249, (10, 49, 99)),
        (250, (10, 50, 100)),
        (999, (11, 50, 100)),
        (1000, (12, 50, 100)),
        (3333, (16, 166, 333)),
    ],
)
def test_the_medal_table(teams, places):
    assert medal_places(teams) == places


@pytest.mark.parametrize("sign", [1, -1])
def test_equalling_a_threshold_wins_it_and_equalling_the_median_does_not(sign):
    bars = Thresholds(9 * sign, 8 * sign, 7 * sign, 5 * sign, lower_is_better=sign < 0)

    assert [bars.medal_for(score * sign) for score in (9, 8.9, 8, 7, 6.9)] == [
        "gold",
        "silver",
        "silver",
        "bronze",
        None,
    ]
    assert [bars.is_above_median(score * sign) for score in (5.1, 5)] == [True, False]


def test_the_real_leaderboards_give_the_recorded_thresholds():
    catalog = json.loads(need_shared("catalog.json").read_text())
    assert catalog["reference_commit"] == REFERENCE_COMMIT
    assert list(recorded_facts()) == list(catalog["competitions"])

    for competition_id, entry in catalog["competitions"].items():
        scores = read_scores(need_shared("real", "leaderboards", f"{competition_id}.csv"))
        computed = thresholds_of(scores, lower_is_better=scores[0] < scores[-1])
        competition = Catalog().get(competition_id)

        assert msgspec.structs.asdict(computed) == entry["leaderboard"], competition_id
        assert computed == competition.facts.thresholds
        assert computed.lower_is_better == competition.metric.lower_is_better, competition_id
        assert f"private/{competition.answers.file}" == entry["answers"]
