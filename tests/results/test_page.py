import pytest

from medalbench.results.evaluation import GradedAttempt
from medalbench.results.page.excerpts import _files, _model_calls
from medalbench.results.page.grid import position
from tests.support.reports import events_of, printed
from tests.support.runs import write_attempt, write_run


def page_of(run):
    printed("report", run, "--html", run.parent / "page.html")
    return (run.parent / "page.html").read_text()


def test_a_link_in_a_run_draws_no_other_file_into_the_page(tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "key").write_text("the reader's secret")
    run = write_run(tmp_path / "run", {"a": [None]})
    folder = write_attempt(run, "a", 0, "gold", files={"logs/agent.log": "an honest line"})
    folder.output.symlink_to(tmp_path / "home" / "key")
    folder.code.symlink_to(tmp_path / "home")
    page = page_of(run)
    assert "an honest line" in page and "secret" not in page


def test_damaged_events_and_binary_files_are_named_on_the_page(tmp_path):
    run = write_run(tmp_path / "run", {"a": [None]})
    write_attempt(
        run, "a", 0, "gold", files={"events.jsonl": "{\n", "code/model.bin": b"\x00\xff", "output.log": b"\xff"}
    )
    page = page_of(run)
    assert "could not be read" in page and "[not text, 2 B]" in page


def test_a_long_file_keeps_its_ends_and_leaves_a_short_one_whole(tmp_path):
    (tmp_path / "long").write_text("start" + "." * 100_000 + "end")
    (tmp_path / "short").write_text("s" * 300)
    long, short = _files([tmp_path / "long", tmp_path / "short"], tmp_path, characters=1000)
    assert long.text.startswith("start") and long.text.endswith("end") and "left out" in long.text
    assert len(long.text) < 800 and short.text == "s" * 300


def test_of_many_model_calls_the_first_and_last_are_kept(tmp_path):
    (tmp_path / "events.jsonl").write_bytes(events_of(500, "x" * 5000))
    passages = _model_calls(tmp_path / "events.jsonl", characters=2400)
    assert [passage.heading.split()[0] for passage in passages] == ["1.", "2.", "496", "499.", "500."]
    assert sum(len(passage.text) for passage in passages) < 2600


@pytest.mark.parametrize("thresholds", [[0.5, 0.7, 0.8, 0.9], [9, 3, 2, 1], [1, 1, 1, 1]])
@pytest.mark.parametrize(("flags", "zone"), [([], 0), (["above_median"], 1), (["any_medal", "gold_medal"], 4)])
def test_a_score_lies_in_the_zone_of_its_verdict(thresholds, flags, zone):
    attempt = GradedAttempt(competition_id="a", seed=0, status="graded", score=1, **dict.fromkeys(flags, True))
    assert 20 * zone < position(attempt, thresholds) < 20 * (zone + 1)
