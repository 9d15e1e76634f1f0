"""What the agent did is final, and what the machine or the provider did is tried again: in real runs."""

import subprocess
import threading

import pytest

from medalbench.store.reader import load_run
from medalbench.store.status import status_of
from tests.support.cli import COMMAND, call
from tests.support.model_server import Fail, ModelServer, Say
from tests.support.needs import need_program
from tests.support.running import ASK_MODEL, HAND_IN, Gate, arguments, in_background, output_of, run, small_disk, states
from tests.support.sandbox_processes import wait_until

DOLLAR = Say("ok", input_tokens=1_000_000, output_tokens=0)
CALLS_UNTIL_REFUSED = f"while {ASK_MODEL}; do :; done; exit 1"


def model(server):
    return "--model", "m", "--model-url", server.url, "--price", "1/1"


def outcomes(out):
    return [(attempt.result.outcome, attempt.tries) for attempt in load_run(out).attempts]


@pytest.mark.slow
def test_a_run_disk_that_is_full_for_a_while_loses_no_work_log_or_cost(tmp_path):
    gate = Gate(tmp_path)
    script = f"{gate.wait}; for i in $(seq 30); do {ASK_MODEL} > /dev/null; seq 2000; done; {HAND_IN}; exit 0"
    with small_disk(tmp_path) as (disk, enter, outside), ModelServer([DOLLAR]) as server:
        out, words = outside / "run", arguments(disk / "run", script, *gate.flags, *model(server))
        with in_background(*words, prefix=enter) as runner:
            gate.await_agents(out, 0)
            with pytest.raises(OSError, match="No space left"):
                (outside / "filler").write_bytes(bytes(2**25))
            gate.open()
            wait_until(lambda: len(server.requests) >= 20)
            (outside / "filler").unlink()
            assert runner.wait() == 0

        (attempt,) = load_run(out).attempts
        assert (outcomes(out), attempt.grade.status, attempt.result.usage.cost) == ([("finished", 1)], "graded", 30)
        assert output_of(out).split().count("2000") == 30


@pytest.mark.slow
@pytest.mark.parametrize("filler", ["cat /dev/zero > big", "exec 3> big; rm big; cat /dev/zero >&3; sleep 1"])
def test_an_agent_that_fills_a_half_used_disk_alone_has_failed(tmp_path, filler):
    with small_disk(tmp_path) as (disk, enter, outside):
        (outside / "other").write_bytes(bytes(20 * 2**20))
        words = arguments(tmp_path / "run", f"{filler}; exit 1", "--scratch", disk)
        subprocess.run([*enter, *COMMAND, *map(str, words)], check=True)

    assert outcomes(tmp_path / "run") == [("failed", 1)]


@pytest.mark.slow
def test_an_agent_whose_neighbour_filled_the_disk_is_tried_again(tmp_path):
    gate, out = Gate(tmp_path), tmp_path / "run"
    victim = f"until [ -e /gate/calm ]; do echo x > probe-$RANDOM || exit 1; rm probe-*; done; {HAND_IN}"
    script = f"{gate.wait}; if [ $SEED = 0 ]; then cat /dev/zero > big; sleep 600; else {victim}; fi"
    with small_disk(tmp_path) as (disk, enter, _):
        words = arguments(out, script, *gate.flags, "--scratch", disk, "--seeds", 2, "--workers", 2)
        with in_background(*words, prefix=enter) as runner:
            gate.await_agents(out, 0, 1)
            gate.open()
            wait_until(lambda: states(out)[0] == "failed")
            gate.open("calm")
            assert runner.wait() == 0

    filler, neighbour = load_run(out).attempts
    assert (filler.tries, "of disk, over its" in filler.result.detail) == (1, True)
    assert (neighbour.result.outcome, neighbour.grade.status) == ("finished", "graded")


@pytest.mark.slow
@pytest.mark.parametrize(
    "failure",
    [
        lambda request: Fail(400, "max_tokens is not supported") if "max_tokens" in request.body else Fail(503),
        lambda request: (
            "ok" if request.text.endswith("Say hi.") else Fail(429, "tokens per minute", {"Retry-After": "999"})
        ),
    ],
    ids=["outage", "rate-limit"],
)
def test_the_run_pauses_for_a_provider_and_then_tries_again(tmp_path, failure):
    back = threading.Event()
    with ModelServer(lambda request: "ok" if back.is_set() else failure(request)) as server:
        words = arguments(tmp_path, f"{ASK_MODEL} && {HAND_IN}", "--seeds", 2, *model(server))
        with in_background(*words) as runner:
            wait_until(lambda: "No new attempt starts" in runner.said())
            assert states(tmp_path) == ["harness_error", "waiting"]
            back.set()
            assert runner.wait() == 0

    assert outcomes(tmp_path) == [("finished", 2), ("finished", 1)]


@pytest.mark.extended
def test_a_provider_that_never_answers_is_an_outage(tmp_path):
    back = threading.Event()
    with ModelServer([Say("ok", pause=back.wait)]) as server:
        words = arguments(tmp_path, f"{ASK_MODEL} -m 3 && {HAND_IN}", *model(server))
        with in_background(*words) as runner:
            wait_until(lambda: states(tmp_path) == ["harness_error"])
            back.set()
            assert runner.wait() == 0

    assert outcomes(tmp_path) == [("finished", 2)]


def test_spent_credit_stops_the_run_and_it_can_be_resumed(tmp_path):
    with ModelServer([DOLLAR, Fail(400, "Your credit balance is too low to access the API.")]) as server:
        done = call(*arguments(tmp_path, f"{ASK_MODEL} && {HAND_IN}", "--seeds", 3, *model(server)))
        assert (done.returncode, states(tmp_path)) == (1, ["finished", "harness_error", "waiting"])
        assert "credit balance" in done.stderr

        server.script = [DOLLAR]
        assert call("resume", tmp_path).returncode == 0

    assert states(tmp_path) == ["finished"] * 3


@pytest.mark.slow
def test_an_agent_that_spends_its_own_rate_limit_has_failed(tmp_path):
    with ModelServer([*[DOLLAR] * 5, Fail(429, "requests per minute", {"Retry-After": "999"})]) as server:
        (attempt,) = run(tmp_path, CALLS_UNTIL_REFUSED, *model(server), "--max-cost", 6)

    assert (outcomes(tmp_path), attempt.result.usage.cost) == ([("failed", 1)], 5)


@pytest.mark.slow
def test_a_try_that_the_agent_could_have_spoilt_counts_against_its_budget(tmp_path):
    gate, out = Gate(tmp_path), tmp_path / "run"
    first = f"{ASK_MODEL}; {ASK_MODEL}; {gate.wait}; echo x > note"
    script = f"if [ -e /gate/second ]; then {CALLS_UNTIL_REFUSED}; else {first} || exit 1; fi"
    with small_disk(tmp_path) as (disk, enter, outside), ModelServer([DOLLAR]) as server:
        words = arguments(out, script, *gate.flags, *model(server), "--max-cost", 3, "--scratch", disk)
        with in_background(*words, prefix=enter) as runner:
            gate.await_agents(out, 0)
            with pytest.raises(OSError, match="No space left"):
                (outside / "filler").write_bytes(bytes(2**25))
            gate.open("second")
            gate.open()
            assert runner.wait() == 1
        (outside / "filler").unlink()
        subprocess.run([*enter, *COMMAND, "resume", out], check=True)

    assert (outcomes(out), status_of(load_run(out)).cost, len(server.requests)) == ([("over_budget", 2)], 3, 3)


@pytest.mark.slow
def test_the_runs_cost_is_bounded_also_with_attempts_under_way(tmp_path):
    with ModelServer([DOLLAR]) as server:
        flags = ["--seeds", 4, "--workers", 3, "--max-run-cost", 10]
        done = call(*arguments(tmp_path, CALLS_UNTIL_REFUSED, *model(server), *flags))

    assert (done.returncode, "Give `resume` a higher --max-run-cost" in done.stderr) == (1, True)
    assert 10 <= status_of(load_run(tmp_path)).cost == len(server.requests) <= 10 + 2
    assert states(tmp_path) == [*["harness_error"] * 3, "waiting"]


@pytest.mark.slow
def test_a_submission_that_exhausts_the_graders_memory_is_invalid(tmp_path):
    big = "(head -1 data/sample_submission.csv; seq -f '%.0f,1.00000000000000000000000000000000000000000' 999999)"
    padded = "sed 's/$/" + "0" * 200 + "/'"
    script = f"{big} | {padded} > submission/submission.csv; bash validate_submission.sh"
    words = arguments(tmp_path / "run", script, "--scratch", tmp_path / "scratch")

    subprocess.run([need_program("prlimit"), "--as=1500000000", *COMMAND, *map(str, words)], check=True)

    (attempt,) = load_run(tmp_path / "run").attempts
    assert (attempt.tries, attempt.grade.status) == (1, "invalid")
    assert "Submission invalid!" in output_of(tmp_path / "run")
    assert list((tmp_path / "scratch").iterdir()) == []


def test_three_like_crashes_at_the_start_pause_the_run_and_show_why(tmp_path):
    done = call(*arguments(tmp_path, 'echo "seed $SEED"; echo "No module named torch"; exit 1', "--seeds", 4))

    assert (done.returncode, states(tmp_path)) == (1, [*["failed"] * 3, "waiting"])
    assert "  | seed 0\n  | No module named torch\n" in done.stderr
    assert "crashed at once in the same way. The agent exited with status 1. No module named torch" in done.stderr
    assert (call("resume", tmp_path).returncode, states(tmp_path)) == (0, ["failed"] * 4)
