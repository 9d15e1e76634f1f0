import subprocess

import pytest

from medalbench.agents.installing import install
from medalbench.agents.loading import load_agent
from medalbench.core.errors import MedalbenchError, UsageError


def agent_that_installs(tmp_path, section):
    (tmp_path / "start.sh").touch()
    (tmp_path / "config.yaml").write_text(f"scout: {{start: start.sh, install: {{python: '3.11', {section}}}}}")
    return load_agent(str(tmp_path))


def test_a_checkout_is_installed_once_and_then_found(tmp_path):
    agent = agent_that_installs(tmp_path, "checkout: Scout")
    (tmp_path / "clone/Scout").mkdir(parents=True)
    (tmp_path / "clone/Scout/__init__.py").write_text("print('imported')")
    for attempt in (agent.installation, lambda: install(agent), lambda: install(agent, tmp_path)):
        with pytest.raises(UsageError, match=r"medalbench build .* --source PATH/TO/Scout"):
            attempt()

    installation = install(agent, tmp_path / "clone")

    python = agent.variables()["AGENT_PYTHON"]
    assert subprocess.run([python, "-c", "import Scout"], capture_output=True, text=True).stdout == "imported\n"
    assert any(installation.python.resolve().is_relative_to(folder) for folder in installation.folders)
    assert install(agent) == installation


def test_a_failed_installation_does_not_count(tmp_path):
    agent = agent_that_installs(tmp_path, f"packages: ['{tmp_path}/absent-1-py3-none-any.whl']")
    with pytest.raises(MedalbenchError, match="absent"):
        install(agent)
    with pytest.raises(UsageError, match="not installed"):
        agent.check(has_model=True)
