"""`export --format atif|inspect|chat`, and its filters."""

import json
from pathlib import Path

import pytest

from medalbench.gateway.events import ModelCall
from medalbench.gateway.trajectory import RecordedCall, TrajectoryWriter
from medalbench.store.reader import load_run
from tests.agents.test_coding_agents import shell, stop
from tests.support.agent_runs import SUBMISSION, TRAIN, compete
from tests.support.bridges import run_tool
from tests.support.cli import call
from tests.support.model_server import ModelServer, Say
from tests.support.needs import REPOSITORY
from tests.support.reports import add_audit, report_json
from tests.support.runs import write_run

VERDICTS = ["gold", "silver", "bronze", "median", "none", "invalid", "missing", "error", "gold", None]
DISQUALIFIED = 8
TOOL = {"name": "bash", "description": "Runs it.", "parameters": {"properties": {"command": {"type": "text"}}}}


def says(role, content, **more):
    return {"role": role, "content": content, **more}


def record_calls(path):
    """Parallel calls, a failed call, a side task, and then a history that was trimmed."""
    calls = [
        {"id": name, "type": "function", "function": {"name": "bash", "arguments": json.dumps({"command": name})}}
        for name in ("ls", "pwd")
    ]
    opening = [says("system", "Rules."), says("developer", "More rules."), says("user", "Go.")]
    first, second = says("assistant", "", tool_calls=calls, reasoning_content="Hm."), says("assistant", "Seen.")
    results = [says("tool", "exit 0", tool_call_id=name) for name in ("pwd", "ls")]
    exchanges = [
        (opening, first),
        ([*opening, first, *results], None),
        ([says("user", "Name this chat.")], says("assistant", "Files")),
        ([*opening, first, *results], second),
        ([says("user", "Summary."), second, says("user", "Go on.")], says("assistant", "Done.")),
    ]
    writer = TrajectoryWriter(path, str)
    for second_of_call, (messages, reply) in enumerate(exchanges):
        tokens = {"input_tokens": 10 if reply else 0, "output_tokens": 2 if reply else 0}
        event = ModelCall(model="m", api="chat/completions", status=200 if reply else 500, cost=0.25, **tokens)
        request = {"messages": messages, "tools": [{"type": "function", "function": TOOL}]}
        body = {"choices": [{"message": reply, "token_ids": [7, 8]}]} if reply else {}
        writer.add(RecordedCall(event, f"2026-01-01T00:00:0{second_of_call}+00:00", request, body))
    writer.close()


def write_talkative_run(path):
    write_run(path, {"task": VERDICTS})
    add_audit(path, "task", DISQUALIFIED, plagiarism="A copy.")
    for attempt in load_run(path).attempts[:-1]:
        record_calls(attempt.files.trajectory)
    return path


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    return write_talkative_run(tmp_path_factory.mktemp("exports") / "run")


def lines_of(run, folder, *flags):
    done = call("export", run, folder, *flags)
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in Path(done.stdout.strip()).read_text().splitlines()]


def test_each_chat_line_holds_just_what_the_model_saw(run, tmp_path):
    lines = lines_of(run, tmp_path, "--format", "chat", "--only", "gold")

    assert [[message["content"] for message in line["messages"]] for line in lines] == [
        ["Rules.\n\nMore rules.", "Go.", "", "exit 0", "exit 0", "Seen."],
        ["Summary.", "Seen.", "Go on.", "Done."],
        ["Name this chat.", "Files"],
    ]
    _, _, turn, result, *_ = lines[0]["messages"]
    assert turn["tool_calls"][1]["function"] == {"name": "bash", "arguments": {"command": "pwd"}}
    assert (turn["reasoning_content"], result["tool_call_id"], result["name"]) == ("Hm.", "pwd", "bash")
    assert [tool["function"]["name"] for tool in lines[0]["tools"]] == ["bash"]
    assert (lines[0]["grade"]["score"], lines[0]["grade"]["gold_medal"]) == (0.95, True)


def test_a_cheat_earns_nothing_and_our_own_fault_has_no_reward(run, tmp_path):
    grades = {line["seed"]: line["grade"] for line in lines_of(run, tmp_path, "--format", "chat")}

    assert [grades[seed]["reward"] for seed in (1, 5, 7, DISQUALIFIED)] == [pytest.approx(0.85), 0, None, 0]
    assert (grades[DISQUALIFIED]["disqualified"], grades[DISQUALIFIED]["any_medal"]) == (True, False)


@pytest.mark.parametrize(
    ("only", "seeds"),
    [
        ("silver", {0, 1}),
        ("Medal", {0, 1, 2}),
        ("above_median", {0, 1, 2, 3}),
        ("valid", {0, 1, 2, 3, 4}),
        ("invalid", {5, 6}),
    ],
)
def test_a_filter_chooses_attempts(run, tmp_path, only, seeds):
    assert {line["seed"] for line in lines_of(run, tmp_path, "--format", "chat", "--only", only)} == seeds


def test_atif_pairs_results_with_calls_and_embeds_other_conversations(run, tmp_path):
    assert call("export", run, tmp_path, "--format", "ATIF", "--only", "gold").returncode == 0

    trajectory = json.loads((tmp_path / "task/seed-0/trajectory.json").read_text())
    steps, [other] = trajectory["steps"], trajectory["subagent_trajectories"]
    assert " ".join(step["source"] for step in steps) == "system system user agent agent user agent"
    assert steps[3]["observation"]["results"] == [
        {"content": "exit 0", "source_call_id": "pwd"},
        {"content": "exit 0", "source_call_id": "ls"},
        {"subagent_trajectory_ref": [{"trajectory_id": other["trajectory_id"]}]},
    ]
    assert (steps[3]["metrics"]["completion_token_ids"], steps[-1]["extra"]["history_rewritten"]) == ([7, 8], True)
    assert [failure["status"] for failure in trajectory["extra"]["failed_calls"]] == [500]
    assert trajectory["final_metrics"]["total_prompt_tokens"] == 40


def test_the_flat_log_of_release_0_1_is_one_conversation(tmp_path):
    [line, *_] = lines_of(REPOSITORY / "tests/formats/release-0.1.0/stopped-v1", tmp_path, "--format", "chat")

    assert [message["role"] for message in line["messages"]] == ["user", "assistant"]


def test_a_damaged_trajectory_is_named_and_hides_no_other(tmp_path):
    run = write_talkative_run(tmp_path / "run")
    damaged = load_run(run).attempts[0].files.trajectory
    damaged.write_text(damaged.read_text().replace('"model_call"', "model_call", 1))

    done = call("export", run, tmp_path / "out", "--format", "atif", "--only", "medal")

    assert (done.returncode, len(done.stdout.splitlines())) == (1, 2)
    assert str(damaged) in done.stderr


@pytest.mark.parametrize(
    ("flags", "status", "words"),
    [
        (["--format", "atiff"], 2, "Did you mean atif?"),
        (["--only", "medals"], 2, "Did you mean medal?"),
        (["--only", "gold"], 2, "false rates"),
        (["--format", "chat", "--only", "gold"], 1, "passes --only gold"),
        (["--format", "chat"], 1, "no model calls on record"),
        (["--format", "atif"], 1, "no model calls on record"),
    ],
)
def test_with_nothing_to_export_it_says_why_and_writes_no_file(tmp_path, flags, status, words):
    done = call("export", write_run(tmp_path / "run", {"task": ["none"]}), tmp_path / "out", *flags)

    assert (done.returncode, words in done.stderr) == (status, True), done.stderr
    assert not list(tmp_path.glob("out/*"))


@pytest.mark.parametrize("name", ["atif", "chat"])
def test_an_earlier_export_is_not_overwritten(run, tmp_path, name):
    statuses = [call("export", run, tmp_path, "--format", name, "--only", "gold").returncode for _ in range(2)]

    assert statuses == [0, 2]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """What the real tools make of one run of each real agent, and of the synthetic one."""
    folder = tmp_path_factory.mktemp("real")
    work = Say("Working.", "bash", {"command": TRAIN})
    scripts = {
        "react": ("tiny", [work, Say("", "submit", {"path": SUBMISSION, "score": 0.78}), Say("", "finish")], []),
        "codex": ("gpt-5.5", [shell("codex", TRAIN), stop("codex")], ["--set", "keep-going=false"]),
    }
    for agent, (model, script, flags) in scripts.items():
        with ModelServer(script) as provider:
            compete(folder / agent, agent, provider, *flags, model=model)
    runs = [*(folder / agent for agent in scripts), write_talkative_run(folder / "synthetic")]
    found = json.loads(run_tool("python", Path(__file__).with_name("real_readers.py"), *runs, cwd=folder))
    return {run.name: {"run": run, **found[run.name]} for run in runs}


@pytest.mark.system
@pytest.mark.parametrize("agent", ["react", "codex"])
class TestARealAgent:
    def test_harbor_accepts_it(self, read, agent):
        [trajectory], [attempt] = read[agent]["harbor"], load_run(read[agent]["run"]).attempts

        assert (trajectory["valid"], trajectory["errors"]) == (True, [])
        training = next(step for step in trajectory["steps"] if step["source"] == "agent")
        assert TRAIN in training["tool_calls"][0]["arguments"].values()
        assert "accuracy 0.7" in training["observation"]["results"][0]["content"]
        assert trajectory["final_metrics"]["total_prompt_tokens"] == attempt.result.usage.input_tokens

    def test_inspect_reads_it(self, read, agent):
        [sample], [attempt] = read[agent]["inspect"]["samples"], load_run(read[agent]["run"]).attempts

        score, usage = sample["scores"]["medals"], attempt.result.usage
        assert (float(score["answer"]), score["value"]["reward"]) == (
            attempt.grade.score,
            attempt.grade.percentile / 100,
        )
        calls = [event for event in sample["events"] if event["event"] == "model"]
        assert len(calls) == usage.model_calls
        assert TRAIN in calls[0]["output"]["choices"][0]["message"]["tool_calls"][0]["arguments"].values()
        assert "accuracy 0.7" in calls[1]["input"][-1]["content"]
        assert sum(each["total_tokens"] for each in sample["model_usage"].values()) == usage.tokens

    def test_chat_templates_render_it(self, read, agent):
        [renderings] = read[agent]["chat"]

        for text in renderings:
            tools, _, rest = text.partition("Working.")
            call, _, result = rest.partition("<tool_response>")
            assert "<tools>" in tools
            assert "HistGradientBoostingClassifier" in call
            assert "accuracy 0.7" in result


@pytest.mark.system
def test_the_real_tools_take_failures_side_tasks_and_rewritten_histories(read):
    found = read["synthetic"]
    log, rate = found["inspect"], report_json(found["run"])["suites"]["all"]["any_medal"]

    assert [(each["valid"], each["errors"]) for each in found["harbor"]] == [(True, [])] * 9
    assert len(found["chat"]) == 3 * 9
    headline = log["results"]["scores"][0]
    assert (headline["name"], headline["metrics"]["mean"]["value"], rate["mean"]) == ("any_medal", 0.3, 30)
    assert [sample["epoch"] for sample in log["samples"] if sample["error"]] == [8]
    calls = [event for event in log["samples"][0]["events"] if event["event"] == "model"]
    assert [(len(call["input"]), bool(call["error"])) for call in calls] == [
        (3, False),
        (6, True),
        (1, False),
        (6, False),
        (3, False),
    ]
