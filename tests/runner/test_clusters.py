"""The same run here, on real Ray and on real Slurm, and what happens when those lose a job."""

import json
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from medalbench.store.reader import load_run
from tests.support.cli import COMMAND, call
from tests.support.clusters import NODE_KEY, RAY_ADDRESS, ray_cluster, slurm_cluster
from tests.support.data import starter_data
from tests.support.downloads import PATENTS, SPACESHIP, SPOOKY, tree, write_downloads
from tests.support.needs import REPOSITORY
from tests.support.running import ID, Gate, arguments, in_background, output_of, predict, run, states
from tests.support.sandbox_processes import wait_until

pytestmark = pytest.mark.system

AGENT = predict("$((100 + 25 * SEED))")
FLAGS = {"ray": ["--executor", "ray", "--ray-address", RAY_ADDRESS], "slurm": ["--executor", "slurm"]}


@pytest.fixture(scope="module")
def ray():
    # Ray's sockets lie in this folder, so its path must be short.
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, ray_cluster(Path(folder)) as place:
        yield place


@pytest.fixture(scope="module")
def slurm():
    with tempfile.TemporaryDirectory(dir="/tmp") as folder, slurm_cluster(Path(folder)) as place:
        yield place


@pytest.fixture(params=FLAGS)
def executor(request):
    return request.getfixturevalue(request.param), FLAGS[request.param]


@pytest.fixture(scope="module")
def local_scores(tmp_path_factory):
    found = scores(run(tmp_path_factory.mktemp("local"), AGENT, "--seeds", 3))
    assert len(set(found)) == 3
    return found


def scores(attempts):
    return [attempt.grade.score for attempt in attempts]


@contextmanager
def runner_on(place, *words):
    """A command on the island. `itself()` is medalbench's own process, below the one that entered the namespaces."""
    with in_background(*words, prefix=place.prefix, env=place.environment) as process:
        process.itself = lambda: psutil.Process(process.pid).children()[0]
        yield process


def held_run(tmp_path, flags, seeds):
    gate, out = Gate(tmp_path), tmp_path / "run"
    scratch = ["--scratch", tmp_path / "scratch"]
    return gate, out, arguments(out, f"{gate.wait}; {AGENT}", *gate.flags, *flags, *scratch, "--seeds", seeds)


def test_the_same_grades_and_resume_finds_the_jobs_of_a_killed_runner(executor, local_scores, tmp_path):
    place, flags = executor
    gate, out, words = held_run(tmp_path, flags, seeds=3)
    with runner_on(place, *words) as runner:
        wait_until(
            lambda: sorted(states(out)) == ["queued", "running", "running"] and "seed-2: starts" in runner.said()
        )
        runner.itself().kill()
        runner.wait()
    assert sorted(states(out)) == ["queued", "running", "running"]

    with runner_on(place, "resume", out) as runner:
        wait_until(lambda: "3 attempts" in runner.said())
        gate.open()
        assert runner.wait() == 0

    attempts = load_run(out).attempts
    assert scores(attempts) == local_scores
    assert [attempt.tries for attempt in attempts] == [1, 1, 1]
    assert {len(attempt.result.cores) for attempt in attempts} == {1}


def test_ctrl_c_cancels_the_jobs_and_a_secret_reaches_the_node(executor, tmp_path, monkeypatch):
    place, flags = executor
    monkeypatch.setitem(place.environment, "TOKEN", "made after the cluster")
    gate, out = Gate(tmp_path), tmp_path / "run"
    words = arguments(out, f"echo ${{TOKEN^^}} $TOKEN; {gate.wait}", *gate.flags, *flags, "--secret", "TOKEN")
    with runner_on(place, *words, "--scratch", tmp_path / "scratch") as runner:
        gate.await_agents(out, 0)
        runner.itself().send_signal(2)
        assert runner.wait() == 130

    wait_until(lambda: states(out) == ["interrupted"])
    assert output_of(out).startswith("MADE AFTER THE CLUSTER ***")
    assert list(tmp_path.glob("scratch/*/*")) == []


def test_a_suspended_slurm_job_keeps_its_time_memory_and_own_options(slurm, tmp_path, monkeypatch):
    monkeypatch.setitem(slurm.environment, "SBATCH_JOB_NAME", "from-my-profile")
    monkeypatch.setitem(slurm.environment, "SBATCH_TIMELIMIT", "1")
    gate, out = Gate(tmp_path), tmp_path / "run"
    flags = [*gate.flags, *FLAGS["slurm"], "--slurm", "mem=2G", "--time-limit", "20s"]
    with runner_on(slurm, *arguments(out, f"echo $HARDWARE; {gate.wait}; {AGENT}", *flags)) as runner:
        gate.await_agents(out, 0)
        job_id, name, time_limit = slurm.run("squeue", "--noheader", "--format=%i %j %l").stdout.split()
        slurm.run("scontrol", "suspend", job_id)
        time.sleep(24)
        gate.open()
        slurm.run("scontrol", "resume", job_id)
        assert runner.wait() == 0

    (attempt,) = load_run(out).attempts
    assert (name.startswith("attempt-"), time_limit) == (True, "6:00")
    assert (attempt.result.outcome, attempt.tries) == ("finished", 1)
    assert attempt.result.evidence.suspended_seconds > 10
    assert "1.5 GiB of memory" in output_of(out)


def test_ray_reads_a_key_on_the_node_and_refuses_one_that_is_nowhere(ray, tmp_path):
    flags = [*FLAGS["ray"], "--model", "m", "--model-url", "http://127.0.0.1:9/v1", "--model-key"]
    # The cluster was started with this variable, and the runner is without it.
    done = ray.run("env", "-u", NODE_KEY, *COMMAND, *arguments(tmp_path / "a", AGENT, *flags, NODE_KEY))
    refused = ray.medalbench(*arguments(tmp_path / "b", AGENT, *flags, "NO_SUCH_KEY"))

    assert done.returncode == 0, done.stderr
    assert (refused.returncode, "NO_SUCH_KEY is set neither here nor on" in refused.stderr) == (2, True)


def test_a_users_competition_runs_on_the_nodes(executor, tmp_path, monkeypatch):
    place, flags = executor
    rows = (f"{number},{number * 7 % 13},{number * 7 % 13 + number % 5 * 3}" for number in range(200))
    (tmp_path / "table.csv").write_text("\n".join(["id,size,price", *rows]))
    options = ["--from", tmp_path / "table.csv", "--target", "price", "--ladder-time", "2s"]
    made = call("new", "mine", *options, "--out", tmp_path / "own")
    assert made.returncode == 0, made.stderr
    monkeypatch.setitem(place.environment, "MEDALBENCH_COMPETITIONS", str(tmp_path / "own"))

    words = ["-c", "mine", "--agent", "dummy", "--data-dir", tmp_path / "data", "--out", tmp_path / "run"]
    done = place.medalbench("run", *words, *flags)

    assert done.returncode == 0, done.stderr
    assert load_run(tmp_path / "run").attempts[0].grade.status == "graded"


def test_a_request_that_no_node_can_meet_is_refused(executor, tmp_path):
    place, flags = executor
    done = place.medalbench(*arguments(tmp_path / "run", "true", *flags, "--cpus", 64))

    assert (done.returncode, "Lower" in done.stderr) == (2, True), done.stderr
    assert not (tmp_path / "run").exists()


def test_the_manuals_recipe_runs_environments_on_ray(ray):
    blocks = (REPOSITORY / "docs/training.md").read_text().split("```")
    recipe = next(block for block in blocks if "ray.remote" in block).removeprefix("py\n")
    recipe = recipe.replace("/shared/data", str(starter_data(ID))).replace("range(64)", "range(2)")
    check = "print([step.output.split()[-1] for step in steps], rewards)"

    done = ray.run("env", f"RAY_ADDRESS={RAY_ADDRESS}", sys.executable, "-c", recipe + check)

    assert done.stdout.splitlines()[-1:] == ["['train.csv', 'train.csv'] [0.0, 0.0]"], done.stderr


def test_a_ray_node_killed_midway_is_recovered(ray, local_scores, tmp_path):
    gate, out, words = held_run(tmp_path, FLAGS["ray"], seeds=2)
    with runner_on(ray, *words) as runner:
        gate.await_agents(out, 0, 1)
        assert ray.toggle_node() == "one node"
        wait_until(lambda: "try 2 starts" in runner.said())
        gate.open()
        assert runner.wait() == 0
    assert ray.toggle_node() == "two nodes"

    attempts = load_run(out).attempts
    assert scores(attempts) == local_scores[:2]
    assert sorted([restart.kind for restart in attempt.restarts] for attempt in attempts) == [[], ["lost"]]


def test_a_ray_node_that_cannot_see_the_run_says_so(ray, tmp_path):
    own_disk = ["unshare", "--mount", "bash", "-c", f'mount -t tmpfs tmpfs {tmp_path} && exec "$@"', "-"]
    done = ray.run(*own_disk, *COMMAND, *arguments(tmp_path / "run", "true", *FLAGS["ray"]))

    assert done.returncode == 1
    assert "It was lost 4 times. It failed on" in done.stdout
    assert "shared file system" in done.stdout


def test_a_ray_address_where_nothing_listens_is_refused(ray, tmp_path):
    done = ray.medalbench(*arguments(tmp_path / "run", "true", "--executor", "ray", "--ray-address", "127.0.0.1:9"))

    assert (done.returncode, "No Ray cluster could be joined" in done.stderr) == (2, True)


def test_a_cancelled_slurm_job_is_recovered(slurm, local_scores, tmp_path):
    gate, out, words = held_run(tmp_path, FLAGS["slurm"], seeds=1)
    with runner_on(slurm, *words, "--time-limit", "1h", "--memory", "1G") as runner:
        gate.await_agents(out, 0)
        job_id, *asked = slurm.run("squeue", "--noheader", "--format=%i %l %m").stdout.split()
        assert asked == ["1:08:00", "3G"]
        slurm.run("scancel", job_id)
        wait_until(lambda: "try 2 starts" in runner.said())
        gate.open()
        assert runner.wait() == 0

    (attempt,) = json.loads(slurm.medalbench("status", out, "--json").stdout)["attempts"]
    assert (attempt["state"], attempt["score"]) == ("finished", local_scores[0])
    assert [restart.reason for restart in load_run(out).attempts[0].restarts] == [
        f"Slurm job {job_id} ended as CANCELLED."
    ]


@pytest.mark.parametrize(("partition", "cause"), [("short", "ends jobs after 10m"), ("mian", "Did you mean main")])
def test_a_slurm_partition_that_is_too_short_or_unknown_is_refused(slurm, tmp_path, partition, cause):
    flags = [*FLAGS["slurm"], "--slurm", f"partition={partition}", "--time-limit", "9m"]
    done = slurm.medalbench(*arguments(tmp_path / "run", "true", *flags))

    assert (done.returncode, cause in done.stderr) == (2, True), done.stderr


def test_prepare_gives_the_same_data_as_on_this_machine(executor, tmp_path):
    place, flags = executor
    source = write_downloads(tmp_path / "zips", SPACESHIP, SPOOKY)
    (source / f"{PATENTS}.zip").write_bytes(b"cut off")
    words = ["prepare", "-c", f"{SPACESHIP},{SPOOKY},{PATENTS}", "--source", source, "--skip-verification"]
    words += ["--split-key", "a secret key"]
    call(*words, "--data-dir", tmp_path / "here")

    done = place.medalbench(*words, "--data-dir", tmp_path / "there", *flags)

    assert done.returncode == 1 and "2 prepared, 1 failed" in done.stdout, done.stderr
    assert f"{PATENTS}.zip is damaged" in done.stderr
    assert tree(tmp_path / "there") == tree(tmp_path / "here")
