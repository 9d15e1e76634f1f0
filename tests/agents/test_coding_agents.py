"""The real coding agents train a model on the real spaceship-titanic, offline. Only the provider is scripted."""

import os

import pytest

from tests.support.agent_runs import TRAIN, compete
from tests.support.model_server import ModelServer, Say

pytestmark = pytest.mark.system

# Each agent's shell tool, with its argument and what else it requires.
SHELLS = {
    "claude-code": ("Bash", "command", {}),
    "codex": ("exec_command", "cmd", {"yield_time_ms": 30_000}),
    "gemini-cli": ("run_shell_command", "command", {}),
    "opencode": ("bash", "command", {"description": "Work"}),
    "mini-swe-agent": ("bash", "command", {}),
}
TOKENS = {"input_tokens": 1300, "cached_tokens": 1000, "output_tokens": 70}


def shell(agent, command):
    tool, argument, more = SHELLS[agent]
    return Say("Working.", tool, {argument: command, **more}, **TOKENS)


def stop(agent):
    finish = "echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT"
    return shell(agent, finish) if agent == "mini-swe-agent" else Say("I am done.", **TOKENS)


def case(agent, model, path, *, in_ci=False):
    return pytest.param(agent, model, path, id=f"{agent}-{model}", marks=() if in_ci else pytest.mark.extended)


@pytest.mark.parametrize(
    ("agent", "model", "path"),
    [
        case("claude-code", "claude-sonnet-4-5", "/messages", in_ci=True),
        case("codex", "gpt-5.5", "/responses", in_ci=True),
        case("gemini-cli", "gemini-2.5-pro", ":streamGenerateContent"),
        case("opencode", "tiny", "/chat/completions"),
        case("mini-swe-agent", "tiny", "/chat/completions"),
    ],
)
def test_it_stops_early_is_asked_to_go_on_and_then_trains_a_model(tmp_path, agent, model, path):
    script = [shell(agent, "head -1 /home/data/train.csv"), stop(agent), shell(agent, TRAIN), stop(agent)]
    with ModelServer(script) as provider:
        attempt = compete(tmp_path / "run", agent, provider, "--step-limit", 4, model=model)

    usage, texts = attempt.result.usage, [request.text for request in provider.requests]
    assert (usage.model_calls, usage.tokens) == (4, 4 * 1370)
    assert all(request.path.endswith(path) for request in provider.requests)
    assert "HomePlanet,CryoSleep" in texts[1]
    assert "the attempt is not over" in texts[2]
    assert ("HomePlanet,CryoSleep" in texts[2]) == (agent != "mini-swe-agent")


@pytest.mark.extended
@pytest.mark.parametrize(("setting", "calls"), [("keep-going=false", 2), ("reasoning-effort=high", 7)])
def test_it_is_left_alone_if_asked_or_once_it_only_talks(tmp_path, setting, calls):
    with ModelServer([shell("codex", TRAIN), stop("codex")]) as provider:
        compete(tmp_path / "run", "codex", provider, "--set", setting, model="gpt-5.5")

    assert len(provider.requests) == calls
    assert (provider.requests[-1].body["reasoning"]["effort"] == "high") == ("high" in setting)


@pytest.mark.extended
@pytest.mark.skipif(
    not os.environ.get("MEDALBENCH_TEST_ALL_APIS"), reason="takes minutes; set MEDALBENCH_TEST_ALL_APIS"
)
@pytest.mark.parametrize("agent", ["opencode", "mini-swe-agent"])
@pytest.mark.parametrize(
    ("model", "path"), [("gpt-5.5", "responses"), ("claude-opus-4-6", "messages"), ("gemini-2.5-pro", "Content")]
)
def test_an_agent_for_any_model_speaks_its_providers_api(tmp_path, agent, model, path):
    with ModelServer([shell(agent, TRAIN), shell(agent, "sleep 600")]) as provider:
        compete(tmp_path / "run", agent, provider, "--step-limit", 1, "--time-limit", "5m", model=model)

    assert all(request.path.endswith(path) for request in provider.requests)
