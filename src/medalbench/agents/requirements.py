"""Reads the requirements.txt or pyproject.toml in an agent's folder as an `Install`."""

import hashlib
import os
import re
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from msgspec.structs import replace

from medalbench.agents.environments import Install
from medalbench.core.errors import UsageError
from medalbench.core.files import file_digest
from medalbench.core.text import read_text, read_typed_lines

_LOCAL_PATH = re.compile(r"(?:^(?:-[rce]|--requirement|--constraint|--editable)[ =]*|^(?=[./])|@ *file:)([^\s\[;]+)")
_BUILD_OUTPUT = re.compile(r"\..*|__pycache__|build|.*\.egg-info")


def find_requirements(folder: Path) -> Install | None:
    """What the folder asks for: by uv.lock, else by requirements.txt, else by pyproject.toml."""
    project = _project(folder / "pyproject.toml")
    if project.get("dependencies") and (folder / "uv.lock").is_file():
        name = "uv.lock"
    elif (folder / "requirements.txt").is_file() and read_typed_lines(folder / "requirements.txt", "requirements"):
        name = "requirements.txt"
    elif project.get("dependencies") or "dependencies" in project.get("dynamic", ()):
        name = "pyproject.toml"
    else:
        return None
    return with_digest(Install(python=project.get("requires-python"), requirements=name), folder)


def with_digest(install: Install, folder: Path) -> Install:
    """The same, with what makes an edit of its requirements lead to a new installation."""
    if install.requirements is None:
        return install
    if not (folder / install.requirements).is_file():
        raise UsageError(f"There is no {install.requirements} in {folder}.", "Add it, or fix `install.requirements`.")
    digests = [file_digest(path) for path in _inputs(folder / install.requirements, folder.resolve(), set())]
    return replace(install, requirements_digest=hashlib.sha256(" ".join(digests).encode()).hexdigest())


def _project(path: Path) -> dict[str, Any]:
    try:
        return dict(tomllib.loads(read_text(path, "project file")).get("project", {})) if path.is_file() else {}
    except (ValueError, TypeError) as error:
        raise UsageError(f"{path} is not a valid project file: {error}.", "Fix it there.") from error


def _inputs(path: Path, agent_folder: Path, seen: set[Path]) -> Iterator[Path]:
    """The file, and the files and local packages that it names. The agent's own code is always read from its copy."""
    path = path.resolve()
    if path in seen:
        return
    seen.add(path)
    if path == agent_folder:
        yield from (path / name for name in ("pyproject.toml", "setup.py", "setup.cfg") if (path / name).is_file())
    elif path.is_dir():
        for parent, folders, names in os.walk(path):
            folders[:] = sorted(name for name in folders if not _BUILD_OUTPUT.fullmatch(name))
            yield from filter(Path.is_file, (Path(parent, name) for name in sorted(names)))
    elif path.is_file():
        yield path
        for named in _named_paths(path):
            yield from _inputs(path.parent / named, agent_folder, seen)


def _named_paths(path: Path) -> list[str]:
    if path.suffix in (".txt", ".in"):
        return [name for _, line in read_typed_lines(path, "requirements") for name in _LOCAL_PATH.findall(line)]
    if path.suffix in (".toml", ".lock"):
        text = read_text(path, "project file")
        return re.findall(r'[{,] *(?:path|directory|editable) *= *"([^"]+)"', text)
    return []
