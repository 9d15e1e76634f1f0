"""The shortcut past typer reads a call as typer does."""

import sys

import pytest

from medalbench.cli.app import load_command
from medalbench.cli.one_submission import ACTIONS, parse_plain_call
from tests.support.cli import medalbench
from tests.support.packs import Pack


@pytest.mark.parametrize("name", ACTIONS)
@pytest.mark.parametrize(
    "line",
    [
        "a.csv id",
        "--data-dir d a.csv --edition=corrected id",
        "a=b.csv id --data-dir=d=e --data-dir -f --edition x --edition v1",
        "a.csv id --competitions-dir one --competitions-dir=two",
    ],
)
def test_a_plain_call_means_the_same_to_typer(monkeypatch, name, line):
    monkeypatch.delenv("MEDALBENCH_DATA_DIR", raising=False)
    app, calls = load_command(name), []
    function = name.replace("-", "_")
    monkeypatch.setattr(sys.modules[f"medalbench.cli.commands.{function}"], function, calls.append)

    app(line.split(), standalone_mode=False)

    assert calls == [parse_plain_call(line.split())]


@pytest.mark.parametrize("line", ["", "a.csv", "a b c", "a b -h", "a b --data-dir", "a b --data d", "-- -a b"])
def test_help_and_mistakes_are_left_to_typer(line):
    assert parse_plain_call(line.split()) is None


def test_grading_imports_no_library_that_it_does_not_need():
    pack = Pack("spaceship-titanic")
    where = {"MEDALBENCH_DATA_DIR": pack.prepared("v1").folder.parents[1], "PYTHONPROFILEIMPORTTIME": 1}

    done = medalbench("grade-sample", pack.submission("perfect"), "spaceship-titanic", env=where)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert '"score": 1.0' in done.stdout
    assert imported & {"polars", "typer", "pandas", "scipy", "sklearn", "rich", "numpy.random"} == {"polars"}
