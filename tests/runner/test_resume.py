"""Stopping a run in every way, and going on."""

import json
import os
import shutil
import signal

import psutil
import pytest

from medalbench.core.files import write_record
from medalbench.runner.scheduler import MOST_RESTARTS
from medalbench.store.reader import load_run
from tests.support.cli import call
from tests.support.model_server import Fail, ModelServer
from tests.support.running import (
    ASK_MODEL,
    HAND_IN,
    ID,
    Gate,
    arguments,
    in_background,
    marked_environment,
    predict,
    run,
    states,
)
from tests.support.sandbox_processes import wait_until


def fingerprint(path):
    return path.read_bytes(), path.stat().st_mtime_ns


@pytest.mark.slow
def test_scenario_resume(tmp_path):
    out, script = tmp_path / "run", f"{ASK_MODEL} && {HAND_IN}"
    with (
        ModelServer(["fine", Fail(503)]) as old,
        in_background(*arguments(out, script, "--seeds", 5, "--model", "m", "--model-url", old.url)) as runner,
    ):
        wait_until(lambda: "No new attempt starts" in runner.said())
        runner.kill()
    assert states(out) == ["finished", "harness_error", "waiting", "waiting", "waiting"]
    good = load_run(out).attempts[0].directory.result
    before = fingerprint(good)

    with ModelServer() as new:
        done = call("resume", out, "--model-url", new.url)

    assert done.returncode == 0, done.stderr
    attempts = load_run(out).attempts
    assert len(new.requests) == 4
    assert [(attempt.tries, attempt.grade.status) for attempt in attempts] == [(n, "graded") for n in (1, 2, 1, 1, 1)]
    assert fingerprint(good) == before
    assert [(restart.kind, "503" in restart.reason) for restart in attempts[1].restarts] == [("harness_error", True)]


@pytest.mark.parametrize(
    "how",
    [
        "with its worker",
        *(
            pytest.param(how, marks=pytest.mark.slow)
            for how in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP, signal.SIGKILL)
        ),
    ],
)
def test_a_stopped_run_leaves_no_process_keeps_the_work_and_goes_on(tmp_path, how):
    gate, out, scratch = Gate(tmp_path), tmp_path / "run", tmp_path / "scratch"
    gate.open(0)
    script = f"{HAND_IN}; echo model > code/train.py; echo loss > logs/train.log; {gate.wait}"
    words = arguments(out, script, *gate.flags, "--seeds", 2, "--scratch", scratch)
    with in_background(*words) as runner:
        gate.await_agents(out, 1)
        assert "Another medalbench is at work" in call("resume", out).stderr
        seen = json.loads(call("status", out, "--json").stdout)
        assert (seen["active"], seen["states"]) == (True, {"finished": 1, "running": 1})
        family = psutil.Process(runner.pid).children(recursive=True)
        if how == "with its worker":
            runner.send_signal(signal.SIGSTOP)
            family[0].kill()
            how = signal.SIGKILL
        runner.send_signal(how)
        runner.wait()
        assert how == signal.SIGKILL or (runner.returncode, "medalbench resume" in runner.said()) == (130, True)
    wait_until(lambda: not any(map(is_running, family)))
    assert states(out) == ["finished", "interrupted"]
    assert "Go on with: medalbench resume" in call("status", out).stdout

    gate.open()
    assert call("resume", out).returncode == 0
    assert [[restart.kind for restart in attempt.restarts] for attempt in load_run(out).attempts] == [
        [],
        ["interrupted"],
    ]
    first = load_run(out).attempts[1].directory.try_dir(1)
    assert [(first.code / "train.py").read_text(), (first.logs / "train.log").read_text()] == ["model\n", "loss\n"]
    assert first.submission.is_file()
    assert list(scratch.iterdir()) == []


def test_work_that_is_collected_after_a_kill_is_masked_with_the_secrets_of_its_time(tmp_path, monkeypatch):
    gate, out = Gate(tmp_path), tmp_path / "run"
    monkeypatch.setenv("TOKEN", "the-old-secret")
    with in_background(
        *arguments(out, f"echo $TOKEN > logs/note; {gate.wait}", *gate.flags, "--secret", "TOKEN")
    ) as runner:
        gate.await_agents(out, 0)
        (worker,) = psutil.Process(runner.pid).children()
        runner.send_signal(signal.SIGSTOP)
        worker.kill()
    monkeypatch.setenv("TOKEN", "the-new-secret")
    gate.open()

    assert call("resume", out).returncode == 0
    assert [path.read_text() for path in out.rglob("note")] == ["*" * 14 + "\n"] * 2


def is_running(process):
    try:
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.slow
def test_restarts_after_a_lost_worker_are_bounded(tmp_path):
    gate, out = Gate(tmp_path), tmp_path / "run"
    environment, alive = marked_environment()
    with in_background(*arguments(out, gate.wait, *gate.flags, "--scratch", tmp_path / "s"), env=environment) as runner:
        for number in range(1, MOST_RESTARTS + 2):
            wait_until(lambda number=number: states(out) and load_run(out).attempts[0].tries == number)
            gate.await_agents(out, 0)
            (worker,) = psutil.Process(runner.pid).children()
            worker.kill()
        assert runner.wait() == 1
        assert "harness_error" in runner.said()

    (attempt,) = load_run(out).attempts
    assert (attempt.result.outcome, attempt.grade.status) == ("harness_error", "missing")
    assert [restart.kind for restart in attempt.restarts] == ["lost"] * MOST_RESTARTS
    assert not attempt.directory.result.exists()
    assert alive() == list((tmp_path / "s").iterdir()) == []


@pytest.fixture(scope="module")
def finished(tmp_path_factory):
    out = tmp_path_factory.mktemp("finished")
    run(out, predict("$RANDOM"))
    return out


@pytest.fixture
def attempt(finished, tmp_path):
    """In a copy of a finished run, which also shows that a run can be moved."""
    return load_run(shutil.copytree(finished, tmp_path / "run")).attempts[0]


def test_redo_is_recorded_and_the_first_try_is_kept(attempt):
    out, first = attempt.directory.run, attempt.files.end.read_bytes()

    assert call("resume", out, "--redo", f"{ID}/seed-0", "--reason", "the GPU overheated").returncode == 0

    (redone,) = load_run(out).attempts
    assert [(each.try_number, each.kind, each.reason) for each in redone.restarts] == [
        (1, "redo", "the GPU overheated")
    ]
    assert json.loads(redone.directory.result.read_text())["try_number"] == 2
    assert attempt.files.end.read_bytes() == first


@pytest.mark.parametrize("size", [0, 100, None])
def test_a_cut_off_or_absent_result_is_restored(attempt, size):
    out, path = attempt.directory.run, attempt.directory.result
    whole = path.read_bytes()
    path.unlink() if size is None else os.truncate(path, size)

    assert ("cut off or damaged" in call("status", out).stdout) == (size is not None)
    assert "restored from its copy" in call("resume", out).stderr
    assert path.read_bytes() == whole
    assert load_run(out).attempts[0].tries == 1


def test_an_attempt_whose_results_are_both_destroyed_is_not_run_again_in_silence(attempt):
    out = attempt.directory.run
    os.truncate(attempt.directory.result, 9)
    os.truncate(attempt.files.end, 9)

    done = call("resume", out)

    assert (done.returncode, states(out)) == (1, ["damaged"])
    assert f"--redo {ID}/seed-0" in done.stderr


def test_a_cut_off_run_record_names_its_spare(attempt):
    out = attempt.directory.run
    os.truncate(out / "run.json", 50)

    done = call("resume", out)

    assert done.returncode == 1
    shutil.copy(*done.stderr.split("cp ")[1].split())
    assert states(out) == ["finished"]


@pytest.mark.parametrize("collected", [True, False])
def test_a_crash_after_the_agent_ended_repeats_only_the_grading(attempt, tmp_path, collected):
    out, files, home = attempt.directory.run, attempt.files, tmp_path / "workspace" / "home"
    if not collected:
        home.mkdir(parents=True)
        files.submission.parent.rename(home / "submission")
    # As release 0.1.0 left it.
    pending = {"format_version": 1, "result": attempt.result, "workspace": str(home.parent), "collected": collected}
    write_record(files.pending, pending)
    files.end.unlink()
    attempt.directory.result.unlink()

    assert call("resume", out).returncode == 0

    (after,) = load_run(out).attempts
    assert (after.tries, after.grade.score) == (1, attempt.grade.score)
    assert not files.pending.exists()
    assert not home.exists()
