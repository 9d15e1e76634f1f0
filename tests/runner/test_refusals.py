"""An impossible run is refused with its cause and the next step, before anything is written."""

import shutil

import pytest
from msgspec.structs import replace

from medalbench.core.errors import UsageError
from medalbench.episode.spec import Identity
from medalbench.runner.preflight import check_same_image
from medalbench.sandboxes.unisolated import Unisolated
from medalbench.store.reader import load_run
from tests.support.cli import call
from tests.support.running import HAND_IN, ID, arguments, run
from tests.support.runs import write_run

LOCAL_MODEL = ["--model", "mine", "--model-url", "http://127.0.0.1:9/v1"]


@pytest.mark.parametrize(
    ("flags", "cause", "next_step"),
    [
        (["-c", "starter-diabets"], "no competition named", "Did you mean starter-diabetes"),
        (["-c", "spaceship-titanic"], "spaceship-titanic is not prepared", "prepare -c spaceship-titanic"),
        (["--seeds", 0], "--seeds is 0", "1 or more"),
        (["--workers", 0], "--workers is 0", "1 or more"),
        (["--gpus", -1], "--gpus is -1", "0 or more"),
        (["--time-limit", "soon"], "not a duration", "90s"),
        (["--memory", "4"], "has no unit", "4G"),
        (["--cpus", 9999, "--memory", "900T"], "--cpus is 9999", "Lower --cpus, --memory"),
        (["--disk", "900T"], "too full", "--scratch"),
        (["--description", "obfuscate"], "no description named", "obfuscated"),
        (["--preset", "papre"], "no preset named", "paper"),
        (["--executor", "slrum"], "no executor named", "slurm"),
        (["--slurm", "partition=gpu"], "does nothing with the local executor", "--executor slurm"),
        (["--secret", "NOT_SET_ANYWHERE"], "NOT_SET_ANYWHERE is not set", "Export"),
        (["--model", "gpt-4o"], "needs a key", "OPENAI_API_KEY"),
        ([*LOCAL_MODEL, "--max-run-cost", 5], "needs a price", "--price"),
        (["--max-run-cost", "nan"], "--max-run-cost is nan", "above zero"),
        (["--mount", "/no/such/folder:/models"], "no file or folder", "Check the path"),
        (["--env", "/no/such/environment"], "/no/such/environment", "--env"),
        (["--agent", "dummy"], "Name one agent", "baseline"),
    ],
)
def test_a_wrong_call_writes_nothing(tmp_path, flags, cause, next_step):
    done = call(*arguments(tmp_path / "run", "true", *flags))

    assert done.returncode == 2
    first, second = done.stderr.splitlines()
    assert cause in first
    assert next_step in second
    assert not (tmp_path / "run").exists()


def test_an_unprepared_suite_gets_one_command_that_prepares_it(tmp_path):
    done = call("run", "--lite", "--agent", "dummy", "--out", tmp_path / "run")

    assert "The same goes for 21 others.\nPrepare it with: medalbench prepare --suite low\n" in done.stderr


def test_a_missing_agent_is_named(tmp_path):
    done = call(*arguments(tmp_path / "run", None, "--agent", tmp_path / "absent"))

    assert done.returncode == 2
    assert "There is no agent at" in done.stderr
    assert not (tmp_path / "run").exists()


@pytest.mark.parametrize("holds", ["run", "other files", "a file"])
def test_an_out_that_is_taken_is_left_untouched(tmp_path, holds):
    out = tmp_path / "out"
    if holds == "run":
        write_run(out, {ID: ["gold", "none"]})
    elif holds == "other files":
        (out / "agent").mkdir(parents=True)
    else:
        out.write_text("notes")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}

    done = call(*arguments(out, "true"))

    assert done.returncode == 2
    assert "--out" in done.stderr
    assert ("differs from this one in: agent, seeds" in done.stderr) == (holds == "run")
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


@pytest.fixture(scope="module")
def begun(tmp_path_factory):
    """A run whose second attempt has not started."""
    out = tmp_path_factory.mktemp("begun")
    attempts = run(out, HAND_IN, "--seeds", 2)
    shutil.rmtree(attempts[1].directory.path)
    return out


def edit_limit(out):
    (out / "run.json").write_text((out / "run.json").read_text().replace("86400.0", "99999.0"))


def edit_agent(out):
    (out / "agent" / "hints.txt").write_text("added later")


def swap_data(out):
    digest = load_run(out).record.competitions[ID].data_digest
    (out / "run.json").write_text((out / "run.json").read_text().replace(digest, "0" * 64))


@pytest.mark.parametrize(
    ("change", "flags", "cause"),
    [
        (edit_limit, [], "was edited after the run began"),
        (edit_agent, [], "was changed after the run began"),
        (swap_data, [], "not the test set that the run began with"),
        (None, ["--mount", "/usr/share:/hints"], "changes its identity"),
        (None, ["--time-limit", "48h"], "part of the run's identity"),
        (None, ["--redo", f"{ID}/seed-0"], "--redo and --reason go together"),
        (None, ["--redo", f"{ID}/seed-1", "--reason", "why"], "no final result to redo"),
        (None, ["--redo", f"{ID}/seed-7", "--reason", "why"], "no attempt named"),
    ],
)
def test_resume_refuses_a_changed_identity(tmp_path, begun, change, flags, cause):
    out = shutil.copytree(begun, tmp_path / "run")
    if change:
        change(out)

    done = call("resume", out, *flags)

    assert done.returncode == 2
    assert cause in done.stderr
    assert [attempt.tries for attempt in load_run(out).attempts] == [1, 0]


def test_an_image_that_was_built_again_is_refused(monkeypatch):
    monkeypatch.setattr(Unisolated, "image_digest", lambda self, image: "sha256:new")
    began = Identity(agent=None, competitions=(ID,), sandbox="none", image="mine", image_digest="sha256:old")

    check_same_image(replace(began, image_digest="sha256:new"))
    with pytest.raises(UsageError, match="no longer sha256:old"):
        check_same_image(began)


def test_a_disk_too_small_for_the_submissions_is_refused(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=2 * 2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    done = call(*arguments(tmp_path / "run", "true", "--seeds", 100_000))

    assert (done.returncode, "it has 2 MiB free" in done.stderr) == (2, True)


@pytest.mark.parametrize("command", ["resume", "status", "regrade"])
def test_a_folder_that_is_no_run(tmp_path, command):
    done = call(command, tmp_path)

    assert done.returncode == 2
    assert "is not a run" in done.stderr
    assert list(tmp_path.iterdir()) == []
