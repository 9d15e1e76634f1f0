"""Makes the Python environment that an agent's `install` section describes."""

import fcntl
import json
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

from medalbench.agents.agent import Agent
from medalbench.agents.environments import (
    RECORD_NAME,
    Install,
    Installation,
    Installed,
    environment_dir,
    find_installation,
    is_installed,
)
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import write_record

_DESCRIBE = """
import importlib.metadata, json, sys, sysconfig
packages = {found.name: found.version for found in importlib.metadata.distributions()}
print(json.dumps([sys.base_prefix, sysconfig.get_path("purelib"), dict(sorted(packages.items()))]))
"""


def install(agent: Agent, source: Path | None = None) -> Installation:
    """Install the agent unless that is done. A checkout that is given is always taken anew."""
    wanted = agent.install
    if wanted is None:
        raise UsageError(f"The agent {agent.name} has nothing to install.", "Run it as it is.")
    folder = environment_dir(agent.name, wanted)
    if source is not None or not is_installed(folder):
        package = _package_in(source, agent.name, wanted)
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_name(f"{folder.name}.lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            if package or not is_installed(folder):
                _make(folder, wanted, package)
    return find_installation(agent.name, wanted)


def _package_in(source: Path | None, name: str, wanted: Install) -> Path | None:
    if wanted.checkout is None:
        if source is not None:
            raise UsageError(f"The agent {name} is not installed from a checkout.", "Leave --source out.")
        return None
    for candidate in [source / wanted.checkout, source] if source else []:
        if candidate.resolve().name == wanted.checkout and (candidate / "__init__.py").is_file():
            return candidate
    raise UsageError(
        f"{source} holds no package {wanted.checkout}." if source else f"No registry has {wanted.checkout}.",
        f"Clone its repository, then: medalbench build {name} --source PATH/TO/{wanted.checkout}",
    )


def _make(folder: Path, wanted: Install, package: Path | None) -> None:
    (folder / RECORD_NAME).unlink(missing_ok=True)
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir()
    python = str(folder / "env" / "bin" / "python")
    base, uv = _base_python(wanted.python, folder), shutil.which("uv")
    print(f"Installing into {folder}", file=sys.stderr)
    _run([base, "-m", "venv", *(["--without-pip"] if uv else []), str(folder / "env")])
    # The sandbox cannot write bytecode there, so it is compiled now, as pip does by itself.
    pip = [uv, "pip", "install", "--compile-bytecode", "--python", python] if uv else [python, "-m", "pip", "install"]
    if wanted.packages:
        _run([*pip, "--quiet", "--", *wanted.packages])
    if wanted.packages_without_dependencies:
        _run([*pip, "--quiet", "--no-deps", "--", *wanted.packages_without_dependencies])
    base_prefix, site_packages, packages = json.loads(_run([python, "-I", "-c", _DESCRIBE]))
    if package:
        # MLAgentBench's own tasks hold starter code for competitions of this benchmark.
        left_out = shutil.ignore_patterns(".git", "__pycache__", "benchmarks")
        shutil.copytree(package, Path(site_packages, str(wanted.checkout)), ignore=left_out, symlinks=True)
    write_record(folder / RECORD_NAME, Installed(base_prefix=base_prefix, packages=packages))


def _base_python(version: str, folder: Path) -> str:
    """A Python of this version or later: ours, one on PATH, or else a new one inside `folder`."""
    if sys.version_info >= tuple(map(int, version.split("."))):
        return str(Path(sys.executable).resolve())
    # What is on PATH may be a shim or a link, which the sandbox would not show.
    with suppress(MedalbenchError, FileNotFoundError):
        return _run([f"python{version}", "-c", "import os, sys; print(os.path.realpath(sys.executable))"]).strip()
    print(f"Installing Python {version}", file=sys.stderr)
    if conda := next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None):
        channel = ["--override-channels", "--channel", "conda-forge"]
        _run([conda, "create", "--yes", "--quiet", "--prefix", str(folder / "python"), *channel, f"python={version}"])
        return str(folder / "python" / "bin" / "python")
    raise MedalbenchError(
        f"This agent needs Python {version}, and there is neither python{version} nor conda or micromamba on PATH.",
        f"Install one of them, for example with `uv python install {version}`, then repeat the command.",
    )


def _run(command: list[str]) -> str:
    done = subprocess.run(command, cwd="/", stdin=subprocess.DEVNULL, capture_output=True, text=True, errors="replace")
    if done.returncode:
        ending = "\n".join((done.stderr or done.stdout).strip().splitlines()[-15:])
        raise MedalbenchError(
            f"{Path(command[0]).name} {' '.join(command[1:3])} failed:\n{ending}",
            "Check that the package registry is in reach, then repeat the command.",
        )
    return done.stdout
