"""A writable virtual environment over the read-only one, so that `pip install` works and lasts for one attempt."""

from __future__ import annotations

import os
import site
import sys
from contextlib import suppress
from importlib.machinery import PathFinder
from pathlib import Path

_NO_PIP = "pip is neither in this environment nor bundled with its Python. Install it there, outside the sandbox."
_NO_MODULE = 'raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)\n'


def add_layer(layer: Path, variables: dict[str, str], user_site: str | None, in_image: bool) -> None:
    """Make the layer over the Python that runs this, and point `variables` at it."""
    version = f"{sys.version_info[0]}.{sys.version_info[1]}"
    packages = layer / "lib" / f"python{version}" / "site-packages"
    packages.mkdir(parents=True, exist_ok=True)
    (layer / "bin").mkdir(exist_ok=True)
    interpreter = Path(sys.executable).resolve()
    if sys.prefix != sys.base_prefix and (base := Path(sys.base_prefix, "bin", f"python{version}")).exists():
        interpreter = base  # A virtual environment may hold a copy of the interpreter rather than a link.
    for name in ("python", "python3", f"python{version}"):
        with suppress(FileExistsError):
            (layer / "bin" / name).symlink_to(interpreter)
    shared = str(sys.prefix == sys.base_prefix).lower()
    (layer / "pyvenv.cfg").write_text(f"home = {interpreter.parent}\ninclude-system-site-packages = {shared}\n")

    beneath = [folder for folder in [user_site, *site.getsitepackages(site.PREFIXES)] if folder]
    lines = _add_agents_packages(layer, version, variables)
    lines += [f"import site; site.addsitedir({folder!r})" for folder in beneath]
    (packages / "_beneath.pth").write_text("\n".join([*lines, *_add_pip(layer)]) + "\n")
    # Where no mount can hide the benchmark, as in an image or with no sandbox, it is at least not imported.
    (packages / "medalbench.py").write_text(_NO_MODULE)
    _activate(layer, packages, variables, in_image)


def _add_agents_packages(layer: Path, version: str, variables: dict[str, str]) -> list[str]:
    """Put what was installed for the agent before the environment's packages, if it is for this Python."""
    prefix, agent = Path(variables.get("AGENT_ENV", os.devnull)), Path(variables.get("AGENT_DIR", os.devnull))
    packages = prefix / "lib" / f"python{version}" / "site-packages"
    if not packages.is_dir():
        return []
    variables["AGENT_PYTHON"] = str(layer / "bin" / "python")
    for program in (prefix / "bin").iterdir():
        if not program.name.startswith(("python", "pip", "activate")):
            (layer / "bin" / program.name).symlink_to(program)
    # A project's own packages come from the run's copy of it.
    own = [str(agent / "src"), str(agent)] if (agent / "pyproject.toml").is_file() else []
    return [*own, f"import site; site.addsitedir({str(packages)!r})"]


def _add_pip(layer: Path) -> list[str]:
    """Write the pip commands. An environment without pip, as uv makes it, gets the wheel that Python ships."""
    wheels: list[str] = []
    command = 'exec "$(dirname "$0")/python" -m pip "$@"'
    if not PathFinder.find_spec("pip"):
        folders = (Path(os.__file__).parent / "ensurepip" / "_bundled", Path("/usr/share/python-wheels"))
        wheels = [str(wheel) for folder in folders for wheel in folder.glob("pip-*.whl")][:1]
        if not wheels:
            command = f"echo '{_NO_PIP}' >&2; exit 127"
    for name in ("pip", "pip3"):
        (layer / "bin" / name).write_text(f"#!/bin/sh\n{command}\n")
        (layer / "bin" / name).chmod(0o755)
    return wheels


def _activate(layer: Path, packages: Path, variables: dict[str, str], in_image: bool) -> None:
    path = [str(layer / "bin"), str(Path(sys.executable).parent), *variables.get("PATH", os.defpath).split(":")]
    # An image's real conda goes before our stand-in. The host's must not, or it would switch environments.
    path.insert(len(path) if in_image else 1, str(Path("inside/conda/bin").absolute()))
    variables.update(PATH=":".join(dict.fromkeys(path)), VIRTUAL_ENV=str(layer))
    # The environment's own scripts start its interpreter, not the layer's, and must see what pip added too.
    variables["PYTHONUSERBASE"] = str(layer)
    if sys.prefix != sys.base_prefix:
        variables["PYTHONPATH"] = ":".join(filter(None, [variables.get("PYTHONPATH"), str(packages)]))
