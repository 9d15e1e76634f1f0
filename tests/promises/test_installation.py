"""What a newcomer does: install outside the checkout, or clone and type `make demo`."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.needs import REPOSITORY, need_program

pytestmark = pytest.mark.slow

A_THIRD_OF_THE_REFERENCE = 900e6


def run(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


@pytest.fixture
def outside(tmp_path):
    """A folder and variables that know nothing of this checkout's environment."""
    need_program("bwrap")
    variables = {name: value for name, value in os.environ.items() if not name.startswith(("MAKE", "VIRTUAL_ENV"))}
    return {"cwd": tmp_path, "env": variables | {"MEDALBENCH_DATA_DIR": str(tmp_path / "data")}}


def assert_demo(output):
    assert "bubblewrap" in output and "not human" in output
    assert [line.split()[2] for line in output.splitlines() if line.startswith("Valid submission")] == ["100.00"]


@pytest.fixture
def uv():
    return shutil.which("uv", path=Path(sys.executable).parent) or need_program("uv")


def test_the_wheel_runs_the_demo_from_a_light_environment(tmp_path, outside, uv):
    run(uv, "build", "--out-dir", tmp_path, REPOSITORY)
    run(uv, "venv", "--python", sys.executable, tmp_path / "env")

    [wheel] = tmp_path.glob("*.whl")
    pins = ["--constraints", REPOSITORY / "constraints.txt"]
    run(uv, "pip", "install", "--compile-bytecode", "--python", tmp_path / "env", *pins, wheel)

    assert sum(path.lstat().st_size for path in (tmp_path / "env/lib").rglob("*")) < A_THIRD_OF_THE_REFERENCE
    assert_demo(run(tmp_path / "env/bin/medalbench", "demo", **outside))
    assert len(run(tmp_path / "env/bin/medalbench", "list", "--all", **outside).splitlines()) > 82


@pytest.mark.extended
def test_an_installation_from_a_git_url_runs_the_demo(tmp_path, outside, uv):
    """With the newest dependencies that pyproject.toml allows, as users get them."""
    need_program("git")
    run(uv, "venv", "--python", sys.executable, tmp_path / "env")
    url = f"medalbench @ git+{REPOSITORY.as_uri()}"

    run(uv, "pip", "install", "--python", tmp_path / "env", url, **outside)

    assert_demo(run(tmp_path / "env/bin/medalbench", "demo", **outside))


@pytest.mark.extended
def test_make_demo_in_a_fresh_clone(tmp_path, outside):
    run(need_program("git"), "clone", REPOSITORY, tmp_path / "clone")

    assert_demo(run(need_program("make"), "-C", "clone", "demo", **outside))
    assert run("git", "-C", tmp_path / "clone", "status", "--porcelain") == ""
