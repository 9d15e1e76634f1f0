"""The size of an attempt's share, and the pool that runs claim it from."""

import os
import signal
import subprocess
import sys
import threading
from types import SimpleNamespace

import pytest

from medalbench.core.errors import UsageError
from medalbench.episode import clock, watchers
from medalbench.episode.spec import GIB, Limits, Placement, Share
from medalbench.runner import machine
from medalbench.runner.executors.protocol import Job
from medalbench.runner.executors.ray import RayExecutor
from medalbench.runner.executors.slurm import overriding_variables
from medalbench.sandboxes import pool
from medalbench.sandboxes.hardware import Gpu


@pytest.fixture(autouse=True)
def five_cores(monkeypatch, request):
    monkeypatch.setenv(pool.POOL_VARIABLE, f"{os.getpid()} {request.node.nodeid}")
    monkeypatch.setattr(machine, "usable_cores", lambda: [2, 3, 4, 5, 6])
    monkeypatch.setattr(machine, "usable_memory", lambda: 10 * GIB)
    monkeypatch.setattr(machine, "physical_memory", lambda: 10 * GIB)
    monkeypatch.setattr(machine, "own_memory_limit", lambda: None)
    monkeypatch.setattr(machine, "visible_gpus", lambda: [Gpu("GPU-a", "A10"), Gpu("GPU-b", "A10")])


@pytest.fixture
def claim():
    """Gives the claim of a new run with these limits."""
    claims = []

    def make(workers=1, **limits):
        claims.append(machine.Shares(Limits(**limits), Placement(data_dir="", workers=workers)).claim())
        return claims[-1]

    yield make
    for each in claims:
        each.release()


@pytest.mark.parametrize(
    ("limits", "workers", "cores", "memory"),
    [
        ({}, 1, ["23456"], 9),
        ({}, 2, ["23", "45"], 4.5),
        ({"cpus": 2}, 9, ["23", "45"], 4.5),
        ({}, 6, list("234562"), 1.5),
        ({"cpus": 1, "memory_bytes": 3 * GIB}, 9, list("234"), 3),
        ({"gpus": 1}, 9, ["23", "45"], 4.5),
        # A run that is resumed with more workers keeps its share.
        ({"share_cpus": 2, "share_memory_bytes": GIB}, 9, ["23", "45"], 1),
    ],
)
def test_workers_divide_the_machine(limits, workers, cores, memory):
    shares = machine.Shares(Limits(**limits), Placement(data_dir="", workers=workers))
    claims = [shares.claim() for _ in range(shares.count)]

    assert all(each.try_to_take() for each in claims)
    assert ["".join(each.held["core"]) for each in claims] == cores
    assert shares.share_of(claims[0]).memory_bytes == memory * GIB
    for each in claims:
        each.release()


@pytest.mark.parametrize(
    ("limits", "lacking"), [({"cpus": 2}, "core"), ({"gpus": 1}, "gpu"), ({"memory_bytes": 4 * GIB}, "memory")]
)
def test_runs_never_share_what_they_asked_for_and_are_served_in_order(claim, limits, lacking):
    first, second, third = (claim(**limits) for _ in range(3))
    assert (first.try_to_take(), second.try_to_take(), third.try_to_take()) == (True, True, False)
    assert third.lacking == [lacking]
    assert lacking == "memory" or not set(first.held[lacking]) & set(second.held[lacking])

    first.release()

    assert (claim(**limits).try_to_take(), third.try_to_take()) == (False, True)


def test_a_waiter_that_has_stopped_asking_holds_nobody_back(claim, monkeypatch):
    holder, stopped = claim(cpus=5), claim(cpus=5)
    assert (holder.try_to_take(), stopped.try_to_take()) == (True, False)
    holder.release()
    monkeypatch.setattr(pool, "_STALE_NANOSECONDS", 0)

    assert claim(cpus=5).try_to_take()


def test_default_shares_go_around_what_is_reserved_and_never_wait_for_each_other(claim):
    assert claim(cpus=2, memory_bytes=5 * GIB).try_to_take()
    first, second = claim(), claim()

    assert (first.try_to_take(), second.try_to_take()) == (True, True)
    assert (first.held["core"], first.shares_cores, second.shares_cores) == (["4", "5", "6"], False, True)
    assert machine.with_default_share(Limits(), 1).memory == 4.5 * GIB
    assert not claim(cpus=1).try_to_take()


def test_a_claim_ends_with_a_killed_process_and_other_pools_do_not_see_it(claim, monkeypatch):
    code = "from medalbench.sandboxes.pool import *; c = Claim([], 9 * 2**30, 2**40); print(c.try_to_take()); input()"
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE}
    with subprocess.Popen([sys.executable, "-uc", code], **pipes) as holder:
        assert holder.stdout.readline() == b"True\n"
        waiter = claim(memory_bytes=2 * GIB)
        assert not waiter.try_to_take()
        with monkeypatch.context() as patch:
            patch.setenv(pool.POOL_VARIABLE, "another")
            assert pool.Holdings().memory == 0
        holder.send_signal(signal.SIGKILL)

    assert waiter.try_to_take()


def test_a_thread_that_would_wait_for_itself_is_refused():
    def share(**limits):
        return machine.claimed_share(Limits(**limits), Placement(data_dir=""))

    with share(cpus=2), share(cpus=2), pytest.raises(UsageError, match="wait for ever"), share(cpus=2):
        pass
    with share() as first, share() as second:
        assert first.cores == second.cores


def test_a_smaller_machine_is_refused_for_the_share_that_a_run_began_with():
    with pytest.raises(UsageError, match=r"--cpus is 8 and it has 5.*the run began with"):
        machine.check_fits(Limits(share_cpus=8))


@pytest.mark.parametrize(
    ("variables", "memory"),
    [({}, 3.5), ({"SLURM_MEM_PER_NODE": "9216"}, 7), ({"SLURM_MEM_PER_CPU": "2048"}, 3)],
)
def test_jobs_on_a_node_get_other_cores_and_their_jobs_memory(monkeypatch, variables, memory):
    monkeypatch.setattr(os, "environ", {pool.POOL_VARIABLE: os.environ[pool.POOL_VARIABLE]})
    os.environ.update(variables and {**variables, "SLURM_JOB_ID": "1"})
    stop = threading.Event()

    with machine.claimed_on_node(2, 0, "a", stop) as first, machine.claimed_on_node(1, 0, "b", stop) as second:
        assert (first.cores, second.cores, first.memory_bytes) == ((2, 3), (4,), memory * GIB)


def test_rays_memory_killer_is_not_the_agents_fault():
    class KilledError(Exception):
        pass

    def get(*_, **__):
        raise KilledError

    executor = object.__new__(RayExecutor)
    executor._ray = SimpleNamespace(
        get=get, exceptions=SimpleNamespace(RayError=KilledError, OutOfMemoryError=KilledError)
    )
    executor._failures = {"job": None}

    end = executor._end_of(Job(name="job", label="", function="", argument="", folder="", done="/no/result"))

    assert (end.kind, "node ran out of memory" in end.reason) == ("lost", True)


def test_only_the_sbatch_variables_that_would_override_a_job_are_dropped(monkeypatch):
    names = ["TIMELIMIT", "ACCOUNT", "PARTITION", "MEM_PER_CPU", "GPUS"]
    monkeypatch.setattr(os, "environ", {f"SBATCH_{name}": "1" for name in names})

    assert overriding_variables(["mem", "partition"]) == ["SBATCH_TIMELIMIT", "SBATCH_PARTITION", "SBATCH_MEM_PER_CPU"]


@pytest.mark.parametrize(("free", "over"), [(0, True), (100 * GIB, False)])
def test_the_disk_share_follows_space_that_is_freed(tmp_path, monkeypatch, free, over):
    watch = watchers.DiskWatch(tmp_path, None, Share(disk_bytes=20 * GIB, disk_parts=2))
    monkeypatch.setattr(watch, "_free_at_start", 200 * GIB)
    monkeypatch.setattr(watch, "_count", lambda: 30 * GIB)
    monkeypatch.setattr(watchers, "free_space", lambda _: free)

    assert watch.is_over_limit(lambda: 0) == over


@pytest.mark.parametrize(("agents_cpu", "our_cpu", "charged"), [(0, 0, 0.1), (18, 0, 18), (0, 18, 18), (5, 0, 5.1)])
def test_a_silence_is_the_agents_time_as_far_as_anyone_worked(monkeypatch, agents_cpu, our_cpu, charged):
    now = SimpleNamespace(monotonic=lambda: 0, process_time=lambda: 0)
    monkeypatch.setattr(clock, "time", now)
    watch = clock.Clock(lambda: 0, lambda: agents_cpu, tick=0.1)
    now.monotonic, now.process_time = lambda: 18, lambda: our_cpu

    assert watch.seconds() == pytest.approx(charged)
