"""Sharing out the machine, and holding back when money or a provider runs out."""

import os
import threading

import pytest

from medalbench.episode.resources import read_samples
from medalbench.episode.spec import AgentIdentity, CompetitionRecord, Identity
from medalbench.runner import pauses
from medalbench.runner.preset import PAPER, departures
from medalbench.sandboxes.hardware import Hardware
from medalbench.store.reader import load_run
from tests.support.cli import call
from tests.support.model_server import Fail, ModelServer, Say
from tests.support.running import ASK_MODEL, HAND_IN, Gate, arguments, in_background, output_of, run, states
from tests.support.sandbox_processes import wait_until

pytestmark = pytest.mark.slow


@pytest.fixture
def two_gpus(tmp_path, monkeypatch):
    program = tmp_path / "bin" / "nvidia-smi"
    program.parent.mkdir()
    load = 'case "$*" in *utilization*) echo "40, 512"; exit;; esac'
    program.write_text(f"#!/bin/sh\n{load}\necho '0, GPU-aaa, 1024, Pretend'\necho '1, GPU-bbb, 1024, Pretend'\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:{os.environ['PATH']}")
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)


def test_scenario_resources_three_workers_share_two_gpus(tmp_path, two_gpus):
    gate, out = Gate(tmp_path), tmp_path / "run"
    flags = ["--seeds", 3, "--workers", 3, "--gpus", 1, "--sandbox", "none", *gate.flags]
    with in_background(*arguments(out, f"echo $CUDA_VISIBLE_DEVICES; {gate.wait}", *flags)) as runner:
        gate.await_agents(out, 0, 1)
        assert states(out) == ["running", "running", "waiting"]
        gate.open(1)
        gate.await_agents(out, 2)
        wait_until(lambda: read_samples(load_run(out).attempts[0].files.resources))
        gate.open()
        assert runner.wait() == 0

    assert [output_of(out, seed).split()[0] for seed in range(3)] == ["GPU-aaa", "GPU-bbb", "GPU-bbb"]
    results = [attempt.result for attempt in load_run(out).attempts]
    assert [result.gpu_devices for result in results] == [("GPU-aaa",), ("GPU-bbb",), ("GPU-bbb",)]
    assert (results[0].resources.gpu_percent, results[0].resources.gpu_peak_memory_bytes) == (40, 512 * 2**20)
    assert (results[0].limits["gpus"], results[0].hardware.gpus) == ("advisory", ("Pretend", "Pretend"))


@pytest.mark.parametrize(("gpus", "cause"), [(3, "--gpus is 3 and it has 2"), (1, "has no device file")])
def test_scenario_resources_gpus_that_cannot_be_supplied_are_refused(tmp_path, two_gpus, gpus, cause):
    if os.path.exists("/dev/nvidia0"):  # noqa: PTH110
        pytest.skip("this machine has a real GPU")
    done = call(*arguments(tmp_path / "run", "true", "--gpus", gpus))

    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "run").exists()


def test_the_run_stops_at_its_cost_and_goes_on_with_more(tmp_path):
    with ModelServer([Say("ok", input_tokens=1_000_000, output_tokens=0)]) as server:
        flags = ["--seeds", 3, "--model", "m", "--model-url", server.url, "--price", "2/8", "--max-run-cost", 3]
        done = call(*arguments(tmp_path, ASK_MODEL, *flags))
        assert (done.returncode, states(tmp_path)) == (1, ["finished", "finished", "waiting"])
        assert "The run has cost $4, and --max-run-cost is $3." in done.stderr
        assert call("resume", tmp_path).returncode == 1
        assert len(server.requests) == 2

        assert "3,000,000 tokens, $6.00" in call("resume", tmp_path, "--max-run-cost", 10).stdout


def test_an_attempt_over_its_budget_is_ended_and_graded(tmp_path):
    script = f"{HAND_IN}; curl -s http://labels.example/; while :; do {ASK_MODEL}; sleep 0.1; done"
    with ModelServer() as server:
        (attempt,) = run(tmp_path, script, "--model", "m", "--model-url", server.url, "--max-tokens", 200)

    usage = attempt.result.usage
    assert (attempt.result.outcome, attempt.grade.status) == ("over_budget", "graded")
    assert (usage.tokens, usage.cost, usage.models, usage.refused_hosts) == (240, None, ("m",), ("labels.example",))


def test_no_attempt_starts_while_the_provider_is_down(tmp_path):
    back = threading.Event()
    with ModelServer(lambda _: "ok" if back.is_set() else Fail(503)) as server:
        flags = ["--seeds", 2, "--model", "m", "--model-url", server.url]
        with in_background(*arguments(tmp_path, f"{ASK_MODEL}; {HAND_IN}", *flags)) as runner:
            wait_until(lambda: len(server.requests) >= 3)
            assert states(tmp_path) == ["finished", "waiting"]
            back.set()
            assert runner.wait() == 0

    # The first handed in a valid file, so the outage marks it without giving it a second chance.
    assert [attempt.result.outage for attempt in load_run(tmp_path).attempts] == [True, False]


def test_a_provider_that_stays_down_ends_the_run(tmp_path, monkeypatch):
    monkeypatch.setattr(pauses, "_FIRST_OUTAGE_SECONDS", 0)
    with ModelServer([Fail(503)]) as server:
        done = call(*arguments(tmp_path, ASK_MODEL, "--seeds", 2, "--model", "m", "--model-url", server.url))

    assert (done.returncode, states(tmp_path)) == (1, ["harness_error", "waiting"])
    assert "Check the key, the credit and the URL" in done.stderr


def test_a_wrong_key_ends_the_run_without_waiting(tmp_path):
    with ModelServer([Fail(401)]) as server:
        done = call(*arguments(tmp_path, ASK_MODEL, "--seeds", 2, "--model", "m", "--model-url", server.url))

    assert (done.returncode, states(tmp_path)) == (1, ["harness_error", "waiting"])
    assert "--model-key" in done.stderr
    assert "Waiting" not in done.stderr


def test_an_error_that_the_agent_provokes_earns_no_second_try(tmp_path):
    with ModelServer(lambda request: "ok" if "max_tokens" in request.body else Fail(500)) as server:
        [attempt] = run(tmp_path, ASK_MODEL, "--model", "m", "--model-url", server.url)

    assert (attempt.result.outcome, attempt.finished) == ("failed", True)


def test_a_fault_that_repeats_ends_the_run(tmp_path):
    gate, out = Gate(tmp_path), tmp_path / "run"
    (weights := tmp_path / "weights").mkdir()
    with in_background(*arguments(out, gate.wait, *gate.flags, "--seeds", 8, "--mount", f"{weights}:/w")) as runner:
        gate.await_agents(out, 0)
        weights.rmdir()
        gate.open()
        assert runner.wait() == 1
        assert "5 attempts in a row ended in harness_error" in runner.said()

    assert states(out) == ["finished", *["harness_error"] * 5, "waiting", "waiting"]


def test_the_papers_own_setup_has_no_departure():
    identity = Identity(
        agent=AgentIdentity(name="a", digest=""), competitions=("c",), seeds=3, limits=PAPER, network="open"
    )
    assert departures(identity, {"c": CompetitionRecord()}, Hardware(gpus=("NVIDIA A10",))) == ()
    assert departures(identity, {"c": CompetitionRecord(description="brief")}, Hardware(gpus=("NVIDIA A100",))) == (
        "GPU model: NVIDIA A100 (paper: A10)",
        "Description: brief (paper: official)",
    )


def test_flags_override_the_preset_and_each_departure_is_listed(tmp_path):
    run(tmp_path, "true", "--preset", "paper", "--cpus", 1, "--gpus", 0, "--memory", "1G")

    loaded = load_run(tmp_path)
    assert (loaded.identity.network, loaded.identity.limits.time_seconds) == ("open", 86400)
    assert {"CPU cores: 1 (paper: 36)", "GPUs: 0 (paper: 1)", "Memory: 1 GiB (paper: 440 GB)"} < set(
        loaded.record.departures
    )
