"""The parts of the host that a Python environment needs in order to run."""

import json
import os
import site
import subprocess
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home

# Setuptools' editable installs map packages to folders through a finder, and leave sys.path alone.
_QUESTION = """
import json, sys
finders = [module for name, module in list(sys.modules.items()) if name.startswith("__editable__")]
mapped = [path for finder in finders for path in getattr(finder, "MAPPING", {}).values()]
print(json.dumps([sys.base_prefix, sys.path, mapped, "%d.%d" % sys.version_info[:2]]))
"""
_PREFIX_PARTS = ("bin", "include", "lib", "lib64", "pyvenv.cfg")
_NOT_PACKAGES = ("tests", "test", "docs", "setup.py", "conftest.py")


@dataclass(frozen=True)
class Environment:
    python: Path
    # Such as 3.11.
    version: str
    # What must be visible, at the same paths.
    parts: tuple[Path, ...]
    # Where `pip install --user` has put packages that medalbench itself runs with.
    user_site: str | None = None


@cache
def find_environment(prefix: Path | None) -> Environment:
    """The virtual or conda environment at `prefix`, or the one that medalbench runs in."""
    root = Path(os.path.abspath(expand_home(prefix) if prefix else sys.prefix))  # noqa: PTH100
    python = _interpreter(root) if prefix else Path(sys.executable)
    base, import_path, mapped, version = _ask(python)
    user_site = site.USER_SITE if prefix is None and site.USER_SITE in sys.path else None

    parts = [part for folder in (root, Path(base), *_linked_prefixes(python)) for part in _prefix_parts(folder)]
    for entry in map(Path, filter(None, [*import_path, user_site])):
        if entry.is_absolute() and not any(entry.is_relative_to(part) for part in parts):
            parts += _importable_parts(entry)
    parts += [Path(path + suffix) for path in mapped for suffix in ("", ".py")]
    spellings = {spelling for part in parts if part.exists() for spelling in (part, part.resolve())}
    outermost = [part for part in spellings if spellings.isdisjoint(part.parents)]
    return Environment(python, version, tuple(sorted(outermost)), user_site)


def _interpreter(root: Path) -> Path:
    for name in ("python", "python3"):
        if (root / "bin" / name).exists():
            return root / "bin" / name
    raise UsageError(
        f"{root} is not a Python environment: it has no working bin/python.",
        "Give --env the folder of a virtual or conda environment, or `standard`.",
    )


def _ask(python: Path) -> tuple[str, list[str], list[str], str]:
    try:
        done = subprocess.run([python, "-I", "-c", _QUESTION], capture_output=True, text=True, check=True, timeout=300)
        base, import_path, mapped, version = json.loads(done.stdout.splitlines()[-1])
    except (OSError, subprocess.SubprocessError, ValueError, IndexError) as error:
        reason = str(getattr(error, "stderr", None) or type(error).__name__).strip()
        raise UsageError(f"{python} does not run: {reason}", "Fix the environment, or give --env another.") from error
    return base, import_path, mapped, version


def _linked_prefixes(python: Path) -> Iterator[Path]:
    """Every step from an environment's `python` to the real one, by its prefix where that is the real prefix."""
    real_prefix = python.resolve().parent.parent
    while python.is_symlink():
        python = Path(os.path.normpath(python.parent / python.readlink()))
        yield python.parent.parent if python.parent.parent.resolve() == real_prefix else python


def _prefix_parts(prefix: Path) -> list[Path]:
    return [prefix / name for name in _PREFIX_PARTS] if _holds_more(prefix) else [prefix]


def _importable_parts(folder: Path) -> list[Path]:
    if not _holds_more(folder):
        return [folder]
    entries = (entry for entry in folder.iterdir() if entry.name not in _NOT_PACKAGES)
    return [entry for entry in entries if entry.suffix == ".py" or os.path.exists(entry / "__init__.py")]  # noqa: PTH110


def _holds_more(folder: Path) -> bool:
    """Whether it is a checkout or a home, which hold keys, data and results beside the Python files."""
    is_checkout = any((folder / mark).exists() for mark in (".git", "pyproject.toml", "setup.py"))
    return is_checkout or Path.home().is_relative_to(folder) or folder == Path.home() / ".local"
