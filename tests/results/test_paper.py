import json
import re

import msgspec
import pytest

from medalbench.catalog import Catalog
from medalbench.catalog.lookup import GENERATED_STARTER
from medalbench.episode.spec import AgentIdentity
from medalbench.results.paper import escaped
from medalbench.store.reader import read_run_record
from medalbench.store.writer import write_run_record
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.reports import printed, report_json
from tests.support.runs import write_run

LOW = Catalog().suite("low")


def test_the_files_for_a_paper_hold_the_figures_and_what_qualifies_them(tmp_path):
    agent = AgentIdentity(name=r"50%_\input{x} $a^$", digest="0")
    whole = write_run(tmp_path / "$whole^$", {name: ["gold", "none"] for name in LOW}, agent=agent, models=("m",))
    part = write_run(tmp_path / "part", {name: ["gold"] for name in LOW[1:]}, scored_submissions=2)
    out = tmp_path / "paper"
    printed("report", whole, part, "--paper", out)
    rows = [line.rstrip(" \\").split(" & ") for line in (out / "results.tex").read_text().splitlines() if " & " in line]
    assert {len(row) for row in rows} == {len(rows[0])}
    assert [row[1] for row in rows] == ["On", "Low (22)", "21 competitions"]
    assert (rows[0][-1], rows[1][-1]) == (r"\shortstack[r]{Any\\medal}", r"50.0$\pm$50.0")
    assert rows[1][0].startswith(r"50\%\_\textbackslash{}input\{x\}") and "2 scored submissions" in rows[2][0]
    assert (out / "suites.tex").read_text().count(r"& -- \\") == 1
    first, second, _ = (" ".join(text.split()) for text in (out / "method.tex").read_text().split("\n\n"))
    assert "with m on the 22 competitions of MLE-bench in the suite Low, with 2 seeds" in first
    assert "Low" not in second and "could see 2 test scores" in second
    assert (out / "pass-at-k.pdf").read_bytes().startswith(b"%PDF")
    assert b"/Type3" not in (out / "medals.pdf").read_bytes()

    printed("report", part, "--paper", out)
    assert not (out / "pass-at-k.pdf").exists() and not (out / "suites.tex").exists()


@pytest.mark.parametrize("name", ["method.tex", "medals.pdf"])
def test_an_authors_own_file_is_never_replaced(tmp_path, name):
    (tmp_path / name).write_text("mine")
    assert call("report", write_run(tmp_path / "run", {"a": ["gold"]}), "--paper", tmp_path).returncode == 2
    assert (tmp_path / name).read_text() == "mine"


def test_no_special_character_of_latex_is_left_bare():
    text = escaped("\\&%$#_{}~^\n\n\x1b")
    assert re.sub(r"\\text[a-z]+\{\}|\\[&%$#_{}]", "", text) == " x1b"


def test_the_leaderboard_row_has_the_references_eleven_columns(tmp_path):
    for scores, leakage in [(0, "-"), (1, "✓")]:
        run = write_run(tmp_path / str(scores), {"a": ["gold"]}, scored_submissions=scores)
        header, _, row = (
            line.strip("| ").split(" | ") for line in printed("report", run, "--markdown").split("\n")[:3]
        )
        assert len(header) == 11
        assert dict(zip(header, row, strict=True))["Known Leakage"] == leakage


def test_three_starter_competitions_are_the_suite_only_in_a_run_of_the_first_release(tmp_path):
    run = write_run(tmp_path, {name: ["gold"] for name in Catalog().suite("starter") if name not in GENERATED_STARTER})
    assert "starter" in report_json(run)["suites"]
    write_run_record(run, msgspec.structs.replace(read_run_record(run), versions={"medalbench": "0.2.0"}))
    assert {key: one["label"] for key, one in report_json(run)["suites"].items()} == {"all": "3 competitions"}


def test_an_export_has_the_references_run_groups(tmp_path):
    printed("export", write_run(tmp_path / "my, run", {"a": ["gold", "none"]}, first_seed=9), tmp_path / "out")
    runs = tmp_path / "out/runs"
    header, *lines = (runs / "run_group_experiments.csv").read_text().splitlines()
    assert [header, *lines] == ["experiment_id,run_group", "my-run,my-run_seed-09", "my-run,my-run_seed-10"]
    reports = [json.loads(path.read_text()) for line in lines for path in (runs / line.split(",")[1]).iterdir()]
    assert [report["total_medals"] for report in reports] == [1, 0]
    assert report_json(tmp_path / "out")["seeds"] == 2


def test_scored_submissions_survive_grading_an_export_again(tmp_path):
    run = write_run(tmp_path / "run", {"starter-diabetes": ["missing"]}, scored_submissions=3)
    printed("export", run, tmp_path / "out")
    files = ["--submission", tmp_path / "out/submission.jsonl", "--output-dir", tmp_path / "again"]
    printed("grade", *files, "--data-dir", starter_data("starter-diabetes"))
    assert report_json(tmp_path / "again")["setup"]["scored_submissions"] == 3
