"""The real scaffolds train a real model on the real spaceship-titanic. Only the language model is scripted.

OpenHands runs with MEDALBENCH_TEST_OPENHANDS=1, and MLAB with MEDALBENCH_TEST_MLAB=PATH/TO/MLAgentBench.
"""

import json
import os
import re

import pytest

from medalbench.gateway.events import Validation
from tests.support.agent_runs import INSTALLED, SUBMISSION, TRAIN, compete, events_of, run_one, titanic_script
from tests.support.cli import medalbench
from tests.support.model_server import Fail, ModelServer, Say

pytestmark = pytest.mark.system


def opted_in(variable):
    return os.environ.get(variable) or pytest.skip(f"runs only with {variable} set")


def build(*arguments):
    done = medalbench("build", *arguments, env=INSTALLED, timeout=540)
    assert done.returncode == 0, done.stderr


def test_react(tmp_path):
    script = [
        Say("Train.", "bash", {"command": TRAIN}),
        Say("", "submit", {"path": SUBMISSION, "score": 0.78}),
        Say("", "finish"),
    ]
    with ModelServer(script) as provider:
        compete(tmp_path / "run", "react", provider)


def test_aide_keeps_its_best_valid_node(tmp_path):
    drafts = iter(
        [
            titanic_script("input", "working/submission.csv"),
            titanic_script("input", SUBMISSION, columns=["Age"]),
            "print('accuracy 0.99')",
            "raise ValueError('accuracy 1')",
        ]
    )
    troubles = iter([Fail(429, headers={"Retry-After": "1"}), "It looks fine to me."])

    def review(request):
        accuracy = json.loads(re.findall(r"accuracy ([\d.]+)", request.text)[-1])
        verdict = {"is_bug": False, "summary": "Ran.", "metric": accuracy, "lower_is_better": accuracy < 0.7}
        return next(troubles, None) or Say("", "submit_review", verdict)

    with (
        ModelServer(lambda request: f"A plan.\n```python\n{next(drafts)}\n```") as coder,
        ModelServer(review) as reviewer,
    ):
        second = ["--model", "judge", "--model-url", f"judge={reviewer.url}"]
        attempt = compete(tmp_path / "run", "aide", coder, "--step-limit", 4, *second, model="gpt-4o")
    assert [event.valid for event in events_of(attempt, Validation)] == [True, True]
    assert "and 1 steps" in coder.requests[-1].text
    assert "HomePlanet" in coder.requests[0].text
    assert {request.body["model"] for request in reviewer.requests} == {"judge"}


def test_aide_on_the_responses_api_names_no_competition_in_an_obfuscated_task(tmp_path):
    def model(request):
        if not request.path.endswith("/responses"):
            return Fail(404, "This model is only supported in v1/responses.")
        if "temperature" in request.body:
            return Fail(400, "Unsupported parameter: 'temperature'.")
        review = Say("", "submit_review", {"is_bug": False, "summary": "A copy.", "metric": 0.5})
        return review if request.tools else f"A plan.\n```python\n{copy}\n```"

    copy = "import shutil\nshutil.copy('input/sample_submission.csv', 'working/submission.csv')"
    flags = ["--agent", "aide", "--description", "obfuscated", "--step-limit", 2, "--set", "agent.search.num_drafts=1"]
    with ModelServer(model) as provider:
        attempt = run_one(tmp_path / "run", *flags, provider=provider, model="coder", env=INSTALLED)

    prompts = "\n".join(request.text for request in provider.requests)
    assert (attempt.result.outcome, attempt.grade.status) == ("finished", "graded")
    assert "previously developed" in prompts
    assert not re.findall(r"(?i)kaggle|a competition|this competition|breast-cancer", prompts)


@pytest.mark.extended
@pytest.mark.parametrize("model", ["tiny", "claude-sonnet-4-5"])
def test_openhands_goes_on_after_a_plain_message(tmp_path, model):
    opted_in("MEDALBENCH_TEST_OPENHANDS")
    create = {"command": "create", "path": "/home/code/train.py", "file_text": titanic_script("/home/data", SUBMISSION)}
    script = [
        Say("Write.", "file_editor", create),
        "Shall I train it now?",
        Say("Train.", "terminal", {"command": "python train.py", "timeout": 300}),
        Say("Check.", "terminal", {"command": f"bash /home/validate_submission.sh {SUBMISSION}"}),
        Say("Done.", "finish", {"message": "Done."}),
    ]
    with ModelServer(script) as provider:
        compete(tmp_path / "run", "openhands", provider, "--set", "remind-every=2", model=model)
    assert len(provider.requests) == 5
    assert "Go on by yourself" in provider.requests[2].text
    assert "and 498 steps" in provider.requests[-1].text
    assert "Submission is valid" in provider.requests[-1].text


def test_mlab(tmp_path):
    def act(action, **arguments):
        notes = "Reflection: -\nResearch Plan and Status: -\nFact Check: -\nThought: -"
        return f"{notes}\nAction: {action}\nAction Input: {json.dumps(arguments)}"

    build("mlab", "--source", opted_in("MEDALBENCH_TEST_MLAB"))
    script = [
        act("List Files", dir_path="data/"),
        "Not in the format.",
        act("Edit Script (AI)", script_name="train.py", edit_instruction="Train.", save_name="train.py"),
        f"```python\n{titanic_script('data', 'submission/submission.csv')}```",
        act("Execute Script", script_name="train.py"),
        act("Validate Submission", file_name="submission/submission.csv"),
        act("Final Answer", final_answer="Done."),
    ]
    with ModelServer(script) as provider:
        compete(tmp_path / "run", "mlab", provider, model="gpt-5-codex")
    assert all(request.path.endswith("/responses") for request in provider.requests)
    assert "train.csv" in provider.requests[1].text.rpartition("Observation:")[2]
    assert "Submission is valid.\nLeft: " in provider.requests[-1].text
