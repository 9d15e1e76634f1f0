"""The test that may look after every pair."""

import numpy as np
import pytest

from benchmarks.sequential import World, attempts_for_power, false_alarms, fixed_size, sequential
from medalbench.results.sequential import SequentialTest, most_telling
from tests.support.needs import need_shared


def decide(differences, **options):
    test = SequentialTest(**options)
    for difference in differences:
        test.add(difference)
        if test.decision != "undecided":
            break
    return test


@pytest.mark.parametrize(("difference", "decision"), [(30, "better"), (-5, "worse"), (0, "equivalent")])
def test_a_steady_difference_is_soon_decided(difference, decision):
    test = decide([difference] * 100)

    assert (test.decision, 6 <= len(test.differences) <= 30) == (decision, True)
    assert test.interval[0] < min(difference, 7.9) < test.interval[1]


def test_small_gains_do_not_outvote_frequent_crashes():
    assert decide([-70, 8, 8, 8, 8, 8, 8, 8] * 50).decision == "undecided"


def test_a_lopsided_noise_of_mean_zero_raises_few_false_alarms():
    rng = np.random.default_rng(0)
    decisions = [decide(rng.choice([-8, 2], 60, p=[0.2, 0.8]), margin=0).decision for _ in range(100)]

    assert decisions.count("better") + decisions.count("worse") <= 5


def test_a_prior_prefers_steady_competitions_with_room_to_move():
    earlier = {
        f"{kind}-{number}": seen
        for number in range(10)
        for kind, seen in {"top": [100, 100], "wild": [5, 90], "steady": [40, 42]}.items()
    }

    assert most_telling(earlier, list(earlier)) == [f"steady-{number}" for number in range(10)]


@pytest.mark.slow
def test_with_real_noise_it_keeps_its_level_and_needs_under_a_quarter_of_the_medal_tests_attempts():
    world = World(sorted(need_shared("real", "reports").glob("*.json")))

    assert false_alarms(sequential(world, 0, 200, "misleading")) <= 0.05
    assert attempts_for_power(sequential(world, 5, 50)) <= fixed_size(world, 5, 200) / 4
