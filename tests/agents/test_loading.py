import subprocess

import msgspec
import pytest

from medalbench.agents import copying
from medalbench.agents.agent import Agent
from medalbench.agents.loading import load_agent
from medalbench.core.errors import UsageError
from medalbench.gateway.routes import PLACEHOLDER_KEY

CONFIG = """\
vars:
  hours: &seconds 7200
defaults: &defaults
  start: scout/run.sh
  dockerfile: scout/Dockerfile
  kwargs_type: omegaconf
  env_vars: &variables {TIME_LIMIT_SECS: *seconds, STEP_LIMIT: 9}
scout:
  <<: *defaults
  kwargs: {search.depth: 3, copy: False}
scout/dev:
  <<: *defaults
  kwargs_type: argparse
  kwargs: {max-steps: 2, token: "${{ secrets.HUB_TOKEN }}"}
  env_vars:
    <<: *variables
    OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
"""


def folder_with(path, files):
    for name, content in files.items():
        (path / name).parent.mkdir(parents=True, exist_ok=True)
        (path / name).write_bytes(content.encode())
    return path


@pytest.fixture
def scout(tmp_path):
    return folder_with(tmp_path / "scout", {"config.yaml": CONFIG, "run.sh": 'python scout.py "$@"', "Dockerfile": ""})


def test_a_folder_made_for_the_reference(scout):
    agent = load_agent(str(scout))
    assert agent.argv("/a") == ["bash", "/a/run.sh", "search.depth=3", "copy=False"]
    assert (agent.name, agent.time_limit, agent.step_limit, agent.dockerfile) == ("scout", 7200, 9, "Dockerfile")


def test_a_providers_secret_is_a_placeholder_and_another_must_be_named(scout, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "real-key")
    with pytest.raises(UsageError, match="--secret HUB_TOKEN"):
        load_agent(f"{scout}:dev").check(has_model=True)
    agent = load_agent(f"{scout}:scout/dev", secrets=["HUB_TOKEN"])
    with pytest.raises(UsageError, match="HUB_TOKEN is not set"):
        agent.check(has_model=True)
    monkeypatch.setenv("HUB_TOKEN", "real-token")
    assert agent.argv("/a")[2:] == ["--max-steps", "2", "--token", "real-token"]
    assert agent.variables()["OPENAI_API_KEY"] == PLACEHOLDER_KEY
    stored = msgspec.json.encode(agent)
    assert b"real-" not in stored
    assert msgspec.json.decode(stored, type=Agent) == agent


def test_settings_that_repeat_a_limit_follow_the_runs(tmp_path):
    config = """
vars: {day: &day 86400}
common: &common {budget: *day, cache-seconds: 86400, timeout: 86400, max_steps: 9, drafts: 9}
a:
  start: s.sh
  kwargs_type: omegaconf
  kwargs: {<<: *common, note: "${{ limits.time }}s"}
  env_vars: {TIME_LIMIT_SECS: *day, STEP_LIMIT: 9, END: *day}
"""
    agent = load_agent(str(folder_with(tmp_path, {"config.yaml": config, "s.sh": ""}))).in_run(600.0, 4)
    arguments = "budget=600 cache-seconds=86400 timeout=86400 max_steps=4 drafts=9 note=600s"
    assert agent.argv("/a")[2:] == arguments.split()
    assert agent.variables()["END"] == "600"


@pytest.mark.parametrize("kind", ["env", "anything"])
def test_any_other_kwargs_type_gives_variables(tmp_path, kind):
    config = f"a: {{start: s.sh, kwargs_type: {kind}, kwargs: {{depth: 3}}}}"
    agent = load_agent(str(folder_with(tmp_path, {"config.yaml": config, "s.sh": ""})), overrides=["width=2"])
    assert (agent.argv("/a"), agent.variables()) == (["bash", "/a/s.sh"], {"depth": "3", "width": "2"})


@pytest.mark.parametrize(
    ("url", "inside"),
    [
        ("https://api.openai.com/v1", "http://localhost:5000/v1"),
        ("https://api.anthropic.com", "http://localhost:5000"),
        ("https://openrouter.ai/api/v1/", "http://localhost:5000/v1/"),
        ("https://generativelanguage.googleapis.com/v1beta/openai/", "http://localhost:5000/v1/"),
        ("https://llm.example.org/serve/v1", "http://localhost:5000/v1"),
        ("https://llm.example.org", "http://localhost:5000/v1"),
        ("https://api.openai.com.example.org/v1", None),
        ("http://localhost:8000/v1", None),
    ],
)
def test_a_models_address_leads_to_the_gateway_or_is_refused(tmp_path, url, inside):
    config = f"a: {{start: s.sh, kwargs_type: argparse, kwargs: {{base-url: '{url}'}}, env_vars: {{LLM: '{url}'}}}}"
    agent = load_agent(str(folder_with(tmp_path, {"config.yaml": config, "s.sh": ""})))
    agent = agent.in_run(60, None, ["https://llm.example.org/serve/v1"])
    if inside:
        agent.check(has_model=True, offline=True)
        assert agent.argv("/a")[-1] == agent.variables()["LLM"] == inside
    else:
        with pytest.raises(UsageError, match="--model-url"):
            agent.check(has_model=True, offline=True)


def test_set_changes_arguments_and_variables(scout):
    agent = load_agent(str(scout), overrides=["search.depth=5", "note=a=b c", "STEP_LIMIT=4", "DEBUG=1"])
    assert agent.argv("/a")[2:] == ["search.depth=5", "copy=False", "note=a=b c"]
    assert (agent.step_limit, agent.variables()["DEBUG"]) == (4, "1")
    assert load_agent("react", overrides=["max_tokens=5"]).kwargs["max-tokens"] == "5"
    assert load_agent(command="true", overrides=["depth=2"]).variables() == {"depth": "2"}


@pytest.mark.parametrize(
    ("files", "typed"),
    [
        ({"my agent.py": "print('ran')", "neighbour.csv": ""}, "my agent.py"),
        ({"go": "#!/bin/sh\necho ran"}, "go"),
        ({"start.sh": "echo ran", "config.yaml": "learning_rate: 0.1"}, ""),
        ({"main.py": "import helper", "helper.py": "print('ran')"}, ""),
        ({"config.yaml": "start: bin/go.py", "bin/go.py": "print('ran')"}, "config.yaml"),
    ],
)
def test_a_script_or_folder_runs_from_its_copy(tmp_path, files, typed):
    agent = load_agent(str(folder_with(tmp_path / "mine", files) / typed))
    agent.copy_to(tmp_path / "copy")
    assert subprocess.run(agent.argv(str(tmp_path / "copy")), capture_output=True, text=True).stdout == "ran\n"
    assert not (tmp_path / "copy" / "neighbour.csv").exists()


@pytest.mark.parametrize(
    ("deaf", "listening"),
    [
        ({"start.sh": 'python "$AGENT_DIR/go.py"'}, {"start.sh": 'python "$AGENT_DIR/go.py" "$@"'}),
        ({"main.py": "import options"}, {"options.py": "import argparse\nargparse.ArgumentParser().parse_args()"}),
    ],
)
def test_an_argument_that_the_agent_would_never_read_is_refused(tmp_path, deaf, listening):
    with pytest.raises(UsageError, match=r"reads no arguments(.|\n)*DEPTH=VALUE"):
        load_agent(str(folder_with(tmp_path, deaf)), overrides=["depth=3"])
    assert load_agent(str(folder_with(tmp_path, listening)), overrides=["depth=3"]).kwargs == {"depth": "3"}


def test_the_copy_leaves_out_keys_answers_runs_and_environments(tmp_path):
    private = [".env", ".git/config", "venv/pyvenv.cfg", "old/run.json", "old/attempts/x", "out/x"]
    answers = ["data/c/prepared/public/a", "data/c/prepared/private/a"]
    source = folder_with(tmp_path / "mine", dict.fromkeys(["start.sh", "lib/a.py", *private, *answers], "x"))
    (source / "link").symlink_to(source / answers[1])
    agent = load_agent(str(source))
    digest = agent.copy_to(tmp_path / "copy", exclude=[source / "out"])
    assert sorted(path.name for path in (tmp_path / "copy").rglob("*")) == ["a.py", "lib", "link", "start.sh"]
    assert (tmp_path / "copy" / "link").is_symlink()
    assert agent.copy_to(tmp_path / "again", exclude=[source / "out"]) == digest
    (source / "lib/a.py").write_text("y")
    assert agent.copy_to(tmp_path / "changed", exclude=[source / "out"]) != digest


def test_a_huge_folder_is_refused_before_anything_is_copied(tmp_path, scout):
    with (scout / "weights.bin").open("wb") as file:
        file.truncate(copying.MAX_BYTES + 1)
    with pytest.raises(UsageError, match="--mount"):
        load_agent(str(scout)).copy_to(tmp_path / "copy")
    assert not (tmp_path / "copy").exists()


def test_an_agent_from_another_package(tmp_path, monkeypatch):
    files = {
        "their_agent/start.sh": "",
        "their-1.dist-info/METADATA": "Name: their\nVersion: 1",
        "their-1.dist-info/entry_points.txt": "[medalbench.agents]\ntheirs = their_agent\nbroken = absent_module",
    }
    monkeypatch.syspath_prepend(folder_with(tmp_path, files))
    assert (load_agent("theirs").name, load_agent("theirs").source) == ("theirs", str(tmp_path / "their_agent"))
    with pytest.raises(UsageError, match="absent_module"):
        load_agent("broken")


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"notes.md": ""}, "Add a start.sh"),
        ({"start.sh": "true\r\n"}, "Windows line ends"),
        ({"config.yaml": "a: [1"}, "not valid YAML"),
        ({"config.yaml": "a: {start: ../../run.sh}"}, "which is not in"),
        ({"config.yaml": "a: {start: s.sh, privileged: true}", "s.sh": ""}, "privileged"),
        ({"config.yaml": "a: {start: s.sh, kwargs: {x: 1}}", "s.sh": ""}, "Add kwargs_type"),
        ({"main.py": "", "pyproject.toml": "[project"}, "not a valid project file"),
        ({"config.yaml": "a: {start: s.sh}\nb: {start: s.sh}", "s.sh": ""}, "several agents: a, b"),
    ],
)
def test_a_wrong_folder_is_explained(tmp_path, files, words):
    with pytest.raises(UsageError, match=words):
        load_agent(str(folder_with(tmp_path / "mine", files)))


@pytest.mark.parametrize(
    ("call", "words"),
    [
        ({}, "either --agent or --command"),
        ({"agent": "dummy", "command": "true"}, "either --agent or --command"),
        ({"agent": "raect"}, "Did you mean react"),
        ({"agent": "./absent.py"}, "no agent at"),
        ({"agent": "react"}, "--model NAME"),
        ({"agent": "react", "overrides": ["temprature=1"]}, "Did you mean temperature"),
        ({"agent": "react", "overrides": ["temperature=warm"]}, "a number"),
        ({"agent": "react", "overrides": ["tools=maybe"]}, "true or false"),
        ({"agent": "react", "overrides": ["temperature"]}, "KEY=VALUE"),
        ({"agent": "dummy", "overrides": ["OPENAI_API_KEY=hunter3"]}, "would store"),
        ({"agent": "react", "overrides": ["TEMPERATURE=warm"]}, "a number"),
        ({"agent": "baseline", "overrides": ["depth=3"]}, "Its settings are: none"),
        ({"agent": "dummy", "overrides": ["SEED=3"]}, "--seeds"),
        ({"command": "true", "overrides": ["OPENAI_BASE_URL=http://localhost:8000"]}, "--model-url"),
        ({"agent": "dummy", "secrets": ["TOKEN=hunter3"]}, "never its value"),
        ({"agent": "dummy", "secrets": ["OPENAI_API_KEY"]}, "stays on the host"),
    ],
)
def test_a_wrong_call_is_explained(call, words):
    with pytest.raises(UsageError, match=words) as raised:
        load_agent(**call).check(has_model=False)
    assert "hunter3" not in str(raised.value)
