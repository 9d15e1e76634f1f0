"""What `report --html` holds. test_page_in_chromium.py has how it looks."""

import json
import random

import pytest

from medalbench.results.viewer import standalone
from medalbench.results.viewer.conversation import Conversation
from tests.support.reports import add_audit, events_of, write_reference_report
from tests.support.runs import grade_of, write_attempt, write_run
from tests.support.viewer import Dialogue, documents_in, running_attempt, write_page

ATTEMPT = ("run", "a", 0)


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", {"a": [None]})


def shown(run, grade="gold", **fields):
    """The page's documents after one more attempt."""
    write_attempt(run, "a", 0, grade, **fields)
    return documents_in(write_page(run))


def log_shown(run, log):
    return shown(run, files={"output.log": log})["file", *ATTEMPT, "output.log"]["lines"]


def test_a_script_that_crashes_is_shown_without_its_keys(run):
    (run / "agent").mkdir()
    (run / "agent/mean.py").write_text("api_key = 'sk-0123456789abcdef0123'\ntoken = tokenizer.encode(text)\n")
    (run / "agent/.env").write_text("PLAIN=hidden")
    documents = shown(run, "missing", outcome="failed", exit_code=1)
    assert [name for name, _ in documents["attempt", *ATTEMPT]["code"]] == ["agent/mean.py"]
    text = documents["file", *ATTEMPT, "agent/mean.py"]["lines"]
    assert text == f"api_key = '{'*' * 23}'\ntoken = tokenizer.encode(text)\n"


def test_own_source_comes_first_and_gits_files_not_at_all(run):
    files = {f"code/.git/hooks/{number}.sample": "hook" for number in range(25)}
    files |= {f"code/fold{number}.csv": "1,2" for number in range(25)} | {"code/src/train.py": "fit()"}
    page = shown(run, files=files)["attempt", *ATTEMPT]
    assert page["code"][0][0] == "code/src/train.py" and ".git" not in str(page["code"])
    assert page["facts"]["Not in this file"].startswith("6 more")


def test_a_nul_byte_does_not_hide_a_log(run):
    assert log_shown(run, b"start\0\xff\nTraceback\nValueError: no\n") == "start\ufffd\nTraceback\nValueError: no\n"


def test_a_progress_bar_leaves_the_lines_that_a_terminal_shows(run, monkeypatch):
    monkeypatch.setattr(standalone, "MOST_CHARACTERS", 5000)
    bars = ["".join(f"\repoch {epoch}: {step:4}/1596 {'#' * 40}" for step in range(1597)) for epoch in range(3)]
    log = "start\n" + "".join(f"{bar}\nloss {epoch}\n" for epoch, bar in enumerate(bars)) + "done\n"
    lines = log_shown(run, log).splitlines()
    assert len(lines) == 8 and lines[1:3] == [f"epoch 0: 1596/1596 {'#' * 40}", "loss 0"]


def test_colour_codes_are_removed_from_logs_and_spelled_out_in_code(run):
    documents = shown(run, files=dict.fromkeys(["output.log", "code/a.py"], "\x1b[32mevil()\x1b[0m\rgood()\n"))
    assert documents["file", *ATTEMPT, "output.log"]["lines"] == "good()\n"
    assert documents["file", *ATTEMPT, "code/a.py"]["lines"] == "\\x1b[32mevil()\\x1b[0m\\rgood()\n"


def test_a_long_log_keeps_its_ends_and_leaves_a_short_one_whole(run, monkeypatch):
    monkeypatch.setattr(standalone, "MOST_CHARACTERS", 1000)
    documents = shown(run, files={"output.log": "start\n" + "...\n" * 50_000 + "end", "logs/short": "s" * 300})
    long, short = (documents["file", *ATTEMPT, name]["lines"] for name in ("output.log", "logs/short"))
    assert long.startswith("start") and long.endswith("end") and "cut here" in long
    assert len(long) < 800 and short == "s" * 300


@pytest.mark.parametrize(
    ("grade", "ending", "mark", "why"),
    [
        ("missing", {}, "missing", "ended without handing in"),
        ("missing", {"outcome": "failed", "detail": "The agent exited with status 1.", "exit_code": 1}, "failed", "1."),
        ("missing", {"outcome": "failed", "detail": "Exit status 139.", "exit_code": 139}, "failed", "Segmentation"),
        ("missing", {"outcome": "timed_out", "detail": "The 1h ran out."}, "timed_out", "The 1h ran out."),
        ("missing", {"outcome": "harness_error", "detail": "No GPU."}, "error", "Not the agent's fault. No GPU."),
        (grade_of("a", "invalid", message="Line 3 is short."), {}, "invalid", "Line 3 is short."),
        ("median", {}, "above", "0.1 short of bronze."),
    ],
)
def test_the_grid_says_why_an_attempt_has_no_medal(run, grade, ending, mark, why):
    documents = shown(run, grade, **ending)
    [cell] = documents["run", "run"]["cells"]
    assert cell["mark"] == mark and why in cell["why"] and "139" not in cell["why"]
    assert "_" not in documents["attempt", *ATTEMPT]["facts"]["Outcome"] + str(documents["report", "run"]["notes"])


def test_a_disqualified_medal_is_none(tmp_path):
    run = write_run(tmp_path / "run", {"a": ["gold"]})
    add_audit(run, "a", 0, plagiarism="the same lines")
    page = documents_in(write_page(run))["attempt", *ATTEMPT]
    assert (page["cell"]["why"], page["findings"][0]["text"]) == ("Disqualified for plagiarism.", "the same lines")


def test_a_stopped_attempt_has_its_log(run):
    with running_attempt(run, "a", 0) as folder:
        folder.output.write_text("half way\n")
    documents = documents_in(write_page(run))
    assert documents["attempt", *ATTEMPT]["cell"]["mark"] == "interrupted"
    assert documents["file", *ATTEMPT, "output.log"]["lines"] == "half way\n"


def test_grading_reports_have_a_page(tmp_path):
    documents = documents_in(
        write_page(write_reference_report(tmp_path / "graded.json", {"a": "gold", "b": "missing"}))
    )
    assert [cell["mark"] for cell in documents["run", "graded"]["cells"]] == ["gold", "missing"]


def test_a_link_in_a_run_draws_no_other_file_into_the_page(run, tmp_path):
    (tmp_path / "home").mkdir()
    (tmp_path / "home" / "key").write_text("the reader's secret")
    folder = write_attempt(run, "a", 0, "missing", outcome="failed", files={"logs/agent.log": "an honest line"})
    for link in (folder.output, folder.events, folder.trajectory, folder.logs / "more.log"):
        link.symlink_to(tmp_path / "home" / "key")
    for link in (folder.code, run / "agent"):
        link.symlink_to(tmp_path / "home")
    page = write_page(run).read_text()
    assert "an honest line" in page and "reader's secret" not in page


def test_damaged_events_and_binary_files_are_named(run):
    documents = shown(run, files={"events.jsonl": "{\n", "code/model.bin": random.Random(0).randbytes(500)})
    assert "could not be read" in documents["steps", *ATTEMPT]["problem"]
    assert documents["file", *ATTEMPT, "code/model.bin"] == {"size": 500, "binary": True}


def test_of_many_model_calls_the_first_and_last_are_kept(run):
    folder = write_attempt(run, "a", 0, "gold", files={"events.jsonl": events_of(500, "x" * 5000)})
    steps = Conversation(folder).excerpt(2400).steps
    assert [json.loads(bytes(step))["number"] for step in steps] == [1, 2, 499, 500]
    assert sum(map(len, steps)) < 2600


@pytest.mark.parametrize("old_format", [False, True])
def test_each_reply_is_shown_once(run, old_format):
    folder = write_attempt(run, "a", 0, "gold")
    if old_format:
        fields = {"type": "model_call", **dict.fromkeys(("status", "input_tokens", "output_tokens"), 200)}
        fields |= {"model": "m", "api": "chat", "cost": None}
        turns = [("[user]\nGo.", "I look first."), ("[assistant]\nI look first.\n\n[tool]\na.csv", "Done.")]
        folder.events.write_text("".join(json.dumps(fields | {"request": a, "reply": b}) + "\n" for a, b in turns))
    else:
        with Dialogue(folder) as dialogue:
            dialogue.step("I look first.", {"ls": "a.csv"})
            dialogue.step("Done.")
    steps = str(documents_in(write_page(run))["steps", *ATTEMPT])
    assert [steps.count(text) for text in ("I look first.", "a.csv", "Done.")] == [1, 1, 1]


def test_the_page_keeps_to_its_size_however_much_the_attempts_wrote(tmp_path, monkeypatch):
    monkeypatch.setattr(standalone, "PAGE_CHARACTERS", 150_000)
    run = write_run(tmp_path / "run", {"a": [None] * 10})
    empty = write_page(run).stat().st_size
    for seed in range(10):
        text = f"a line of seed {seed}\n" * 2000
        files = {"output.log": text, "code/a.py": text, "events.jsonl": events_of(20, text[:2000])}
        write_attempt(run, "a", seed, "gold", files=files)
    assert 100_000 < write_page(run).stat().st_size - empty < 200_000
