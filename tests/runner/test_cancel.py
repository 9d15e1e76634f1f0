import json
import signal

import pytest

from medalbench.store.reader import load_run
from tests.support.cli import call
from tests.support.reports import note, report_json
from tests.support.running import HAND_IN, ID, Gate, arguments, in_background, states
from tests.support.runs import write_run
from tests.support.sandbox_processes import wait_until

REASON = "stuck in a loop"


def cancel(out, seed, reason=REASON):
    return call("cancel", out, f"{ID}/seed-{seed}", "--reason", reason)


def endings(out):
    return [(one.result.outcome, one.grade.status, one.tries) for one in load_run(out).attempts]


@pytest.mark.slow
def test_a_running_and_a_waiting_attempt_end_for_good_and_on_the_record(tmp_path):
    out, gate = tmp_path / "run", Gate(tmp_path)
    with in_background(*arguments(out, f"{HAND_IN}; {gate.wait}", "--seeds", 3, "--workers", 1, *gate.flags)) as runner:
        gate.await_agents(out, 0)
        assert "will not start. It ends without a submission when its turn comes" in cancel(out, 1, "not needed").stdout
        assert "To be cancelled: not needed" in call("status", out).stdout
        gate.open(2)
        said = cancel(out, 0).stdout
        assert "cancelled after" in said and "score" in said
        assert runner.wait(120) == 0
    expected = [("cancelled", "graded", 1), ("cancelled", "missing", 1), ("finished", "graded", 1)]
    assert endings(out) == expected and not load_run(out).attempts[1].files.output.exists()
    assert call("resume", out).returncode == 0 and endings(out) == expected
    assert REASON in call("status", out).stdout
    assert REASON in note(report_json(out), "cancelled")["names"][0]
    assert call("bundle", out, tmp_path / "run.zip").returncode == 0
    verified = call("verify", tmp_path / "run.zip", "--json").stdout
    assert json.loads(verified)["consistent"] and REASON in verified

    gate.open()
    assert call("resume", out, "--redo", f"{ID}/seed-0", "--reason", "cancelled by mistake").returncode == 0
    assert endings(out)[0] == ("finished", "graded", 2) and note(report_json(out), "restarts")


@pytest.mark.slow
def test_an_attempt_of_a_stopped_run_is_graded_on_what_it_left(tmp_path):
    out, gate = tmp_path / "run", Gate(tmp_path)
    with in_background(*arguments(out, f"{HAND_IN}; {gate.wait}", *gate.flags)) as runner:
        gate.await_agents(out, 0)
        runner.send_signal(signal.SIGTERM)
        runner.wait(120)
    wait_until(lambda: states(out) == ["interrupted"])
    assert "What it left is graded at the next: medalbench resume" in cancel(out, 0).stdout
    assert call("resume", out).returncode == 0
    assert endings(out) == [("cancelled", "graded", 1)]


@pytest.mark.parametrize(
    ("seed", "reason", "cause"),
    [
        (0, REASON, "has ended already (finished)"),
        (1, " ", "is empty"),
        (1, "x" * 1001, "too long"),
        (2, REASON, "seed-2"),
    ],
)
def test_a_refusal_changes_nothing(tmp_path, seed, reason, cause):
    write_run(tmp_path, {ID: ["gold", None]})
    done = cancel(tmp_path, seed, reason)
    assert done.returncode == 2 and cause in done.stderr
    assert not list(tmp_path.rglob("cancel.json"))
