"""The examples in the README and the manual work as they are written."""

import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from medalbench.cli.app import load_command
from tests.support.data import starter_data
from tests.support.needs import REPOSITORY, need_program

PAGES = [REPOSITORY / "README.md", *sorted((REPOSITORY / "docs").glob("*.md"))]
INTERPRETERS = {"sh": ["bash", "-euo", "pipefail", "-c"], "python": [sys.executable, "-c"]}


def blocks(page, languages):
    found = re.findall(r"^```(\w*)\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)
    # CI itself runs the make commands, as does the test of a fresh clone.
    return [(language, code) for language, code in found if language in languages and not code.startswith("make ")]


def pages_with(*languages):
    return [pytest.param(page, id=page.name) for page in PAGES if blocks(page, languages)]


@pytest.mark.slow
@pytest.mark.parametrize("page", pages_with(*INTERPRETERS))
def test_a_pages_examples_run_in_their_order(page, tmp_path):
    need_program("bwrap")
    data = shutil.copytree(starter_data(), tmp_path / "data")
    (tmp_path / "work").mkdir()
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    variables = os.environ | {"PATH": path, "MEDALBENCH_DATA_DIR": str(data)}

    for language, code in blocks(page, INTERPRETERS):
        done = subprocess.run(
            [*INTERPRETERS[language], code],
            cwd=tmp_path / "work",
            env=variables,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
        )

        assert done.returncode == 0, f"{code}\n{done.stdout}\n{done.stderr}"


@pytest.mark.parametrize("page", pages_with("console"))
def test_commands_that_need_an_account_or_a_cluster_at_least_parse(page):
    for _, code in blocks(page, ["console"]):
        for line in re.findall(r"^\$ (?:\w+=\S+ )*medalbench (.*)", code.replace("\\\n", " "), re.MULTILINE):
            name, *arguments = shlex.split(line.split(" | ")[0].split(" > ")[0], comments=True)

            assert typer.main.get_command(load_command(name)).make_context(name, arguments).params
