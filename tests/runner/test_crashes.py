"""Kills at random moments, and a disk that really fills."""

import contextlib
import random
import signal
import subprocess
import time

import psutil
import pytest

from medalbench.store.reader import load_run
from tests.support.cli import COMMAND
from tests.support.running import HAND_IN, Gate, arguments, in_background, marked_environment, small_disk, states
from tests.support.sandbox_processes import marked_processes, new_mark, wait_until

pytestmark = pytest.mark.slow

KILLS, ATTEMPTS = 20, 60


def results_in(out):
    return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in out.rglob("result.json")}


@pytest.mark.extended
def test_twenty_kills_lose_nothing_and_double_nothing(tmp_path):
    moments, mark, out, scratch = random.Random(6), new_mark(), tmp_path / "run", tmp_path / "scratch"
    environment, alive = marked_environment()
    # The command's text holds only the mark's halves, so that the runner itself is not taken for a stray.
    agent = f'setsid sleep "{mark[:6]}""{mark[6:]}" & {HAND_IN}; sleep 0.$((RANDOM % 3))'
    first = arguments(out, agent, "--seeds", ATTEMPTS, "--workers", 2, "--scratch", scratch, "--snapshot-every", "0.1s")
    seen = {}
    for _ in range(KILLS):
        with in_background(*(["resume", out] if (out / "run.json").exists() else first), env=environment) as runner:
            kill_at_a_random_moment(runner, moments)
        now = results_in(out)
        assert now.items() >= seen.items()
        seen = now
    assert 0 < len(seen) < ATTEMPTS

    with in_background("resume", out, env=environment) as runner:
        assert runner.wait() == 0

    attempts = load_run(out).attempts
    assert results_in(out).items() >= seen.items()
    assert len(results_in(out)) == len(list(out.rglob("end.json"))) == ATTEMPTS
    assert {(attempt.result.outcome, attempt.grade.status) for attempt in attempts} == {("finished", "graded")}
    assert all(len(attempt.restarts) == attempt.tries - 1 for attempt in attempts)
    assert any(attempt.restarts for attempt in attempts)
    assert alive() == marked_processes(mark) == list(scratch.iterdir()) == []


def kill_at_a_random_moment(runner, moments):
    """A moment counts from a milestone, so that kills fall in every phase on a machine of any speed."""
    milestone = moments.choice(["", "at a time", "finished after", "finished after", "finished after"])
    delay, with_workers = moments.uniform(0, 0.4), moments.random() < 0.5
    wait_until(lambda: milestone in runner.said())
    time.sleep(delay)
    workers = psutil.Process(runner.pid).children() if with_workers else []
    runner.kill()
    for worker in workers:
        with contextlib.suppress(psutil.NoSuchProcess):
            worker.kill()
    assert runner.wait() == -signal.SIGKILL


@pytest.fixture
def disk_of_its_own(tmp_path):
    with small_disk(tmp_path) as disk:
        yield disk


@pytest.mark.parametrize("scratch_on_it", [False, True])
def test_a_full_disk_loses_no_attempt_whose_agent_has_ended(tmp_path, disk_of_its_own, scratch_on_it):
    disk, enter, outside = disk_of_its_own
    gate, out = Gate(tmp_path), outside / "run"
    gate.open(0)
    agent = f"{HAND_IN}; head -c 1M /dev/zero > /home/code/model; {gate.wait}"
    flags = [*gate.flags, "--seeds", 3, "--scratch", (disk if scratch_on_it else tmp_path) / "scratch"]
    with in_background(*arguments(disk / "run", agent, *flags), prefix=enter) as runner:
        gate.await_agents(out, 1)
        before = results_in(out)
        with pytest.raises(OSError, match="No space left"):
            (outside / "filler").write_bytes(bytes(2**25))
        gate.open()
        assert runner.wait() == 1
        assert "Traceback" not in runner.said()
        assert "No space left" in runner.said()
        assert "medalbench resume" in runner.said()

    def resume():
        return subprocess.run([*enter, *COMMAND, "resume", disk / "run"], capture_output=True, text=True)

    assert "too full" in resume().stderr
    (outside / "filler").unlink()
    assert resume().returncode == 0

    attempts = load_run(out).attempts
    assert states(out) == ["finished"] * 3
    assert [(attempt.tries, attempt.grade.status) for attempt in attempts] == [(1, "graded")] * 3
    assert (attempts[1].files.code / "model").stat().st_size == 2**20
    assert len(before) == 1 and results_in(out).items() >= before.items()
