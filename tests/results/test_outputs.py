import csv
import io

import pytest
from markdown_it import MarkdownIt

from medalbench.catalog import Catalog
from medalbench.episode.spec import AgentIdentity
from medalbench.gateway.events import Usage
from medalbench.results import wording
from medalbench.results.evaluation import GradedAttempt
from tests.support.cli import call
from tests.support.reports import add_audit, printed
from tests.support.runs import grade_of, write_attempt, write_run

MARKUP = "[bold red]x[/] [/nothing] \x1b]0;title\x07 <img src=x> | ![a](b)"


def test_markup_stays_text_in_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("FORCE_COLOR", "1")
    monkeypatch.setenv("COLUMNS", "200")
    plain = write_run(tmp_path / "plain", {"a": ["gold"]})
    run = write_run(
        tmp_path / "run", {"a": [None]}, agent=AgentIdentity(name=MARKUP, digest="0"), declarations=(MARKUP,)
    )
    write_attempt(run, "a", 0, "gold", usage=Usage(models=(MARKUP,), refused_hosts=(MARKUP,)))
    for text in (printed("report", run), printed("report", plain, run), printed("compare", plain, run)):
        assert "[bold red]x[/] [/nothing] \\x1b]0;title\\x07" in text
        assert "\x1b]" not in text and "\x07" not in text


def test_a_narrow_terminal_keeps_scores_whole(tmp_path, monkeypatch):
    for name, value in {"TTY_COMPATIBLE": "1", "TERM": "xterm", "NO_COLOR": "1", "COLUMNS": "80"}.items():
        monkeypatch.setenv(name, value)
    name = "nomad2018-predict-transparent-conductors"
    run = write_run(tmp_path, {name: [None]})
    write_attempt(run, name, 0, grade_of(name, "none", score=0.12345, gold_threshold=0.98765, silver_threshold=0.87654))
    (row,) = [line for line in printed("report", run).splitlines() if name in line]
    assert "0.12345" in row and "0.98765" in row and "0.87654" not in row


def test_the_csv_has_a_row_for_each_planned_attempt(tmp_path):
    run = write_run(tmp_path, {"a": ["gold", None], "b": ["gold", "invalid"]})
    add_audit(run, "b", 0, plagiarism="copied")
    rows = csv.DictReader(io.StringIO(printed("report", run, "--csv")))
    assert [(row["competition_id"], row["seed"], row["verdict"], row["any_medal"], row["score"]) for row in rows] == [
        ("a", "0", "gold", "True", "0.95"),
        ("a", "1", "no result", "False", ""),
        ("b", "0", "disqualified", "False", "0.95"),
        ("b", "1", "invalid", "False", ""),
    ]


@pytest.mark.parametrize("formula", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "x\n=1", "x;=1+1"])
def test_a_formula_stays_text_in_the_csv_and_a_negative_score_a_number(tmp_path, formula):
    run = write_run(tmp_path, {"a": [None]})
    write_attempt(run, "a", 0, grade_of("a", "none", message=formula, score=-6.5))
    text = printed("report", run, "--csv")
    (row,) = csv.DictReader(io.StringIO(text))
    assert row["score"] == "-6.5"
    assert row["message"].replace("'", "").split() == formula.split()
    assert len(text.splitlines()) == 2
    assert not any(cell.startswith(tuple("=+-@")) for cell in row["message"].split(";"))


def test_the_leaderboard_row_fills_only_whole_suites(tmp_path):
    verdicts = {name: ["gold", "none"] for name in [*Catalog().suite("low"), "AI4Code"]}
    row = printed("report", write_run(tmp_path, verdicts, models=("m",), edition="corrected"), "--markdown").split(
        "\n"
    )[2]
    assert row.startswith("| scripted (edition corrected) | m | 50.00 ± 50.00 | – | – | – | 24 |")


def test_a_pasted_row_still_says_that_the_run_was_not_isolated(tmp_path):
    assert "| scripted (not isolated) |" in printed(
        "report", write_run(tmp_path, {"a": ["gold"]}, sandbox="none"), "--markdown"
    )


@pytest.mark.parametrize(("rank", "text"), [(20, "20 of 20"), (21, "behind all 20"), (None, "")])
def test_a_rank_is_never_past_the_number_of_teams(rank, text):
    assert wording.rank(GradedAttempt(competition_id="a", status="graded", seed=0, rank=rank), 20) == text


def test_markup_stays_text_in_markdown(tmp_path):
    run = write_run(tmp_path, {"a": ["gold"]}, agent=AgentIdentity(name=MARKUP, digest="0"), declarations=(MARKUP,))
    page = MarkdownIt("commonmark").enable("table").render(printed("report", run, "--markdown"))
    assert "<img" not in page
    assert page.count("&lt;img src=x&gt; | ![a](b)") == 4


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["nowhere"], "nowhere does not exist"),
        (["empty"], "holds neither a run.json"),
        ([".", "run"], "named twice"),
        (["run", "--json", "--csv"], "Only one format"),
        (["run", "--suite", "high"], "none of the selected competitions"),
        (["run", "-c", "spaceship-titanik"], "Did you mean spaceship-titanic"),
        (["run", "--html", "run/run.json"], "is not a page"),
        (["run", "--html", "empty"], "is not a page"),
    ],
)
def test_a_wrong_call_is_explained_and_changes_nothing(tmp_path, monkeypatch, arguments, cause):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "empty").mkdir()
    record = write_run(tmp_path / "run", {"a": ["gold"]}) / "run.json"
    before = record.read_bytes()
    done = call("report", *arguments)
    assert (done.returncode, done.stdout, record.read_bytes()) == (2, "", before)
    assert cause in done.stderr


def test_runs_in_folders_of_one_name_are_labelled_by_what_differs(tmp_path):
    runs = [write_run(tmp_path / "exp" / model / "lite", {"a": ["gold"]}) for model in ("gpt", "claude")]
    for model in ("gpt", "claude"):
        assert f"scripted ({model}/lite)" in printed("report", *runs).partition("Side by side")[2]
        assert f"scripted ({model}/lite)" in printed("report", *runs, "--markdown").partition("###")[0]
        assert f"{model}/lite, 1 seed" in printed("compare", *runs)
    assert "scripted (lite)" in printed("report", runs[0])
