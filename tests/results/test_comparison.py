import json

from medalbench.episode.spec import CompetitionRecord, Limits
from tests.support.cli import call
from tests.support.reports import add_audit, printed, prose, write_reference_report
from tests.support.runs import write_run

TWENTY = [f"c{number:02}" for number in range(20)]


def run_winning(path, medals, competitions=TWENTY, **identity):
    return write_run(
        path, {name: ["gold" if at < medals else "none"] * 2 for at, name in enumerate(competitions)}, **identity
    )


def compared(*arguments):
    return json.loads(printed("compare", *arguments, "--json"))


def test_a_clear_gain_is_found_with_what_moved_and_what_differed(tmp_path):
    a, b = run_winning(tmp_path / "a", 2), run_winning(tmp_path / "b", 12, limits=Limits(time_seconds=7200))
    comparison = compared(a, b)
    assert comparison["difference"] == 50
    assert 0 < comparison["interval"][0] < 50 < comparison["interval"][1]
    assert 0.001 < comparison["p_value"] < 0.003
    assert [move["competition_id"] for move in comparison["moved"]] == TWENTY[2:12]
    assert comparison["setup_differences"] == {"Runtime": ["24h an attempt", "2h an attempt"]}
    assert "B wins more medals than A" in prose("compare", a, b)
    assert "A wins more medals than B" in prose("compare", b, a)


def test_a_small_gain_is_not_claimed(tmp_path):
    text = prose("compare", run_winning(tmp_path / "a", 2), run_winning(tmp_path / "b", 4))
    assert "B minus A: +10.00 points" in text
    assert "no difference beyond chance" in text and "smallest difference" in text


def test_a_run_does_not_differ_from_itself(tmp_path):
    run = run_winning(tmp_path, 5)
    comparison = compared(run, run)
    assert (comparison["difference"], comparison["p_value"], comparison["moved"]) == (0, 1, [])
    assert "No competition moved" in prose("compare", run, run)


def test_too_few_competitions_can_show_nothing(tmp_path):
    a, b = run_winning(tmp_path / "a", 0, TWENTY[:3]), run_winning(tmp_path / "b", 3, TWENTY[:3])
    assert compared(a, b)["interval"] == [-100, 100]
    assert "fewer than 6 competitions" in prose("compare", a, b)


def test_gaps_and_disqualifications_count_against_their_side(tmp_path):
    a = write_run(tmp_path / "a", {"x": ["gold"], "y": ["gold"]})
    b = write_run(tmp_path / "b", {"x": ["gold"], "y": [None]})
    add_audit(b, "x", 0, plagiarism="copied")
    comparison = compared(a, b)
    assert comparison["difference"] == -100
    assert {"missing", "disqualified"} <= {note["kind"] for note in comparison["b"]["notes"]}


def test_competitions_of_one_side_are_left_out_by_name_unless_selected(tmp_path):
    a = write_run(tmp_path / "a", {"x": ["gold"] * 3, "y": ["gold"] * 3})
    b = write_reference_report(tmp_path / "b.json", {"x": "gold"})
    comparison = compared(a, b)
    assert (comparison["difference"], comparison["a"]["left_out"], comparison["setup_differences"]) == (0, ["y"], None)
    assert "Left out of A: 1 competition (y)" in prose("compare", a, b)
    assert compared(a, b, "-c", "x", "-c", "y")["difference"] == -50


def test_runs_with_nothing_in_common_are_refused(tmp_path):
    done = call("compare", write_run(tmp_path / "a", {"x": ["gold"]}), write_run(tmp_path / "b", {"y": ["gold"]}))
    assert done.returncode == 2
    assert "no competition in common" in done.stderr


def test_answers_that_changed_between_the_runs_are_named(tmp_path):
    a, b = (
        write_run(tmp_path / name, {"x": ["gold"]}, competition=CompetitionRecord(data_digest=name)) for name in "ab"
    )
    assert compared(a, b)["setup_differences"] == {"Answers of x": ["a", "b"]}
