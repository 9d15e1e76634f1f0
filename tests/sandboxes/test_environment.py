"""The agent's Python: which parts of the host come with it, and the layer that pip writes to."""

import venv
import zipfile

import pytest

from medalbench.core.errors import UsageError
from medalbench.sandboxes.protocol import Mount
from tests.support.needs import REPOSITORY, TOOLS, need
from tests.support.sandboxes import CONTAINERS, fake_program, run_here, write_wheel

INSTALL = (
    "pip install -q --no-index --find-links /wheels --upgrade tool && python -c 'import tool; print(tool.VERSION)'"
)


def new_environment(prefix, **options):
    """A virtual environment without pip, as uv makes them. Gives its site-packages."""
    venv.create(prefix, **{"symlinks": True, **options})
    return next(prefix.glob("lib/*/site-packages"))


def test_the_default_is_the_environment_of_medalbench_without_its_source(tmp_path):
    script = f"python -c 'import msgspec, medalbench'; ls -A {REPOSITORY}; grep -rl Transported {REPOSITORY}/src"

    ran = run_here("bubblewrap", tmp_path, script)

    assert "No module named 'medalbench'" in ran.output
    assert "titanic" not in ran.output
    assert not {"pyproject.toml", ".git", "tests"} & set(ran.output.split())


def test_medalbench_is_not_importable_without_a_sandbox_either(tmp_path):
    assert "No module named 'medalbench'" in run_here("none", tmp_path, "python -c 'import medalbench'").output


@pytest.mark.parametrize("rig", [("bubblewrap", "root"), *CONTAINERS], indirect=True)
def test_other_copies_of_the_benchmark_are_hidden_in_mounts(rig):
    folder = rig.folder()
    installed = "env/lib/python3.11/site-packages"
    secret = ("clone/src/medalbench/__init__.py", "clone/docs/flaws.md", "clone/.git/pack", "table.csv")
    secret += tuple(f"{installed}/{name}" for name in ("mlebench/__init__.py", "mlebench-1.0.dist-info/RECORD"))
    for name in (*secret, "clone/pyproject.toml", f"{installed}/tool.py"):
        (folder / "shown" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "shown" / name).write_text("SECRET" if name in secret else "OPEN")
    settings = {"mounts": [Mount(folder / "shown", "/shown")], "hidden": [folder / "shown/table.csv"]}

    ran = rig.run("shopt -s globstar dotglob; cat /shown/**", folder, **settings)

    assert (ran.output.count("OPEN"), ran.output.count("SECRET")) == (2, 0)


def test_editable_installs_bring_their_packages_and_nothing_beside_them(tmp_path):
    checkout = tmp_path / "checkout"
    for name in (
        "flat/__init__.py",
        "single.py",
        "pyproject.toml",
        ".env",
        "runs/result.json",
        "../mapped/__init__.py",
    ):
        (checkout / name).parent.mkdir(parents=True, exist_ok=True)
        (checkout / name).touch()
    packages = new_environment(checkout / ".venv")
    (packages / "flat.pth").write_text(f"{checkout}\nimport __editable___mapped_finder\n")
    (packages / "__editable___mapped_finder.py").write_text(f"MAPPING = {{'mapped': '{tmp_path / 'mapped'}'}}")
    script = f"python -B -c 'import flat, single'; ls -A {checkout} | sort; ls {tmp_path / 'mapped'}"

    ran = run_here("bubblewrap", tmp_path, script, env=checkout / ".venv")

    assert ran.output.split() == [".venv", "flat", "single.py", "__init__.py"]


def test_passwords_and_keys_in_the_environments_settings_stay_hidden(tmp_path):
    new_environment(env := tmp_path / "env")
    (env / "pip.conf").write_text("[global]\nindex-url = https://me:SECRET@index.example\n")
    (env / "bin/activate").write_text("export OPENAI_API_KEY=sk-SECRET-0123456789\n")
    (env / "bin/activate.fish").write_text("OPEN\n")

    assert (
        run_here("bubblewrap", tmp_path, f"cat {env}/pip.conf {env}/bin/activate{{,.fish}}", env=env).output == "OPEN\n"
    )


def test_data_inside_the_environment_stays_hidden(tmp_path):
    new_environment(tmp_path / "env", symlinks=False)
    (tmp_path / "link").symlink_to(tmp_path / "env")
    folder = tmp_path / "env/work"
    script = (
        f"python -c 'print(1)'; cat data/train.csv {folder}/data/private/* {tmp_path}/link/work/data/private/* 2>&-"
    )

    ran = run_here("bubblewrap", folder, script, env=tmp_path / "link", hidden=[folder / "data"])

    assert ran.output == "1\nid,y\n1,0\n"


@pytest.mark.parametrize("name", ["bubblewrap", pytest.param("none", marks=pytest.mark.slow)])
def test_pip_installs_into_a_layer_that_the_environments_scripts_see_too(tmp_path, name):
    packages = new_environment(tmp_path / "env")
    zipfile.ZipFile(write_wheel(tmp_path / "wheels", "tool", "1.0")).extractall(packages)
    write_wheel(tmp_path / "wheels", "tool", "2.0")
    script = f"{INSTALL} && {tmp_path}/env/bin/python -c 'import tool; print(tool.VERSION)'"

    ran = run_here(name, tmp_path, script, env=tmp_path / "env", mounts=[Mount(tmp_path / "wheels", "/wheels")])

    assert (ran.exit.code, ran.output.split()[-2:]) == (0, ["2.0", "2.0"])
    assert (packages / "tool.py").read_text() == "VERSION = '1.0'\n"


@pytest.mark.parametrize(
    "rig",
    [pytest.param(("bubblewrap", "ordinary"), id="bubblewrap", marks=pytest.mark.system), *CONTAINERS],
    indirect=True,
)
def test_a_conda_environment_with_an_old_python_serves(rig):
    prefix, folder = TOOLS / "python3.8", rig.folder()
    need(prefix.exists(), "needs the conda environment that .ci/setup.d/sandboxes.sh makes")
    write_wheel(folder / "wheels", "tool", "2.0")
    script = f"python -V && {INSTALL} && {prefix}/bin/python -c 'import tool' && ./validate_submission.sh absent.csv"

    ran = rig.run(script, folder, env=prefix, mounts=[Mount(folder / "wheels", "/wheels")])

    assert ran.output.startswith("Python 3.8.")
    assert ran.output.endswith("\n2.0\nThere is no file absent.csv.\n")


def test_a_folder_that_is_no_environment_is_refused(tmp_path):
    with pytest.raises(UsageError, match="is not a Python environment"):
        run_here("none", tmp_path, "true", env=tmp_path)


def test_a_broken_environment_is_refused_with_its_own_words(tmp_path):
    fake_program(tmp_path / "bin", "python", "echo no libpython >&2; exit 1")

    with pytest.raises(UsageError, match="does not run: no libpython"):
        run_here("none", tmp_path, "true", env=tmp_path)
