import pytest

from medalbench.catalog import Catalog
from medalbench.core.records import AttemptId
from medalbench.episode.spec import CompetitionRecord, Limits
from medalbench.gateway.events import Usage
from medalbench.results.notes import name_attempts
from medalbench.store.layout import AttemptDir
from medalbench.store.records import Restart
from tests.support.reports import note, printed, prose, report_json
from tests.support.runs import grade_of, write_attempt, write_run

LEAKING, SOUND = "random-acts-of-pizza", "spaceship-titanic"


def test_attempts_are_named_by_competition():
    places = [("b", 4), ("a", 1), ("b", 0), ("b", 3), ("b", 5)]
    assert name_attempts(AttemptId(*place) for place in places) == ("a (seed 1)", "b (seeds 0, 3-5)")


def test_errors_are_shown_apart_with_the_most_that_they_could_cost(tmp_path):
    run = write_run(tmp_path, {"a": ["error"], "b": [None], "c": ["invalid"], "d": ["gold"]})
    write_attempt(run, "b", 0, "missing", outcome="harness_error")
    report = report_json(run)
    assert report["suites"]["all"]["any_medal"]["mean"] == 25
    assert note(report, "error")["names"] == ["a (seed 0)", "b (seed 0)"]
    assert "75.00%" in note(report, "error")["text"]


def test_a_damaged_result_is_named_and_hides_no_other(tmp_path):
    run = write_run(tmp_path, {"a": ["gold"], "b": ["gold"]})
    attempt = AttemptDir(run, "a", 0)
    for path in (attempt.result, attempt.try_dir(1).end):
        path.write_text("{")
    report = report_json(run)
    assert report["suites"]["all"]["any_medal"]["mean"] == 50
    assert "result.json" in note(report, "damaged")["names"][0]


def test_leak_found(tmp_path):
    verdicts = {LEAKING: ["gold", "gold"], SOUND: ["gold", "none"]}
    run = write_run(tmp_path / "v1", verdicts)
    report = report_json(run)
    assert report["suites"]["all"]["without_leaks"] == {"mean": 25, "sem": 25}
    assert note(report, "known leak")["names"] == [LEAKING]
    assert "the rate is 50.00%" in note(report, "known leak")["text"]
    assert f"{LEAKING} † GG" in prose("report", run)
    assert not note(report_json(write_run(tmp_path / "corrected", verdicts, edition="corrected")), "known leak")


def test_a_correction_that_strains_the_thresholds_is_noted_in_its_edition_alone(tmp_path):
    catalog = Catalog()
    strained = next(
        id_ for id_ in catalog.suite("split75") if any(f.strains_thresholds for f in catalog.get(id_).flaws)
    )
    verdicts = {strained: ["none"], SOUND: ["none"]}
    assert not note(report_json(write_run(tmp_path / "v1", verdicts)), "thresholds")
    assert note(report_json(write_run(tmp_path / "new", verdicts, edition="corrected")), "thresholds")["names"] == [
        strained
    ]


@pytest.mark.parametrize("form", [[], ["--json"], ["--markdown"]])
def test_every_report_says_that_a_ladder_is_not_human(tmp_path, form):
    run = write_run(tmp_path / "run", {"own": ["gold"]}, competition=CompetitionRecord(medal_source="ladder"))
    assert "not human" in prose("report", run, *form, "--html", tmp_path / "page.html")
    assert "this leaderboard is not human" in (tmp_path / "page.html").read_text()


def test_outside_data(tmp_path):
    run = write_run(tmp_path, {"a": [None]}, network="pkg.test")
    write_attempt(run, "a", 0, "none", usage=Usage(refused_hosts=("labels.example", "$(reboot)")))
    text = prose("report", run)
    assert "Network pkg.test" in text
    assert "run with --network pkg.test,labels.example $(reboot); labels.example" in text


def test_restarts_outages_and_endings_are_shown(tmp_path):
    run = write_run(tmp_path, {"a": [None]})
    restarts = (Restart(try_number=1, kind="lost"), Restart(try_number=2, kind="redo", reason="the disk was full"))
    write_attempt(run, "a", 0, "gold", restarts=restarts, outage=True, outcome="timed_out")
    text = prose("report", run)
    for expected in ("2 restarts", "a (seed 0), redo: the disk was full", "outage hit 1 attempt", "1 timed out"):
        assert expected in text


def test_the_setup_card_holds_what_the_paper_asks_for(tmp_path):
    declared = {"declarations": ("two notebooks in the prompt",)}
    run = write_run(tmp_path, {"a": ["gold"]}, models=("big-model",), sandbox="none", mounts=("/models",), **declared)
    text = printed("report", run)
    card = [
        "scripted",
        "big-model",
        "24h",
        "8 CPUs (Test CPU)",
        "not isolated",
        "/models",
        "GPUs: 0 (paper: 1)",
        "notebooks",
    ]
    assert [fact for fact in card if fact not in text] == []
    assert note(report_json(run), "not isolated")


def test_departures_follow_from_the_setup_whatever_run_json_lists(tmp_path):
    run = write_run(tmp_path, {"a": ["gold"]}, departures=[], edition="corrected", limits=Limits(time_seconds=360_000))
    assert {"Time limit: 100h (paper: 24h)", "Edition: corrected (paper: v1)"} <= set(
        report_json(run)["setup"]["departures"]
    )


@pytest.mark.parametrize("form", [[], ["--json"], ["--markdown"]])
@pytest.mark.parametrize(
    ("fields", "mark"), [({"unverified": True}, "unverified data"), ({"known_leaks": ("a column",)}, "known leak")]
)
def test_unverified_data_and_accepted_leaks_are_marked(tmp_path, form, fields, mark):
    run = write_run(tmp_path, {"own": [None]})
    write_attempt(run, "own", 0, grade_of("own", "gold", **fields))
    assert mark in prose("report", run, *form)


def test_a_suites_percentile_counts_gaps_as_zero_and_skips_competitions_without_a_leaderboard(tmp_path):
    run = write_run(tmp_path, {"a": [None, None], "stated": ["gold", "gold"]})
    write_attempt(run, "a", 0, grade_of("a", "gold", percentile=80.0))
    assert report_json(run)["suites"]["all"]["percentile"] == {"mean": 40, "sem": 40}
    assert report_json(run, "-c", "stated")["suites"]["all"]["percentile"] is None
