"""The rule of blame, row by row."""

import pytest

from medalbench.episode.outcome import could_be_influenced, decide
from medalbench.episode.records import Evidence, Fault
from medalbench.episode.spec import Limits

LIMITS = Limits(time_seconds=100)
OUTAGE, DISK, OURS, MONEY = (Fault(kind, kind) for kind in ("outage", "disk", "harness", "run_budget"))


@pytest.mark.parametrize(
    ("evidence", "with_a_valid_file", "without"),
    [
        (Evidence(exit_code=0), "finished", "finished"),
        (Evidence(exit_code=1), "failed", "failed"),
        (Evidence(exit_code=124, seconds=100), "timed_out", "timed_out"),
        (Evidence(exit_code=0, fault=OUTAGE), "finished", "harness_error"),
        (Evidence(exit_code=1, fault=OUTAGE), "harness_error", "harness_error"),
        (Evidence(exit_code=1, fault=DISK), "harness_error", "harness_error"),
        (Evidence(exit_code=1, provider_down_seconds=50), "failed", "failed"),
        (Evidence(stopped_by="time", fault=OUTAGE, provider_down_seconds=9), "timed_out", "harness_error"),
        (Evidence(stopped_by="time", provider_down_seconds=10), "harness_error", "harness_error"),
        (Evidence(exit_code=0, fault=OURS), "harness_error", "harness_error"),
        (Evidence(exit_code=0, fault=MONEY), "harness_error", "harness_error"),
        (Evidence(exit_code=0, stopped_by="disk", fault=DISK), "failed", "failed"),
        (Evidence(stopped_by="memory", fault=OUTAGE), "out_of_memory", "out_of_memory"),
        (Evidence(exit_code=0, stopped_by="budget", fault=OUTAGE), "over_budget", "over_budget"),
    ],
)
def test_who_is_to_blame(evidence, with_a_valid_file, without):
    outcomes = [decide(evidence, LIMITS, status)[0] for status in ("graded", "invalid", "missing")]

    assert outcomes == [with_a_valid_file, without, without]


def test_a_signal_is_named():
    assert decide(Evidence(exit_code=139), LIMITS, "missing")[1].endswith("status 139 (Segmentation fault).")


def test_what_was_spent_around_a_rate_limit_counts_also_when_it_had_passed():
    assert could_be_influenced(Evidence(stopped_by="time", provider_down_seconds=10, throttled=True))
    assert not could_be_influenced(Evidence(exit_code=1, fault=OUTAGE))
