"""The server of `medalbench view`."""

import os
import shutil
import socket

import httpx
import pytest

from tests.support.cli import call
from tests.support.reports import add_audit
from tests.support.running import in_background
from tests.support.runs import write_attempt, write_run
from tests.support.sandbox_processes import wait_until
from tests.support.viewer import Dialogue, viewing

ATTEMPT = ("run", "a", 0)


@pytest.fixture
def run(tmp_path):
    return write_run(tmp_path / "run", {"a": [None, None]})


def test_the_first_line_is_the_address_and_nothing_is_written(run):
    write_attempt(run, "a", 0, "gold", files={"output.log": "hello"})
    before = {path: path.stat().st_mtime_ns for path in run.rglob("*")}
    with in_background("view", run, "--port", 0) as viewer:
        wait_until(lambda: "\n" in viewer.said())
        address = viewer.said().splitlines()[0]
        assert address.startswith("http://127.0.0.1:") and "?token=" in address
        page = httpx.get(address, trust_env=False)
        assert "default-src 'none'" in page.headers["Content-Security-Policy"] and "set-cookie" not in page.headers
        grid = httpx.get(address.replace("/?", "/data?at=run&at=run&"), trust_env=False).json()
    assert [cell["mark"] for cell in grid["cells"]] == ["gold", "waiting"]
    assert before == {path: path.stat().st_mtime_ns for path in run.rglob("*")}


def test_it_answers_only_a_get_with_its_token_under_a_local_name(run):
    with viewing(run) as viewer:
        get, root = viewer.client.get, f"http://127.0.0.1:{viewer.port}"
        assert viewer.server_address[0] == "127.0.0.1"
        for address in ("/", "/data?at=runs", "/?token=é", f"/?token={viewer.token[:-1]}"):
            assert get(root + address).status_code == 403
        assert get(viewer.address, headers={"Host": "localhost.example.test"}).status_code == 403
        assert get(viewer.address, headers={"Host": "localhost:9000"}).status_code == 200
        assert viewer.client.post(viewer.address).status_code == 501


def test_an_address_that_names_nothing_gets_a_sentence(run):
    write_attempt(run, "a", 0, "gold", files={"output.log": "hello", "submission/submission.csv": "id"})
    with viewing(run) as viewer:
        wrong = [("run", ".."), ("attempt", "run", "..", 0), ("attempt", "run", "a", 2), ("steps", "run", "a", 1), ()]
        wrong += [
            ("file", *ATTEMPT, name) for name in ("../../../../run.json", str(run / "run.json"), "code/../end.json")
        ]
        assert {viewer.get(*address).status_code for address in wrong} == {404}
        assert viewer.get("file", *ATTEMPT, "output.log", start=-1).status_code == 400
        assert viewer.get("attempt", *ATTEMPT, **{"try": 2}).text == "a/seed-0 has no such try."


@pytest.mark.parametrize(
    "linked",
    ["attempts", "attempts/a", "attempts/a/seed-0", "attempts/a/seed-0/try-1", "attempts/a/seed-0/result.json"],
)
def test_no_link_is_followed(run, tmp_path, linked):
    write_attempt(run, "a", 0, "gold", detail="from outside", files={"output.log": "from outside"})
    shutil.move(run / linked, tmp_path / "outside")
    (run / linked).symlink_to(tmp_path / "outside")
    with viewing(run) as viewer:
        answers = [
            viewer.get(*at).text for at in [("run", "run"), ("attempt", *ATTEMPT), ("file", *ATTEMPT, "output.log")]
        ]
    assert "behind a link" in answers[0] and "from outside" not in str(answers)


def test_a_pipe_is_not_opened(run):
    folder = write_attempt(run, "a", 0, "missing", outcome="failed")
    for path in (folder.output, folder.events, folder.resources):
        os.mkfifo(path)
    with viewing(run) as viewer:
        assert viewer.get("attempt", *ATTEMPT).json()["logs"] == viewer.get("steps", *ATTEMPT).json()["steps"] == []


def test_a_folder_shows_new_runs_and_outlives_a_damaged_one(run, tmp_path):
    folder = tmp_path / "sweep"
    write_run(folder / "gpt/lite", {"a": ["gold"]})
    (folder / "linked").symlink_to(run)
    with viewing(folder) as viewer:
        write_run(folder / "claude/lite", {"a": ["none"]})
        (write_run(folder / "broken", {"a": [None]}) / "run.json").write_text("{")
        assert viewer.get("runs").json() == ["broken", "claude/lite", "gpt/lite"]
        assert "damaged" in viewer.get("run", "broken").text
        assert viewer.get("compare", "claude/lite", "gpt/lite").json()["moved"] == {"a": 100}


def test_a_long_log_is_read_in_pieces_and_searched_whole(run):
    log = "".join(f"line {number}\n" for number in range(30_000))
    write_attempt(run, "a", 0, "gold", files={"output.log": log + "half a li"})
    with viewing(run) as viewer:
        piece = viewer.get("file", *ATTEMPT, "output.log").json()
        text = piece["lines"]
        assert piece["unfinished"] == "half a li" and len(text) < len(log) / 2
        while piece.get("start"):
            piece = viewer.get("file", *ATTEMPT, "output.log", end=piece["start"]).json()
            text = piece["lines"] + text
        assert text == log
        assert viewer.get("file", *ATTEMPT, "output.log", find="LINE 1234").json()["lines"].count("\n") == 11


def test_a_long_conversation_comes_in_pages_and_then_as_it_grows(run):
    with Dialogue(write_attempt(run, "a", 0, "gold")) as dialogue, viewing(run) as viewer:
        for step in range(3):
            dialogue.step(f"{step} " * 100_000)
        first = viewer.get("steps", *ATTEMPT).json()
        rest = viewer.get("steps", *ATTEMPT, after=len(first["steps"])).json()
        assert first["more"] and [step["number"] for step in first["steps"] + rest["steps"]] == [1, 2, 3]
        dialogue.step("The last.")
        assert [step["reply"]["text"] for step in viewer.get("steps", *ATTEMPT, after=3).json()["steps"]] == [
            "The last."
        ]


def test_an_earlier_try_opens(run):
    write_attempt(run, "a", 0, "missing", outcome="harness_error", detail="No GPU.", files={"output.log": "first"})
    write_attempt(run, "a", 0, "gold")
    with viewing(run) as viewer:
        page = viewer.get("attempt", *ATTEMPT, **{"try": 1}).json()
    assert (page["cell"]["mark"], page["tries"], page["last_lines"]) == ("error", 2, ["first"])


def test_a_wrong_folder_or_a_taken_port_is_explained(run, tmp_path):
    assert "does not exist" in call("view", tmp_path / "nowhere").stderr
    (tmp_path / "empty").mkdir()
    assert "holds no run" in call("view", tmp_path / "empty").stderr
    with socket.create_server(("127.0.0.1", 0)) as taken:
        assert "another --port" in call("view", run, "--port", taken.getsockname()[1]).stderr


def test_a_damaged_review_hides_only_its_own_verdict(tmp_path):
    run = write_run(tmp_path / "run", {"a": ["gold", "gold"]})
    add_audit(run, "a", 0, plagiarism="the same lines")
    (run / "attempts/a/seed-0/reviews/1.json").write_text("{")
    with viewing(run) as viewer:
        assert [cell["mark"] for cell in viewer.get("run", "run").json()["cells"]] == ["damaged", "gold"]


def test_a_finished_attempt_is_read_again_after_an_audit_or_a_redo(tmp_path):
    run = write_run(tmp_path / "run", {"a": ["gold"] * 3})
    add_audit(run, "a", 1)
    for path in run.rglob("*"):
        os.utime(path, (1, 1))
    with viewing(run) as viewer:
        assert {cell["mark"] for cell in viewer.get("run", "run").json()["cells"]} == {"gold"}
        for seed in (0, 1):
            add_audit(run, "a", seed, plagiarism="the same lines")
        write_attempt(run, "a", 2, "silver")
        marks = [cell["mark"] for cell in viewer.get("run", "run").json()["cells"]]
    assert marks == ["disqualified", "disqualified", "silver"]
