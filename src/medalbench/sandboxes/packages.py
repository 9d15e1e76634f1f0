"""The packages that an agent finds in its Python environment."""

import hashlib
import json
import re
from collections.abc import Mapping
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.sandboxes.environment import find_environment
from medalbench.sandboxes.programs import run_program

# The folders' names hold the versions. Reading each one's metadata would take a second in a large environment.
_LIST = """
import json, os, sys
folders = [folder for folder in sys.path + sys.argv[1:] if os.path.isdir(folder)]
print(json.dumps([name for folder in folders for name in sorted(os.listdir(folder))]))
"""
_METADATA = re.compile(r"([^-]+)-([^-]+?)(?:-py[\d.]+)?\.(?:dist|egg)-info")


def packages_in(prefix: Path | None) -> dict[str, str]:
    """The version of each by name, and Python's. medalbench is left out, as no agent can import it."""
    environment = find_environment(prefix)
    listed, failure = run_program(str(environment.python), "-I", "-c", _LIST, environment.user_site or "")
    if failure:
        raise UsageError(f"{environment.python} does not run: {failure}.", "Fix it, or give --env another.")
    packages = {"python": environment.version}
    for found in filter(None, map(_METADATA.fullmatch, json.loads(listed.splitlines()[-1]))):
        packages.setdefault(normalised(found[1]), found[2])
    packages.pop("medalbench", None)
    return packages


def normalised(name: str) -> str:
    return re.sub(r"[-_.]+", "-", name).lower()


def packages_digest(packages: Mapping[str, str]) -> str:
    return hashlib.sha256(json.dumps(sorted(packages.items())).encode()).hexdigest()


def packages_apart(ours: Mapping[str, str], theirs: Mapping[str, str], most: int = 6) -> str:
    """Our side of the differences, as in `numpy 2.1, no torch`. Changed versions come first."""
    differing = [name for name in {**ours, **theirs} if ours.get(name) != theirs.get(name)]
    differing.sort(key=lambda name: (name not in ours or name not in theirs, name))
    named = [f"{name} {ours[name]}" if name in ours else f"no {name}" for name in differing[:most]]
    return ", ".join(named) + (f" and {len(differing) - most} more" if len(differing) > most else "")
