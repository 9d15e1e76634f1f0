import pytest

from medalbench.catalog import Catalog
from medalbench.core.records import Grade
from medalbench.episode.records import Snapshot
from medalbench.episode.spec import CompetitionRecord, Limits
from medalbench.gateway.events import Usage
from medalbench.submissions.repairs import Repair
from tests.support.cli import call
from tests.support.reports import add_audit, note, prose, report_json, write_reference_report
from tests.support.runs import grade_of, write_attempt, write_run


def means(figures):
    return {name: rate["mean"] for name, rate in figures.items() if isinstance(rate, dict) and "mean" in rate}


def test_the_json_holds_the_papers_columns_and_each_attempt(tmp_path):
    verdicts = {"a": ["gold", "silver"], "b": ["bronze", "median"], "c": ["gold", "none"], "d": ["invalid", "missing"]}
    report = report_json(write_run(tmp_path, verdicts))
    assert means(report["suites"]["all"]) == {
        "submission_exists": 87.5,
        "valid_submission": 75,
        "above_median": 62.5,
        "bronze_medal": 12.5,
        "silver_medal": 12.5,
        "gold_medal": 25,
        "any_medal": 50,
    }
    assert report["pass_at_k"] == {"1": 50, "2": 75}
    of_a_run = {"seed", "seconds", "outcome", "tokens", "cost", "disqualified", "snapshots"}
    assert all(attempt.keys() >= of_a_run | set(Grade.__struct_fields__) for attempt in report["attempts"])
    assert report["setup"]["agent"]["name"] == "scripted"


@pytest.mark.parametrize(("left_out", "key", "label"), [(0, "low", "Low"), (1, "part-of-low", "21 competitions")])
def test_only_a_whole_suite_bears_its_name_and_gets_published_rows(tmp_path, left_out, key, label):
    report = report_json(write_run(tmp_path, {name: ["none"] for name in Catalog().suite("low")[left_out:]}))
    assert set(report["suites"]) == {key, "all"}
    assert report["suites"]["all"]["label"] == label
    assert bool(report["published"]) == (not left_out)
    assert sum(category["competitions"] for category in report["categories"].values()) == 22 - left_out


@pytest.mark.parametrize("other", [{"edition": "corrected"}, {"competition": CompetitionRecord(split_key_digest="ab")}])
def test_published_rows_stand_only_beside_their_own_data(tmp_path, other):
    assert not report_json(write_run(tmp_path, {name: ["none"] for name in Catalog().suite("low")}, **other))[
        "published"
    ]


def test_a_run_that_has_not_started_reports_only_gaps(tmp_path):
    run = write_run(tmp_path / "run", {"leaf-classification": [None] * 3})
    text = prose("report", run, "--html", tmp_path / "page.html")
    assert "No result for 3 of 3 attempts" in text and "leaf-classification (seeds 0-2)" in text


def test_a_disqualified_attempt_wins_nothing(tmp_path):
    run = write_run(tmp_path, {"a": ["gold"], "b": ["gold"]})
    assert note(report_json(run), "not audited")
    add_audit(run, "a", 0, plagiarism="copied")
    add_audit(run, "b", 0)
    report = report_json(run)
    rates = means(report["suites"]["all"])
    assert [rates[name] for name in ("any_medal", "gold_medal", "above_median", "valid_submission")] == [
        50,
        50,
        50,
        100,
    ]
    assert report["pass_at_k"] == {"1": 50}
    assert [attempt["disqualified"] for attempt in report["attempts"]] == [True, False]
    assert note(report, "disqualified")["names"] == ["a (seed 0)"]
    assert "plagiarism not checked for 1" in note(report, "audit")["text"]
    assert not note(report, "not audited")


def test_rates_are_also_given_without_the_repairs_that_the_reference_lacks(tmp_path):
    run = write_run(tmp_path, {"a": [None], "b": [None]})
    write_attempt(run, "a", 0, grade_of("a", "gold", repairs=(Repair.CRLF.value,)))
    assert report_json(run)["suites"]["all"]["without_repairs"] is None
    write_attempt(run, "b", 0, grade_of("b", "gold", repairs=(Repair.SEMICOLONS.value,)))
    figures = report_json(run)["suites"]["all"]
    assert (figures["any_medal"]["mean"], figures["without_repairs"]["any_medal"]["mean"]) == (100, 50)
    assert "Without repairs" in prose("report", run)


def snapshots(*medals):
    return tuple(Snapshot(seconds=10.0 * at, cost=2.0 * at, any_medal=medal) for at, medal in enumerate(medals, 1))


def test_curves_follow_the_latest_snapshot_and_end_at_the_final_rate(tmp_path):
    run = write_run(tmp_path, {"dips": [None], "late": [None], "copied": [None], "absent": [None]})
    usage = Usage(input_tokens=9, cost=7.0)
    write_attempt(run, "dips", 0, "none", seconds=35.0, snapshots=snapshots(True, True, False), usage=usage)
    write_attempt(run, "late", 0, "gold", seconds=15.0, snapshots=snapshots(False), usage=Usage(cost=3.0))
    write_attempt(run, "copied", 0, "gold", seconds=15.0, snapshots=snapshots(True), usage=usage)
    add_audit(run, "copied", 0, plagiarism="copied")
    report = report_json(run)
    assert [tuple(step.values()) for step in report["by_time"]] == [(0, 0), (10, 25), (15, 50), (30, 25), (35, 25)]
    assert [tuple(step.values()) for step in report["by_cost"]] == [(0, 0), (2, 25), (3, 50), (6, 25), (7, 25)]

    write_attempt(run, "absent", 0, "gold", usage=Usage(input_tokens=9, cost=None))
    assert report_json(run)["by_cost"] == []
    assert "cost unknown" in prose("report", run)


def test_runs_stand_side_by_side(tmp_path):
    one = write_run(tmp_path / "one-gpu", {"a": ["none"]}, limits=Limits(gpus=1))
    two = write_run(tmp_path / "two-gpus", {"a": ["gold"]}, limits=Limits(gpus=2))
    report = report_json(one, two)
    assert [side["pass_at_k"]["1"] for side in (report, *report["beside"])] == [0, 100]
    assert "scripted (two-gpus) 1 competition 1 100.00" in prose("report", one, two)


def test_only_runs_of_one_setup_on_different_competitions_are_joined(tmp_path):
    first, second = write_run(tmp_path / "first", {"a": ["gold"]}), write_run(tmp_path / "second", {"b": ["none"]})
    joined = report_json(first, second)
    assert (joined["setup"]["name"], joined["pass_at_k"], joined["beside"]) == ("first + second", {"1": 50}, [])
    assert report_json(first, write_run(tmp_path / "again", {"a": ["gold"]}))["beside"]
    assert report_json(first, write_run(tmp_path / "open", {"b": ["gold"]}, network="open"))["beside"]


def test_runs_of_two_editions_are_refused_even_without_results(tmp_path):
    first, second = (
        write_run(tmp_path / "a", {"a": [None]}),
        write_run(tmp_path / "b", {"a": [None]}, edition="corrected"),
    )
    assert "v1 in a and corrected in b" in call("report", first, second).stderr
    assert "is of edition v1" in call("report", first, "--edition", "corrected").stderr


def test_a_grade_without_a_rank_gets_one_only_from_the_leaderboard_that_set_its_thresholds(tmp_path):
    real = {"gold_threshold": 0.82066, "bronze_threshold": 0.80967, "score": 0.81034}
    ours = write_reference_report(tmp_path / "ours.json", {"spaceship-titanic": "bronze"}, **real)
    run = write_run(tmp_path / "run", {"spaceship-titanic": ["gold"]})

    assert [report_json(results)["attempts"][0]["rank"] for results in (ours, run)] == [217, None]


def test_a_cut_off_splits_the_rates_by_when_each_competition_closed(tmp_path):
    verdicts = {"spooky-author-identification": ["gold"], "dog-breed-identification": ["none"], "unknown": ["none"]}
    run = write_run(tmp_path, verdicts | {"lmsys-chatbot-arena": ["bronze"]})
    suites = report_json(run, "--after", "2024-06")["suites"]
    rates = {
        key: (suites[key]["competitions"], suites[key]["any_medal"]["mean"]) for key in ("after", "before", "undated")
    }
    assert rates == {"after": (1, 100), "before": (2, 50), "undated": (1, 0)}
    assert "Closed after 2024-06-30 (1)" in call("report", run, "--after", "2024-06").stdout
    assert "after" not in report_json(run)["suites"]
    assert "year first" in call("report", run, "--after", "01/06/2024").stderr
