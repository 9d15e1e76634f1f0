import json
import shutil
import tomllib

import pytest

from medalbench.cli.commands import doctor
from tests.support.cli import call
from tests.support.needs import REPOSITORY, need_program
from tests.support.sandboxes import fake_program


@pytest.fixture(autouse=True)
def bare_machine(tmp_path, monkeypatch):
    """No programs and no credentials. Gives the real bubblewrap's path."""
    bubblewrap = need_program("bwrap")
    (tmp_path / "bin").mkdir()
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("HOME", str(tmp_path))
    for name in (*doctor.PROVIDER_KEY_VARIABLES, "XDG_CONFIG_HOME", "CUDA_VISIBLE_DEVICES"):
        monkeypatch.delenv(name, raising=False)
    return bubblewrap


def checks(*arguments):
    done = call("doctor", "--json", *arguments)
    assert done.returncode == 0
    return {check["name"]: check for check in json.loads(done.stdout)}


def test_all_that_is_missing_comes_with_its_next_step(monkeypatch):
    monkeypatch.setitem(doctor.EXTRAS, "ray", ("--executor ray", ("a_module_that_is_absent",)))

    found = checks()

    missing = {name for name, check in found.items() if not check["ok"]}
    assert missing >= {"bubblewrap", "podman", "docker", "apptainer", "GPU", "Kaggle", "model key", "ray"}
    assert all(found[name]["next_step"] for name in missing)
    assert "pip install '.[ray]'" in found["ray"]["next_step"]


def test_what_is_there_is_found_and_no_secret_is_shown(tmp_path, monkeypatch, bare_machine):
    (tmp_path / "bin/bwrap").symlink_to(bare_machine)
    fake_program(tmp_path / "bin", "nvidia-smi", "echo '0, GPU-aa, 24576, NVIDIA A10'")
    monkeypatch.setenv("KAGGLE_API_TOKEN", "hush-1")
    monkeypatch.setenv("ANTHROPIC_API_KEY", "hush-2")

    done = call("doctor")

    present = [" ".join(line.split()[1:]) for line in done.stdout.splitlines() if line.startswith("  ok")]
    assert {
        "bubblewrap Python starts in it. It is the default.",
        "GPU 0 NVIDIA A10, 24 GiB",
        "Kaggle Found in KAGGLE_API_TOKEN; not tried.",
        "ANTHROPIC_API_KEY Set; not tried.",
    } < set(present)
    assert "hush" not in done.stdout + done.stderr


def test_a_bubblewrap_that_cannot_work_is_quoted(tmp_path):
    fake_program(tmp_path / "bin", "bwrap", "echo 'bwrap: setting up uid map: Permission denied' >&2; exit 1")

    assert "cannot make a sandbox: bwrap: setting up uid map" in checks()["bubblewrap"]["detail"]


def test_a_full_or_impossible_data_folder_is_named(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    assert "is not a folder" in checks("--data-dir", tmp_path / "file/data")["data"]["detail"]

    usage = shutil.disk_usage(tmp_path)._replace(free=2**20)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    full = checks("--data-dir", tmp_path / "new")["data"]

    assert not full["ok"]
    assert full["detail"].startswith(f"1 MiB free in {tmp_path / 'new'}.")


def test_every_extra_is_examined():
    project = tomllib.loads((REPOSITORY / "pyproject.toml").read_text())["project"]

    assert doctor.EXTRAS.keys() == project["optional-dependencies"].keys()
