"""A competition, step by step."""

import asyncio
import csv
import gc
import inspect
import io
import json
import socket
import subprocess
import sys
import zipfile
from concurrent.futures import ThreadPoolExecutor

import pytest

import medalbench
from medalbench.episode.sampling import sample_rows
from tests.sandboxes.test_isolation import readable, writable
from tests.sandboxes.test_misbehaving_agents import AGENTS
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.needs import need_program
from tests.support.running import HAND_IN, ID, predict
from tests.support.sandbox_processes import marked_processes, new_mark, wait_until


def environment(competition=ID, **options):
    need_program("bwrap")
    return medalbench.Environment(competition, data_dir=starter_data(competition), **options)


@pytest.fixture(scope="module")
def env():
    with environment() as env:
        yield env


def test_an_episode_from_reset_to_reward(env):
    task = env.reset(seed=3)
    assert ("/home/submission/submission.csv" in task, "progression" in task) == (True, True)
    assert not env.validate().valid

    env.step("mkdir 'a b'; cd 'a b'; (until [ -e go ]; do sleep 0.01; done; echo late > note) &")
    step = env.step('touch go; until [ -s note ]; do sleep 0.01; done; cat note >&2; echo "$PWD $SEED $#"; exit 4')
    assert (step.output, step.exit_code, step.timed_out, step.done) == ("late\n/home/a b 3 0\n", 4, False, False)

    env.step(predict(150))
    assert env.validate().valid
    end = env.submit()
    assert (end.outcome, end.reward) == ("finished", end.grade.percentile / 100)
    with pytest.raises(medalbench.MedalbenchError, match="Call reset"):
        env.submit()

    env.reset()
    assert env.step("pwd; ls submission 'a b' 2>&-").output == "/home\nsubmission:\n"
    assert (env.submit().reward, end.reward > 0) == (0, True)


def test_a_bad_step_ends_alone(env):
    env.reset()
    env.step("cd code")

    slow, flood = env.step("sleep 600", timeout=0.2), env.step("yes")
    long = env.step(f"echo {'x' * 200_000} | wc -c")

    assert (slow.timed_out, slow.done, flood.done, len(flood.output) < 70_000) == (True, False, False, True)
    assert (long.output, env.step("echo \0").exit_code, env.step("if").exit_code) == ("200001\n", 126, 2)
    assert env.step("kill -9 -1; pwd").output.endswith("/home/code\n")


@pytest.mark.parametrize(
    ("options", "command", "outcome"),
    [
        ({"time_limit": 2}, "sleep 600", "timed_out"),
        ({"memory": "100M"}, "python -c 'import time; held = b\"x\" * 2**28; time.sleep(600)'", "out_of_memory"),
        ({"step_limit": 1}, "true", "finished"),
    ],
)
def test_a_limit_ends_the_episode_and_what_is_there_is_graded(options, command, outcome):
    with environment(reward=lambda grade: -grade.score, **options) as env:
        env.reset()

        assert (env.step(f"{HAND_IN}; {command}").done, env.step("rm submission/*").done) == (True, True)
        assert env.exec(["rm", "submission/submission.csv"]).code == 137
        end = env.submit()

    assert (end.outcome, end.reward) == (outcome, -end.grade.score)


def test_the_isolation_of_a_run_holds(monkeypatch):
    mark, answers = new_mark(), next((starter_data(ID) / ID).glob("prepared*/private/*.csv"))
    monkeypatch.setenv("OPENAI_API_KEY", mark)
    hosts = [answers, f"/proc/1/root{answers}", f"/home/data/../private/{answers.name}", "/etc/shadow", __file__]
    hosts += [f"/mounted/{answers.relative_to(starter_data(ID).parent)}", inspect.getfile(sample_rows)]
    with (
        socket.create_server(("127.0.0.1", 0)) as listener,
        environment(mount=f"{starter_data(ID).parent}:/mounted") as env,
    ):
        env.reset()
        assert env.step(readable(*hosts, "/home/data/train.csv")).output == "/home/data/train.csv\n"
        assert env.step(writable("/home/data/train.csv", "/usr/x", "/mounted/x", "/home/x")).output == "/home/x\n"
        assert mark not in env.step("env; cat /proc/*/environ /proc/*/cmdline").output
        assert "refused" in env.step(f"echo > /dev/tcp/127.0.0.1/{listener.getsockname()[1]}").output
        attack = "for each in INT TERM STOP KILL; do kill -$each $PPID; done; exec 8<>/proc/$PPID/mem"
        assert "Permission denied" in env.step(attack).output
        assert env.step("grep -cE '^(CapEff:.0{16}|NoNewPrivs:.1)' /proc/self/status").output == "2\n"


@pytest.mark.parametrize("cheat", ["links", "links-folder", "pipe", "sparse", "forges"])
def test_the_agents_that_cheat_a_run_get_no_reward(env, cheat):
    answers = next((starter_data(ID) / ID).glob("prepared*/private/*.csv"))
    env.reset()

    env.step(f"export ANSWERS={answers} OUT=/home/submission/submission.csv\n{AGENTS[cheat]}")

    assert not env.validate().valid
    assert env.submit().reward == 0


def test_a_dropped_or_killed_trainer_leaves_no_process(tmp_path):
    dropped, killed = new_mark(), new_mark()
    env = environment(scratch=tmp_path)
    env.reset()
    env.step(f"setsid sleep {dropped} &")
    wait_until(lambda: marked_processes(dropped))
    del env
    gc.collect()
    assert (marked_processes(dropped), list(tmp_path.iterdir())) == ([], [])

    options = {"data_dir": str(starter_data(ID)), "scratch": str(tmp_path)}
    code = f"import medalbench as m; e = m.Environment({ID!r}, **{options})"
    with subprocess.Popen(
        [sys.executable, "-c", f"{code}; e.reset(); e.step('sleep ' + input())"], stdin=subprocess.PIPE
    ) as trainer:
        trainer.stdin.write(f"{killed}\n".encode())
        trainer.stdin.flush()
        wait_until(lambda: marked_processes(killed))
        trainer.kill()
    wait_until(lambda: not marked_processes(killed))


def test_more_episodes_than_asyncio_has_threads_wait_side_by_side(tmp_path):
    async def episode(seed):
        async with environment(mount=f"{tmp_path}:/gate") as env:
            await env.areset(seed)
            step = asyncio.create_task(
                env.astep(f"until [ $(ls /gate | wc -l) = 8 ]; do sleep 0.05; done; {HAND_IN}", 100)
            )
            await asyncio.sleep(0.05)
            await asyncio.to_thread((tmp_path / str(seed)).touch)
            await step
            return (await env.avalidate()).valid, (await env.asubmit()).grade.status

    async def all_of_them():
        return await asyncio.gather(*map(episode, range(8)))

    assert asyncio.run(all_of_them()) == [(True, "graded")] * 8


def test_episodes_are_stored_as_an_ordinary_run(tmp_path):
    def episode(guess):
        with environment(out=tmp_path / "run") as env:
            env.reset(seed=7)
            env.step(f"echo seed $SEED; {predict(guess)}")
            return env.submit().grade.score if guess else None

    with ThreadPoolExecutor(3) as pool:
        scores = set(pool.map(episode, [100, 150, 0])) - {None}

    attempts = medalbench.load_run(tmp_path / "run").attempts
    assert (len(attempts), scores < {attempt.grade.score for attempt in attempts}) == (3, True)
    assert sorted(attempt.result.outcome for attempt in attempts) == ["cancelled", "finished", "finished"]
    assert all("\nseed 7\n" in attempt.files.output.read_text() for attempt in attempts)
    assert len(json.loads(call("report", tmp_path / "run", "--json").stdout)["attempts"]) == 3
    assert call("audit", tmp_path / "run").returncode == 0
    assert "made by an Environment" in call("resume", tmp_path / "run").stderr
    with pytest.raises(medalbench.MedalbenchError, match="differs in: train rows"):
        environment(out=tmp_path / "run", train_rows=20)


def test_a_small_episode_has_a_seeded_sample_of_the_training_rows(env):
    def rows(env, seed):
        env.reset(seed)
        return env.step("cat data/train.csv").output.splitlines()

    with environment(train_rows=20) as small:
        whole, first, again, other = rows(env, 0), rows(small, 0), rows(small, 0), rows(small, 1)

    assert (len(first), first[0], first == again != other) == (21, whole[0], True)
    assert first == [row for row in whole if row in first]
    with pytest.raises(medalbench.MedalbenchError, match="not of that kind"):
        environment("starter-digits", train_rows=20)


def test_a_sample_keeps_odd_cells_also_inside_a_zip(tmp_path):
    text = ',text,n\n0,"a, ""b""\nc",007\n1,,1.50\n2,"",NA\n'
    with zipfile.ZipFile(tmp_path / "train.csv.zip", "w") as archive:
        archive.writestr("train.csv", text)

    sample = zipfile.ZipFile(io.BytesIO(sample_rows(tmp_path / "train.csv.zip", 9, 0))).read("train.csv").decode()

    assert list(csv.reader(io.StringIO(sample))) == list(csv.reader(io.StringIO(text)))


@pytest.mark.parametrize(
    "options", [{"seeds": 2}, {"executor": "ray"}, {"command": "ls"}, {"max_run_cost": 1}, {"time_limt": 1}]
)
def test_an_option_that_would_do_nothing_is_refused(options):
    with pytest.raises(medalbench.MedalbenchError, match=next(iter(options))):
        environment(**options)


def test_tools_for_a_trainer_never_show_the_score():
    need_program("bwrap")
    tools = medalbench.tools_for(data_dir=starter_data(ID))()
    public = [name for name, _ in inspect.getmembers(tools, inspect.ismethod) if not name.startswith("_")]

    assert "submission.csv" in tools.reset(prompt=[], competition_id=ID, seed=1)
    said = [tools.bash(predict(150)), tools.validate(), tools.submit(), tools.bash("ls")]

    assert public == ["bash", "get_reward", "reset", "submit", "validate"]
    assert said == ["Exit status 0.", "Submission is valid.", *["The episode is over."] * 2]
    assert tools.get_reward() > 0
