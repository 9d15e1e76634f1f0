"""Limits, the pool and the identity, through the command line."""

import fcntl
import json
import os
import subprocess
import sys
import time

import psutil
import pytest

from medalbench.core.errors import UsageError
from medalbench.core.files import write_record
from medalbench.episode.resources import read_samples
from medalbench.store.layout import TryDir
from medalbench.store.locks import has_runner, is_alive, owning_run
from medalbench.store.reader import load_run
from medalbench.store.records import Progress
from tests.support.cli import call
from tests.support.running import HAND_IN, Gate, arguments, in_background, output_of, run, states
from tests.support.sandbox_processes import wait_until

CORES = sorted(os.sched_getaffinity(0))
two_cores = pytest.mark.skipif(len(CORES) < 2, reason="needs two cores")


@pytest.mark.slow
def test_shared_memory_and_forking_end_an_agent_for_good_and_its_file_is_graded(tmp_path):
    """The one that forks stops by itself, in case the limit does not hold."""
    acts = ["head -c 400M /dev/zero > /dev/shm/a", "for _ in $(seq 60); do sleep 60 & done; wait", "sleep 2"]
    script = f"{HAND_IN}; case $SEED in {' '.join(f'{seed}) {act};;' for seed, act in enumerate(acts))} esac"

    hog, forker, honest = run(tmp_path, script, "--seeds", 3, "--workers", 3, "--memory", "100M", "--max-processes", 30)

    assert [(one.result.outcome, one.tries, one.grade.status) for one in (hog, forker, honest)] == [
        ("out_of_memory", 1, "graded"),
        ("failed", 1, "graded"),
        ("finished", 1, "graded"),
    ]
    assert "over 30 processes" in forker.result.detail
    assert hog.result.resources.peak_memory_bytes > 100 * 2**20 > honest.result.resources.peak_memory_bytes > 0
    assert read_samples(honest.files.resources)[0].processes >= 1


@pytest.mark.slow
@two_cores
def test_two_runs_get_a_core_each_and_a_third_is_queued(tmp_path):
    gate, (first, second, third) = Gate(tmp_path), (tmp_path / name for name in "abc")
    on_two_cores = ["taskset", "--cpu-list", f"{CORES[0]},{CORES[1]}"]

    def start(out):
        return in_background(*arguments(out, gate.wait, *gate.flags, "--cpus", 1), prefix=on_two_cores)

    with start(first) as one, start(second) as other:
        gate.await_agents(first, 0)
        gate.await_agents(second, 0)
        with start(third) as last:
            wait_until(lambda: "is queued: other attempts on this machine hold the cores" in last.said())
            assert states(third) == ["queued"]
            gate.open()
            assert (one.wait(), other.wait(), last.wait()) == (0, 0, 0)

    assert sorted(load_run(out).attempts[0].result.cores for out in (first, second)) == [(CORES[0],), (CORES[1],)]


@pytest.mark.slow
def test_two_runs_without_cpus_both_go_on_and_the_report_says_that_cores_were_shared(tmp_path):
    gate, first, second = Gate(tmp_path), tmp_path / "a", tmp_path / "b"
    with in_background(*arguments(first, gate.wait, *gate.flags)) as runner:
        gate.await_agents(first, 0)
        run(second, "true")
        gate.open()
        assert runner.wait() == 0

    assert "1 attempt shared cores with other attempts" in call("report", second).stdout


@pytest.mark.slow
def test_the_time_in_which_a_job_is_suspended_is_not_the_agents(tmp_path):
    gate, out = Gate(tmp_path), tmp_path / "run"
    with in_background(
        *arguments(out, f"{gate.wait}; sleep 0.5; {HAND_IN}", *gate.flags, "--time-limit", "5s")
    ) as runner:
        gate.await_agents(out, 0)
        job = psutil.Process(runner.pid).children(recursive=True)
        try:
            subprocess.run(["kill", "-STOP", *(str(process.pid) for process in job)], check=False)
            time.sleep(7)
            gate.open()
        finally:
            subprocess.run(
                ["kill", "-CONT", *(str(process.pid) for process in job if process.is_running())], check=False
            )
        assert runner.wait() == 0

    (attempt,) = load_run(out).attempts
    assert (attempt.result.outcome, attempt.tries) == ("finished", 1)
    assert attempt.result.evidence.suspended_seconds > 5 > attempt.result.seconds


@pytest.mark.slow
@two_cores
def test_workers_and_the_environment_are_in_the_identity_and_resume_keeps_them(tmp_path):
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "empty"], check=True)
    variants = {"one": [], "two": ["--workers", 2], "bare": ["--env", tmp_path / "empty"]}
    for name, flags in variants.items():
        run(tmp_path / name, "echo $HARDWARE", *flags)

    def differences(other):
        return json.loads(call("compare", tmp_path / "one", tmp_path / other, "--json").stdout)["setup_differences"]

    assert len({load_run(tmp_path / name).record.identity_digest for name in variants}) == 3
    assert (list(differences("two")), list(differences("bare"))) == (["Resources"], ["Packages"])
    assert differences("bare")["Packages"][1].startswith("no ")

    again = ["resume", tmp_path / "two", "--redo", "starter-diabetes/seed-0", "--reason", "a test"]
    refused, told = call(*again, "--env", tmp_path / "empty"), output_of(tmp_path / "two")
    assert (refused.returncode, "The agent's environment now has no " in refused.stderr) == (2, True)
    assert call(*again, "--workers", 1).returncode == 0
    assert output_of(tmp_path / "two") == told != output_of(tmp_path / "one")


@pytest.mark.parametrize(("silence", "alive"), [(600, True), (86400, False)])
def test_a_lock_that_outlives_its_machine_gives_way(tmp_path, silence, alive):
    """As on NFS, the locks stay held."""
    files, then = TryDir(tmp_path, 1), time.time() - silence
    write_record(files.progress, Progress(host="another-node", updated_at=then))
    files.lock.write_text("another-node")
    os.utime(files.lock, (then, then))
    with files.lock.open("rb") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)

        assert (is_alive(files), has_runner(tmp_path)) == (alive, alive)
        if alive:
            with pytest.raises(UsageError, match="Another medalbench"), owning_run(tmp_path):
                pass
        else:
            with owning_run(tmp_path):
                assert has_runner(tmp_path)
