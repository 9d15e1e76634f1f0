"""What an agent needs is installed with the real uv, here from wheels on disk."""

import subprocess
import venv

import pytest

from medalbench.agents.installing import install
from medalbench.agents.loading import load_agent
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.store.reader import load_run
from tests.support.agent_runs import run_one
from tests.support.sandboxes import write_wheel

MAIN = """
import os, shutil, subprocess, pandas, tool
shutil.copy(os.environ["DATA_DIR"] + "/sample_submission.csv", os.environ["SUBMISSION_DIR"] + "/submission.csv")
print(tool.VERSION)
subprocess.run(["python", "-c", "import tool; print(tool.VERSION)"])
"""


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(content)
    return folder


def agent_that_installs(tmp_path, section):
    config = f"scout: {{start: start.sh, install: {{python: '3.11', {section}}}}}"
    return load_agent(str(write(tmp_path, {"start.sh": "", "config.yaml": config})))


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "# Ours.\r\ntool @ {wheel}\r\n"},
        pytest.param(
            {
                "pyproject.toml": "[project]\nname = 'mine'\nversion = '1'\ndependencies = ['tool @ {wheel}']",
                "start.sh": "python -m mine.main",
                "src/mine/main.py": MAIN,
            },
            marks=pytest.mark.slow,
        ),
        pytest.param({"config.yaml": "start: main.py\ninstall:\n  packages: ['{wheel}']"}, marks=pytest.mark.slow),
    ],
    ids=["requirements", "pyproject", "config"],
)
def test_a_folder_with_requirements_runs_at_the_first_try(tmp_path, files):
    wheel = write_wheel(tmp_path / "wheels", "tool", "2.0").as_uri()
    write(tmp_path / "mine", {"main.py": MAIN} | {name: text.replace("{wheel}", wheel) for name, text in files.items()})

    attempt = run_one(tmp_path / "run", "--agent", tmp_path / "mine")

    assert (attempt.files.output.read_text(), attempt.grade.status) == ("2.0\n2.0\n", "graded")
    assert load_run(tmp_path / "run").record.agent_packages == {"tool": "2.0"}


def test_an_edit_of_what_the_requirements_name_leads_to_a_new_installation(tmp_path):
    files = {"main.py": "", "requirements.txt": "-r more/base.txt\n-e .", "more/base.txt": "./lib", "more/lib/a.py": ""}

    def place_after(edits):
        return load_agent(str(write(tmp_path, edits))).installation_place()

    first = place_after(files)
    assert place_after({"main.py": "print()"}) == first
    assert len({first, place_after({"more/lib/a.py": "x"}), place_after({"more/base.txt": "six"})}) == 3


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "# None yet.\n"},
        {"pyproject.toml": "[tool.ruff]"},
        {"requirements.txt": "six", "config.yaml": "start: main.py\ninstall: false"},
    ],
)
def test_nothing_is_installed_where_nothing_is_asked_for(tmp_path, files):
    assert install(load_agent(str(write(tmp_path, {"main.py": "", **files})))) is None


def test_in_an_image_an_agents_own_dockerfile_has_installed_its_requirements(tmp_path):
    write(tmp_path, {"main.py": "", "requirements.txt": "six"})
    assert load_agent(str(tmp_path)).in_image().install
    assert not load_agent(str(write(tmp_path, {"Dockerfile": ""}))).in_image().install


def test_the_python_is_the_sandboxs_unless_the_project_rules_it_out(tmp_path):
    venv.create(tmp_path / "env", symlinks=True)
    ours = next((tmp_path / "env/lib").iterdir()).name.removeprefix("python")

    def version_for(specifier):
        project = f"[project]\ndependencies = ['six']\nrequires-python = '{specifier}'"
        agent = load_agent(str(write(tmp_path / "mine", {"main.py": "", "pyproject.toml": project})))
        return agent.installation_place(tmp_path / "env").python_version

    assert (version_for(">=3.9.2"), version_for("<3.11")) == (ours, "3.10")
    with pytest.raises(UsageError, match="asks for Python <3"):
        version_for("<3")


def test_a_checkout_is_installed_once_and_then_found(tmp_path):
    agent = agent_that_installs(tmp_path, "checkout: Scout")
    write(tmp_path, {"clone/Scout/__init__.py": "print('imported')"})
    for attempt in (agent.installation, lambda: install(agent), lambda: install(agent, checkout=tmp_path)):
        with pytest.raises(UsageError, match=r"medalbench build .* --source PATH/TO/Scout"):
            attempt()

    installation = install(agent, checkout=tmp_path / "clone")

    python = agent.variables()["AGENT_PYTHON"]
    assert subprocess.run([python, "-c", "import Scout"], capture_output=True, text=True).stdout == "imported\n"
    assert install(agent) == installation


def test_a_failed_installation_does_not_count(tmp_path):
    agent = agent_that_installs(tmp_path, f"packages: ['{tmp_path}/absent-1-py3-none-any.whl']")
    with pytest.raises(MedalbenchError, match="absent"):
        install(agent)
    with pytest.raises(UsageError, match="not installed"):
        agent.installation()
