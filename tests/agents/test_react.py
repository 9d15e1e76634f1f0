"""The loop itself, with a real shell and a real gateway but no sandbox."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from medalbench.agents.loading import load_agent
from medalbench.core.records import Verdict
from tests.support.gateway import serve, settings_for
from tests.support.model_formats import signature
from tests.support.model_server import Fail, ModelServer, Say

TARGET = "$SUBMISSION_DIR/submission.csv"


def bash(command):
    return Say("", "bash", {"command": command})


def submit(path, score):
    return Say("", "submit", {"path": path, "score": score})


@pytest.fixture
def react(tmp_path):
    def run(script, *settings, model="tiny", lower_is_better=False, description="Predict y.", **limits):
        agent = load_agent("react", overrides=settings)
        agent.copy_to(tmp_path / "agent")
        (tmp_path / "task.json").write_text(json.dumps({"metric": {"lower_is_better": lower_is_better}}))
        (tmp_path / "instructions.txt").write_text("The rules.")
        (tmp_path / "description.md").write_text(description)
        places = dict.fromkeys(["HOME", "DATA_DIR", "CODE_DIR", "SUBMISSION_DIR"], tmp_path)
        places |= {"AGENT_DIR": tmp_path / "agent", "PATH": f"{Path(sys.executable).parent}:{os.defpath}"}
        with (
            ModelServer(script) as provider,
            serve(tmp_path, settings_for(provider, models=[model]), validate=judge) as served,
        ):
            variables = agent.variables() | served.settings.variables(served.url) | places | limits
            done = subprocess.run(agent.argv(tmp_path / "agent"), env=variables, capture_output=True, text=True)
        assert "Traceback" not in done.stderr, done.stderr
        done.requests = provider.requests
        done.submission = next((path.read_text().strip() for path in tmp_path.glob("submission.csv")), None)
        return done

    return run


def judge(path):
    return Verdict(path.read_text().startswith("valid"), "It lacks the column id.")


@pytest.mark.parametrize(("lower_is_better", "best"), [(False, "valid 2"), (True, "valid 1")])
def test_the_best_valid_submission_is_left(react, lower_is_better, best):
    script = [
        bash("echo valid 1 > a.csv; echo valid 2 > b.csv; echo valid 3 > c.csv; echo broken > d.csv"),
        *(submit("a.csv", 0.1), submit("b.csv", 0.9), submit("c.csv", 0.5), submit("c.csv", "nan")),
        *(submit("d.csv", 1), submit("d.csv", 0), submit("absent.csv", 1)),
        *(bash(f"echo valid 4 > {TARGET}"), bash(f"rm {TARGET}")),
        Say("", "finish"),
    ]
    done = react(script, lower_is_better=lower_is_better)
    assert (done.returncode, done.submission) == (0, best)
    assert "It lacks the column id." in done.requests[-1].text


def test_a_better_file_written_over_the_best_can_be_submitted(react):
    script = [bash(f"echo valid 1 > {TARGET}"), submit("submission.csv", 0.1), bash(f"echo valid 2 > {TARGET}")]
    assert react([*script, submit("submission.csv", 0.2), "FINISH"]).submission == "valid 2"


def test_it_works_without_tool_calls(react):
    script = [
        Fail(400, "This model does not support tools."),
        "I should think first.",
        "```python\nprint('valid', file=open('a.csv', 'w'))\n```\n```text\nrm a.csv\n```",
        "```\nSUBMIT a.csv 0.5\n```",
        "I will not FINISH yet.\n```bash\necho $((6 * 7))\n```",
        "**FINISH**",
    ]
    done = react(script)
    assert (done.returncode, done.submission) == (0, "valid")
    assert [bool(request.tools) for request in done.requests] == [True] + [False] * 5
    assert "42\n[Exit status 0" in done.requests[-1].text


def test_it_knows_and_keeps_its_steps(react):
    done = react([Say("", "unknown", {"x": 1}), bash("true")], STEP_LIMIT="3", TIME_LIMIT_SECS="7200")
    assert len(done.requests) == 3
    assert "Nothing was done" in done.requests[1].text
    assert done.requests[-1].body["messages"][-1]["content"].endswith("min and 1 steps.")


def test_it_gives_up_on_a_model_that_never_acts(react):
    assert len(react(["Hmm."]).requests) == 5


def test_it_is_warned_once_before_it_finishes_empty_handed(react):
    done = react(["FINISH"])
    assert len(done.requests) == 2
    assert "no valid submission" in done.requests[1].text


def test_a_hung_or_loud_command_does_not_stop_it(react):
    script = [bash(f"echo valid > {TARGET}"), bash(f"echo half > {TARGET}; seq 200000; sleep 600"), "FINISH"]
    done = react(script, "command-timeout=2")
    assert done.submission == "valid"
    assert "Stopped for time" in done.requests[-1].text
    assert len(done.requests[-1].text) < 12_000


def test_a_long_history_is_cut_to_fit_the_model(react):
    def model(request):
        return Fail(400, "Exceeds the context size.") if len(request.text) > 9000 else bash("seq 1000")

    done = react(model, description="word " * 5000, STEP_LIMIT="6")
    assert done.returncode == 0
    assert done.stdout.count("=== Step") == 6
    assert "999\n1000" in done.requests[-1].text


def test_a_passing_error_is_waited_out_and_a_lasting_one_is_told(react):
    renamed = Fail(400, "Unsupported parameter: 'max_tokens'. Use 'max_completion_tokens'.")
    done = react([renamed, Fail(503), bash(f"echo valid > {TARGET}"), Fail(401, "Wrong key.")], "max-tokens=9")
    assert (done.returncode, done.submission) == (1, "valid")
    assert "Wrong key." in done.stderr
    assert done.requests[-1].body["max_completion_tokens"] == 9


APIS = {"tiny": "completions", "gpt-5.5": "responses", "claude-opus-4-6": "messages", "gemini-3-pro": "generateContent"}


@pytest.mark.parametrize("model", APIS)
def test_it_speaks_the_models_own_api_and_keeps_its_reasoning(react, model):
    first = Say(
        "Look.", "bash", {"command": "echo $((6 * 7))"}, reasoning="Hmm.", more_calls=[("bash", {"command": ""})]
    )
    script = [first, bash(f"echo valid > {TARGET}"), Say("", "finish")]

    done = react(script, "reasoning-effort=high", model=model)

    assert (done.returncode, done.submission) == (0, "valid")
    assert all(request.path.endswith(APIS[model]) for request in done.requests)
    last = done.requests[-1]
    assert signature(first) in last.text
    assert "42\n[Exit status 0" in last.text
    assert '"high"' in json.dumps(last.body)


def test_each_prompt_extends_the_last_and_is_marked_for_the_cache(react):
    claude, gpt = (react([bash("true")], model=model, STEP_LIMIT="3").requests for model in ("claude-x", "gpt-5"))

    def marked(request):
        return [
            number for number, turn in enumerate(request.body["messages"]) if "cache_control" in turn["content"][-1]
        ]

    assert [marked(request) for request in claude] == [[0], [0, 2], [2, 4]]
    assert len({request.body["prompt_cache_key"] for request in gpt}) == 1
    assert gpt[2].text.startswith(gpt[1].text)


@pytest.mark.parametrize(
    ("model", "refusal", "api"),
    [
        ("claude-x", Fail(404, "Not found."), "completions"),
        ("coder", Fail(404, "This model is only supported in v1/responses."), "responses"),
    ],
)
def test_it_turns_to_the_api_that_the_server_has(react, model, refusal, api):
    done = react(lambda request: bash("true") if request.path.endswith(api) else refusal, model=model, STEP_LIMIT="2")

    assert [request.path.endswith(api) for request in done.requests] == [False, True, True]


def test_a_setting_that_the_model_refuses_is_not_dropped(react):
    done = react([Fail(400, "Unsupported parameter: 'temperature'."), "FINISH"], "temperature=0.2")

    assert (done.returncode, len(done.requests)) == (1, 1)


def test_its_notes_carry_over_while_the_context_stays_bounded(react):
    def model(request):
        if "Write the notes" not in request.text:
            return bash("seq 500")
        return "Tally: I" + "".join(re.findall(r"Tally: (I+)", request.text))

    done = react(model, "max-context=12000", STEP_LIMIT="24")

    assert done.stdout.count("=== Step") == 24
    assert max(len(request.text) for request in done.requests) < 16_000
    assert re.findall(r"Tally: (I+)", done.requests[-1].text) == ["I" * done.stdout.count("=== Notes")]
    assert done.stdout.count("=== Notes") > 2
