"""The real Inspect, with its mock model, on our task and in our sandbox."""

import json
from pathlib import Path

import pytest

from medalbench.store.reader import load_run
from tests.support.agent_runs import STARTER, SUBMISSION, TITANIC, titanic_data, titanic_script
from tests.support.bridges import run_tool
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.needs import need_program

pytestmark = pytest.mark.system

SCRIPT = Path(__file__).with_name("with_inspect.py")
# The sandbox has one user, and no root.
GAPS = {"test_exec_as_user", "test_read_file_as_user", "test_write_file_as_user"}


def results_of_tools(sample):
    return [message["content"] for message in sample["messages"] if message["role"] == "tool"]


def test_inspect_eval_with_another_solver_gives_our_score(tmp_path):
    need_program("bwrap")
    (tmp_path / "train.py").write_text(titanic_script("/home/data", SUBMISSION))
    options = [f"competitions={TITANIC}", f"data_dir={titanic_data()}", "out=run"]

    run_tool(
        *("inspect", "eval", "medalbench/mle_bench", *(word for option in options for word in ("-T", option))),
        *("--model", "mockllm/model", "--solver", f"{SCRIPT}@scripted", "-S", f"code_file={tmp_path / 'train.py'}"),
        *("--log-dir", "logs", "--log-format", "json", "--display", "plain"),
        cwd=tmp_path,
    )

    log = json.loads(next(tmp_path.glob("logs/*_mle-bench_*.json")).read_text())
    assert log["status"] == "success", log["error"]
    [sample], [attempt] = log["samples"], load_run(tmp_path / "run").attempts
    ours = json.loads(call("grade-sample", attempt.files.submission, TITANIC, "--data-dir", titanic_data()).stdout)
    score, means = sample["scores"]["medals"], {each["name"]: each["metrics"] for each in log["results"]["scores"]}
    print(score["answer"], score["value"])
    assert float(score["answer"]) == ours["score"] > 0.75
    assert score["value"]["reward"] == means["reward"]["mean"]["value"] == ours["percentile"] / 100
    assert results_of_tools(sample)[1] == "Submission is valid."


def test_a_wrong_call_names_the_next_step(tmp_path):
    printed = run_tool("inspect", "eval", "medalbench/mle_bench", "--model", "mockllm/model", cwd=tmp_path, status=1)

    assert "-T suite=starter" in printed


@pytest.fixture(scope="module")
def found(tmp_path_factory):
    need_program("bwrap")
    return json.loads(run_tool("python", SCRIPT, STARTER, starter_data(STARTER), cwd=tmp_path_factory.mktemp("eval")))


def test_an_epoch_is_a_seed_in_a_sandbox_without_answers_or_network(found):
    assert len(found["epochs"]) == 2
    for seed, sample in enumerate(found["epochs"]):
        seen, verdict, *_ = results_of_tools(sample)

        assert "No such file or directory" in seen
        assert seen.split()[-3:] == ["seed", str(seed), "lo"]
        assert "There is no file" in verdict
        assert any("What to hand in" in message["content"] for message in sample["messages"][:2])
        assert set(sample["scores"]["medals"]["value"].values()) == {0}


def test_at_the_time_limit_the_solver_ends_and_its_file_is_scored(found):
    [sample] = found["late"]

    assert (sample["error"], sample["metadata"]["outcome"]) == (None, "timed_out")
    assert sample["scores"]["medals"]["value"]["valid_submission"] == 1


def test_the_sandbox_passes_inspects_self_check_but_for_other_users(found):
    failures = found["self_check"]["failures"]
    print(found["self_check"])

    assert found["self_check"]["checks"] > 40
    assert failures.keys() == GAPS, failures
    assert all("SandboxUserUnsupportedError" in failure for failure in failures.values())
