import os
import subprocess
import sys
from pathlib import Path

import pytest

from medalbench.agents.installing import install
from medalbench.agents.loading import load_agent
from medalbench.core.errors import MedalbenchError, UsageError


@pytest.fixture(autouse=True, params=["uv", pytest.param("pip", marks=pytest.mark.slow)])
def installer(request, monkeypatch):
    """`make install` puts uv beside Python. Without it, each environment first gets a pip of its own."""
    folders = [folder for folder in os.get_exec_path() if not Path(folder, "uv").exists()]
    beside_python = [str(Path(sys.executable).parent)] if request.param == "uv" else []
    monkeypatch.setenv("PATH", os.pathsep.join([*beside_python, *folders]))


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
