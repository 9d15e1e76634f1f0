"""Installs what an agent needs, and the standard environment: Python packages with uv, and programs with npm."""

import json
import os
import re
import shutil
import subprocess
import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from medalbench.agents.agent import Agent
from medalbench.agents.environments import RECORD_NAME, Install, Installation, Installed, locate, python_version_of
from medalbench.agents.requirements import with_digest
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import write_record
from medalbench.core.progress import tell
from medalbench.sandboxes.building import STANDARD_FOLDER
from medalbench.sandboxes.environment import find_environment

STANDARD = "standard"

_LOWEST_NODE = 20
_PROGRESS = re.compile(r"\s*(Resolved|Downloading|Prepared|Building|Installed|Bytecode|added) ")
_DESCRIBE = """
import importlib.metadata, json, sys, sysconfig
packages = {found.metadata["Name"]: found.version for found in importlib.metadata.distributions()}
print(json.dumps([sys.base_prefix, sysconfig.get_path("purelib"), dict(sorted(packages.items()))]))
"""


def install(agent: Agent, env: Path | None = None, checkout: Path | None = None) -> Installation | None:
    """Install what is missing of the agent and of the standard `env`. A checkout is always taken anew."""
    if checkout and not (agent.install and agent.install.checkout):
        raise UsageError(f"The agent {agent.name} is not installed from a checkout.", "Leave --source out.")
    if env and env == standard_environment()[1].prefix:
        install_standard()
    installation = agent.installation_place(env)
    if agent.install and installation and (checkout or not installation.exists()):
        package = _package_in(checkout, agent.name, agent.install.checkout) if agent.install.checkout else None
        _install(agent.name, agent.install, installation, Path(agent.source or "/"), env, package)
    return installation


def install_standard() -> Installation:
    wanted, installation = standard_environment()
    if not installation.exists():
        _install("the standard environment (about 11 GB)", wanted, installation, STANDARD_FOLDER)
    return installation


def standard_environment() -> tuple[Install, Installation]:
    wanted = with_digest(Install(python="==3.11.*", requirements="requirements.txt"), STANDARD_FOLDER)
    return wanted, locate(STANDARD, wanted)


def environment_named(env: Path) -> Path:
    """The folder that --env stands for."""
    is_standard = env == Path(STANDARD) and not Path(STANDARD, "bin").is_dir()
    return standard_environment()[1].prefix if is_standard else env.resolve()


def _package_in(checkout: Path | None, name: str, package: str) -> Path:
    for candidate in [checkout / package, checkout] if checkout else []:
        if candidate.resolve().name == package and (candidate / "__init__.py").is_file():
            return candidate
    raise UsageError(
        f"{checkout} holds no package {package}."
        if checkout
        else f"The agent {name} needs {package}, which PyPI lacks.",
        f"Clone its repository, then: medalbench build {name} --source PATH/TO/{package}",
    )


def _install(
    name: str, wanted: Install, place: Installation, source: Path, env: Path | None = None, package: Path | None = None
) -> None:
    from filelock import FileLock

    place.folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{place.folder}.lock"):
        if place.exists() and not package:
            return
        tell(f"Installing {name} into {place.folder}")
        (place.folder / RECORD_NAME).unlink(missing_ok=True)
        shutil.rmtree(place.folder, ignore_errors=True)
        place.folder.mkdir()
        record = Installed()
        if place.python_version:
            _install_python(wanted, place, source, _base_python(place, env), package, record)
        if wanted.npm:
            _install_npm(wanted.npm, place, record)
        record.runtimes = [path for path in record.runtimes if not Path(path).is_relative_to(place.folder)]
        write_record(place.folder / RECORD_NAME, record)


def _install_python(
    wanted: Install, place: Installation, source: Path, base: str, package: Path | None, record: Installed
) -> None:
    _uv("venv", "--no-project", "--python", base, str(place.prefix))
    pip = ("pip", "install", "--python", str(place.python))
    requirements = wanted.requirements
    if requirements == "uv.lock":
        requirements = str(place.folder / "requirements.txt")
        only_needed = ("--frozen", "--no-dev", "--no-emit-project", "--no-editable", "--no-hashes")
        _uv("export", *only_needed, "--python", str(place.python), "--output-file", requirements, folder=source)
    if requirements or wanted.packages:
        listed = ["--requirements", requirements] if requirements else []
        _uv(*pip, "--no-editable", *listed, "--", *wanted.packages, folder=source)
    if wanted.packages_without_dependencies:
        _uv(*pip, "--no-deps", "--", *wanted.packages_without_dependencies)
    base_prefix, site_packages, packages = json.loads(_run([str(place.python), "-I", "-c", _DESCRIBE]))
    if package:
        # MLAgentBench's own tasks hold starter code for competitions of this benchmark.
        left_out = shutil.ignore_patterns(".git", "__pycache__", "benchmarks")
        shutil.copytree(package, Path(site_packages, str(wanted.checkout)), ignore=left_out, symlinks=True)
    record.runtimes.append(base_prefix)
    record.packages |= packages


def _base_python(place: Installation, env: Path | None) -> str:
    """An interpreter of the installation's version: the sandbox's, one on PATH, or else a new one inside it."""
    version, prefix = place.python_version, place.folder / "python"
    if version == python_version_of(env):
        return str((find_environment(env).python if env else Path(sys.executable)).resolve())
    # What is on PATH may be a shim or a link, which the sandbox would not show.
    with suppress(MedalbenchError, FileNotFoundError):
        return _run([f"python{version}", "-c", "import os, sys; print(os.path.realpath(sys.executable))"])
    tell(f"Installing Python {version}")
    if _conda_create(prefix, f"python={version}"):
        return str(prefix / "bin" / "python")
    _uv("python", "install", "--no-bin", "--install-dir", str(prefix), str(version))
    return str(next(prefix.glob("*/bin/python3")).resolve())


def _install_npm(packages: Sequence[str], place: Installation, record: Installed) -> None:
    node = _node(place.folder / "node")
    path = {"PATH": f"{node.parent}{os.pathsep}{os.environ.get('PATH', os.defpath)}"}
    npm = shutil.which("npm", path=path["PATH"])
    if npm is None:
        raise MedalbenchError("This agent is installed with npm, which is not on PATH.", "Install npm, and try again.")
    options = ("--prefix", str(place.folder), "--save-exact", "--ignore-scripts=false", "--no-audit", "--no-fund")
    _run([npm, "install", *options, "--", *packages], variables=path)
    place.programs.mkdir(parents=True, exist_ok=True)
    # Only conda's build needs the files around it. Showing another's folder might show a home.
    if (node.parents[1] / "conda-meta").is_dir():
        (place.programs / "node").symlink_to(node)
        record.runtimes.append(str(node.parents[1]))
    else:
        shutil.copy(node, place.programs / "node")
    record.packages |= json.loads((place.folder / "package.json").read_bytes())["dependencies"]


def _node(prefix: Path) -> Path:
    """Node.js from PATH if it is new enough, or else a new one in `prefix`."""
    with suppress(MedalbenchError, FileNotFoundError):
        version, _, path = _run(["node", "-p", "process.versions.node + ' ' + process.execPath"]).partition(" ")
        if int(version.partition(".")[0]) >= _LOWEST_NODE:
            return Path(path)
    if _conda_create(prefix, "nodejs=22"):
        return prefix / "bin" / "node"
    raise MedalbenchError(
        f"This agent needs Node.js {_LOWEST_NODE} or later, and there is neither that nor conda or micromamba on PATH.",
        "Install one of them, then repeat the command.",
    )


def _conda_create(prefix: Path, package: str) -> bool:
    conda = next(filter(None, map(shutil.which, ("micromamba", "mamba", "conda"))), None)
    if conda:
        channel = ("--override-channels", "--channel", "conda-forge")
        _run([conda, "create", "--yes", "--quiet", "--prefix", str(prefix), *channel, package])
    return conda is not None


def _uv(*arguments: str, folder: Path = Path("/")) -> None:
    from uv import find_uv_bin

    # The sandbox cannot write bytecode there, so it is compiled now.
    _run([find_uv_bin(), *arguments], folder, {"UV_COMPILE_BYTECODE": os.environ.get("UV_COMPILE_BYTECODE", "1")})


def _run(command: list[str], folder: Path = Path("/"), variables: Mapping[str, str] | None = None) -> str:
    """Pass the program's progress on, and return its last line."""
    lines = [""]
    with subprocess.Popen(
        command,
        cwd=folder,
        env={**os.environ, **(variables or {})},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        errors="replace",
    ) as process:
        for line in process.stdout or ():
            lines.append(line.rstrip())
            if _PROGRESS.match(line):
                tell(f"  {line.strip()}")
    if process.returncode:
        ending = "\n".join(lines[-15:]).strip()
        raise MedalbenchError(
            f"{Path(command[0]).name} {command[1]} failed:\n{ending}",
            "Check the packages that it names, and that their registry is in reach. Then repeat the command.",
        )
    return lines[-1]
