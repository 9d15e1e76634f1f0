"""`medalbench tasks`, and the real Harbor on what it writes."""

import json
import shutil
import tomllib

import pytest

import medalbench
from medalbench.grading import reward_of
from medalbench.integrations.harbor import verifier
from tests.support.agent_runs import STARTER, SUBMISSION, TITANIC, TRAIN, titanic_data
from tests.support.authoring import Workshop, houses
from tests.support.bridges import run_tool
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.needs import need_program


def export(out, competition, data, *flags):
    done = call("tasks", "-c", competition, "--format", "harbor", "--out", out, "--data-dir", data, *flags)
    assert (done.returncode, done.stdout) == (0, f"{out / competition}\n"), done.stderr
    return out / competition


def contents(*folders):
    return {path: path.read_bytes() for folder in folders for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def task(tmp_path_factory):
    limits = ("--time-limit", "10m", "--cpus", 2, "--memory", "3G", "--image", "python:3.12")
    return export(tmp_path_factory.mktemp("tasks"), STARTER, starter_data(STARTER), *limits)


def test_a_task_is_offline_and_states_its_limits(task):
    config = tomllib.loads((task / "task.toml").read_text())
    agents, verifiers = config["environment"], config["verifier"]["environment"]

    assert (agents["network_mode"], verifiers["network_mode"]) == ("no-network", "no-network")
    assert (config["verifier"]["environment_mode"], config["artifacts"]) == ("separate", [SUBMISSION])
    assert (config["agent"]["timeout_sec"], agents["cpus"], agents["memory_mb"]) == (600, 2, 3072)
    assert (task / "environment/Dockerfile").read_text().startswith("FROM python:3.12\n")
    told = (task / "instruction.md").read_text()
    assert ("- Time: 10m" in told, "validate_submission" in told, "localhost" in told) == (True, False, False)


def test_only_the_verifier_has_the_answers_and_our_source(task):
    answers = set(contents(starter_data(STARTER) / STARTER / "prepared/private").values())
    for_the_agent = contents(task / "environment", task / "solution")

    assert answers and answers <= set(contents(task / "tests").values())
    assert answers.isdisjoint(for_the_agent.values())
    assert not [path for path in for_the_agent if "medalbench" in path.relative_to(task).parts]


def test_the_prepared_data_is_left_as_it_was(tmp_path):
    data = shutil.copytree(starter_data(STARTER), tmp_path / "data")
    before = contents(data)

    task = export(tmp_path / "tasks", STARTER, data, "--description", "obfuscated")

    assert contents(data) == before
    assert json.loads((task / "environment/home/task.json").read_text())["competition_id"] is None


@pytest.mark.parametrize(
    ("flags", "words"),
    [
        (["-c", STARTER], "is there already"),
        (["-c", TITANIC], "medalbench prepare"),
        (["-c", TITANIC, "--format", "harbour"], "Did you mean harbor?"),
        (["-c", TITANIC, "--image", "a\nRUN b"], "not the name of an image"),
    ],
)
def test_a_wrong_call_writes_nothing(task, flags, words):
    done = call("tasks", "--out", task.parent, "--data-dir", starter_data(STARTER), *flags)

    assert (done.returncode, words in done.stderr) == (2, True), done.stderr
    assert list(task.parent.iterdir()) == [task]


@pytest.fixture
def verify(task, tmp_path, monkeypatch):
    """Runs the verifier here, with the container's folders under `tmp_path`."""
    shutil.copytree(task / "tests/data", tmp_path / "data")
    (tmp_path / "spec.json").write_text((task / "tests/spec.json").read_text().replace("/tests", str(tmp_path)))
    (tmp_path / "submission").mkdir()
    for name in ("TESTS", "RESULTS", "HOME"):
        monkeypatch.setattr(verifier, name, tmp_path)
    return lambda: (verifier.main(), json.loads((tmp_path / "reward.json").read_text()))[1]


def test_no_file_and_a_link_to_the_answers_earn_nothing(verify, tmp_path):
    answers, submission = next(tmp_path.glob("data/*/*/private/test.csv")), tmp_path / "submission/submission.csv"

    assert set(verify().values()) == {0}
    submission.symlink_to(answers)
    assert set(verify().values()) == {0}
    submission.unlink()
    shutil.copy(answers, submission)
    assert verify()["gold_medal"] == 1


def test_a_fault_of_ours_leaves_no_reward(verify, tmp_path):
    shutil.rmtree(next(tmp_path.glob("data/*/*/private")))

    with pytest.raises(SystemExit, match="not prepared"):
        verify()
    assert not (tmp_path / "reward.json").exists()


@pytest.mark.system
def test_the_real_harbor_lints_and_runs_tasks_and_gives_our_reward(tmp_path):
    need_program("bwrap")
    workshop, tasks = Workshop(tmp_path / "workshop"), tmp_path / "tasks"
    workshop.new(houses(), "price", "--ladder-time", "2s")
    places = {
        TITANIC: {"data_dir": titanic_data()},
        "own": {"data_dir": workshop.data, "competitions_dir": workshop.out},
    }
    export(tasks, "own", workshop.data, "--competitions-dir", workshop.out)
    (export(tasks, TITANIC, titanic_data()) / "solution/solve.sh").write_text(f"#!/bin/bash\n{TRAIN}\n")

    run_tool("harbor", "lint", *tasks.iterdir(), cwd=tmp_path)
    environment = "tests.integrations.harbor_on_bubblewrap:Bubblewrap"
    run_tool("harbor", "run", "-p", tasks, "-a", "oracle", "--env", environment, "-o", "jobs", "-y", cwd=tmp_path)

    rewards = {}
    for path in tmp_path.glob("jobs/*/*/result.json"):
        trial = json.loads(path.read_text())
        assert trial["exception_info"] is None, [log.read_text() for log in path.parent.rglob("*.txt")]
        name, [submission] = trial["task_name"].removeprefix("medalbench/"), path.parent.rglob("submission.csv")
        ours, rewards[name] = medalbench.grade(submission, name, **places[name]), trial["verifier_result"]["rewards"]
        assert (rewards[name]["reward"], rewards[name]["valid_submission"]) == (reward_of(ours), 1)
        assert json.loads((path.parent / "verifier/grade.json").read_text())["score"] == ours.score
    print(rewards)
    assert rewards.keys() == places.keys()
    assert 0.1 < rewards[TITANIC]["reward"] < 1
