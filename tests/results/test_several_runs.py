"""Pooling, folders of runs, many comparisons, percentiles among other runs, and results that stand apart."""

import csv
import io
import json

import msgspec
import numpy as np
import pytest

from medalbench.catalog import Catalog
from medalbench.core.files import write_record
from medalbench.episode.spec import AgentIdentity, CompetitionRecord, Limits
from medalbench.gateway.events import Usage
from medalbench.results.experiment import Design
from medalbench.results.statistics import holm, paired_shares
from medalbench.store.reader import read_run_record
from medalbench.store.records import Extension
from medalbench.store.writer import write_run_record
from tests.support.cli import call
from tests.support.reports import add_audit, note, printed, prose, report_json
from tests.support.runs import grade_of, write_attempt, write_run

TEN = [f"c{number}" for number in range(10)]


def agent(**settings):
    return AgentIdentity(name="scripted", digest="0" * 64, settings=settings)


def run_scoring(path, score, names=TEN, **identity):
    """No medals. The stored percentile is 100 times the score."""
    write_run(path, {name: [None] for name in names}, **identity)
    for name in names:
        write_attempt(path, name, 0, grade_of(name, "none", score=score, percentile=100 * score))
    return path


def rows_of(*arguments):
    return list(csv.DictReader(io.StringIO(printed("report", *arguments, "--csv"))))


def refusal(*arguments):
    done = call(*arguments)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_a_run_that_begins_at_a_later_seed_is_reported_in_every_form(tmp_path):
    run = write_run(tmp_path / "run", {"a": ["gold", None]}, first_seed=7)
    assert report_json(run)["missing_attempts"] == [{"competition_id": "a", "seed": 8}]
    assert [(row["seed"], row["verdict"]) for row in rows_of(run)] == [("7", "gold"), ("8", "no result")]
    assert " G? " in printed("report", run, "--html", tmp_path / "page.html")


def test_runs_of_one_setup_pool_their_seeds_and_parts(tmp_path):
    for name, first_seed, verdicts in [("a", 0, ["gold"]), ("b", 0, ["none"]), ("a", 10, ["gold"] * 2)]:
        write_run(tmp_path / f"{name}{first_seed}", {name: verdicts}, first_seed=first_seed)
    write_run(tmp_path / "b10", {"b": ["gold", "none"]}, first_seed=10)
    report = report_json(tmp_path)
    assert (report["seed_numbers"], report["beside"], report["missing_attempts"]) == ([0, 10, 11], [], [])
    assert report["suites"]["all"]["any_medal"] == {"mean": 66.67, "sem": 16.67}
    assert len(note(report, "pooled")["names"]) == 4
    assert not any(departure.startswith("Seeds") for departure in report["setup"]["departures"])
    assert json.loads(printed("compare", tmp_path, tmp_path / "a0", "--json"))["a"]["seeds"] == 3


@pytest.mark.parametrize(
    "other",
    [
        {"first_seed": 1},
        {"first_seed": 2, "limits": Limits(time_seconds=60)},
        {"first_seed": 2, "scored_submissions": 1},
        {"first_seed": 2, "competition": CompetitionRecord(data_digest="other")},
    ],
)
def test_a_repeated_seed_or_another_setup_never_pools(tmp_path, other):
    write_run(tmp_path / "one", {"a": ["gold"] * 2})
    write_run(tmp_path / "two", {"a": ["none"] * 2}, **other)
    report = report_json(tmp_path)
    assert [one["seeds"] for one in (report, *report["beside"])] == [2, 2]
    assert "holds 2 results" in refusal("compare", tmp_path, tmp_path / "one")


def test_a_folder_of_runs_shows_what_differs_and_corrects_for_its_pairs(tmp_path):
    for rate, medals in [("2", 0), ("10", 7), ("30", 7)]:
        verdicts = {name: ["gold" if at < medals else "none"] for at, name in enumerate(TEN)}
        write_run(tmp_path / f"run{rate}", verdicts, agent=agent(RATE=rate, DEPTH="3"))
    first = report_json(tmp_path)["pairs"][0]
    assert (first["a"], first["b"], first["any_medal"]["p_value"]) == ("run2", "run10", 2 / 2**7)
    assert first["any_medal_p"] == 3 * 2 / 2**7
    differs = prose("report", tmp_path).partition("What differs")[2].partition("Side by side")[0]
    assert "set.RATE" in differs and "run10 10" in differs and "DEPTH" not in differs
    assert {(row["run"], row["set.RATE"], row["time_limit_seconds"]) for row in rows_of(tmp_path)} == {
        (f"run{rate}", rate, "86400.0") for rate in ("2", "10", "30")
    }


def test_among_many_runs_the_best_is_tested_against_each_and_corrected_for_all_pairs(tmp_path):
    for number in range(9):
        verdicts = {name: ["gold" if number == 4 else "none"] for name in TEN}
        write_run(tmp_path / str(number), verdicts, agent=agent(N=str(number)))
    pairs = report_json(tmp_path)["pairs"]
    assert [(pair["a"], pair["any_medal_p"]) for pair in pairs] == [("4", 36 * 2 / 2**10)] * 8


def test_holm_gives_the_textbook_values():
    assert holm([0.01, 0.04, 0.03, 0.005]) == pytest.approx([0.03, 0.06, 0.06, 0.02])
    assert holm([0.01, 0.2], tests=10) == pytest.approx([0.1, 1])


def test_the_percentile_finds_a_gain_that_no_medal_shows(tmp_path):
    a, b = run_scoring(tmp_path / "a", 0.2), run_scoring(tmp_path / "b", 0.3)
    comparison = json.loads(printed("compare", a, b, "--json"))
    assert (comparison["difference"], comparison["b"]["percentile"]["mean"]) == (0, 30)
    assert comparison["percentile"] == {
        "difference": 10,
        "interval": [10, 10],
        "p_value": 2 / 2**10,
        "significant": True,
    }
    assert "B ranks higher" in prose("compare", a, b)
    assert {row["percentile"] for row in rows_of(b)} == {"30.0"}


@pytest.mark.parametrize("seeds", [1, 6])
def test_equal_agents_with_skewed_percentiles_rarely_differ(seeds):
    draw = np.random.default_rng(0)
    tests = [paired_shares(draw.random((10, 1)) ** 8, draw.random((10, seeds)) ** 8) for _ in range(60)]
    assert sum(test.significant for test in tests) <= 5


def test_against_ranks_among_the_other_runs_valid_solutions(tmp_path):
    scores = {"ours": 0.3, "worse": 0.1, "equal": 0.3, "better": 0.4, "cheat": 0.45}
    runs = {name: run_scoring(tmp_path / name, score, ["x"]) for name, score in scores.items()}
    add_audit(runs["cheat"], "x", 0, plagiarism="copied")
    for against in ([tmp_path], list(runs.values())):
        report = report_json(runs["ours"], "--against", *against)
        (attempt,) = report["attempts"]
        assert (attempt["percentile"], attempt["rank"], attempt["teams"], report["beside"]) == (50, 2, 3, [])
        assert sorted(report["against"]) == ["better", "equal", "worse"]
    comparison = json.loads(printed("compare", runs["worse"], runs["better"], "--against", tmp_path, "--json"))
    assert comparison["percentile"]["difference"] == 100
    assert "no other valid solution" in refusal("report", runs["ours"], "--against", runs["ours"])


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"scored_submissions": 2}, "scored submissions"),
        ({"competition": CompetitionRecord(data_digest="b")}, "answers"),
    ],
)
def test_against_needs_the_same_test(tmp_path, other, cause):
    ours = run_scoring(tmp_path / "ours", 0.3, competition=CompetitionRecord(data_digest="a"))
    assert cause in refusal("report", ours, "--against", run_scoring(tmp_path / "other", 0.1, **other))


def test_a_sequential_run_never_gives_a_figure(tmp_path):
    sweep = tmp_path / "sweep"
    a, b = (run_scoring(sweep / name, 0.2, sequential=True) for name in "ab")
    write_record(sweep / "sweep.json", Design(a="a", b="b", margin=2, covered=tuple(TEN), draws=tuple(TEN)))
    assert report_json(sweep)["verdict"]["pairs"] == 10
    assert "no benchmark figure" in prose("report", sweep)
    out = tmp_path / "out"
    flags = [["--csv"], ["--markdown"], ["--html", out], ["--paper", out]]
    commands = [["report", a], ["compare", a, b], ["export", a, out], ["bundle", a, out]]
    for command in [*commands, *(["report", sweep, *flag] for flag in flags)]:
        assert "no benchmark figure" in refusal(*command)
    assert not out.exists()


@pytest.mark.parametrize(
    ("field", "value", "words"),
    [
        ("scored_submissions", 3, "3 scored submissions"),
        ("train_rows", 500, "500 training rows"),
        ("interactive", True, "driven step by step"),
    ],
)
def test_a_variant_stands_apart_also_after_an_export(tmp_path, field, value, words):
    verdicts = {name: ["none"] for name in Catalog().suite("low")}
    plain, run = write_run(tmp_path / "plain", verdicts), write_run(tmp_path / "run", verdicts, **{field: value})
    for one in (plain, run):
        printed("export", one, tmp_path / f"{one.name}-out")
    for result in (run, tmp_path / "run-out"):
        report = report_json(plain, result)
        (apart,) = report["beside"]
        assert (apart["setup"][field], apart["published"], report["pairs"]) == (value, [], [])
        assert note(apart, field.replace("_", " "))
        assert f"({words})" in printed("report", result, "--markdown").split("\n")[2]
        assert rows_of(result)[0][field] == str(value)
        assert "does not show which agent is better" in prose("compare", plain, result)
    assert "not seeds of one result" in refusal("report", *tmp_path.glob("*-out/*.json"))


def test_an_extension_is_noted_and_every_try_is_counted_as_used(tmp_path):
    run = write_run(tmp_path, {"a": [None, "gold"]})
    write_attempt(run, "a", 0, "missing", outcome="harness_error", usage=Usage(input_tokens=100, cost=1.0))
    write_attempt(run, "a", 0, "gold", usage=Usage(input_tokens=10, cost=0.5))
    extensions = (Extension("2026-01-02T00:00:00", 1, ("a",)),)
    write_run_record(run, msgspec.structs.replace(read_run_record(run), extensions=extensions))
    report, status = report_json(run), json.loads(printed("status", run, "--json"))
    assert report["used"] == {"attempts": 2, "tries": 3, "seconds": 180, "tokens": 110, "cost": 1.5}
    assert (status["tokens"], status["cost"]) == (110, 1.5)
    assert note(report, "extended")["names"] == ["2026-01-02: from 1 competition × 1 seed to 1 competition × 2 seeds"]
