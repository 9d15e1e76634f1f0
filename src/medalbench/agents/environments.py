"""Where an agent's own Python environment lies, once `medalbench build` has made it."""

import hashlib
import os
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home, read_record

FORMAT_VERSION = 1
RECORD_NAME = "installed.json"


class Install(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `install` section of an agent's config.yaml."""

    python: Annotated[str, msgspec.Meta(pattern=r"^3\.\d+$")]
    packages: tuple[str, ...] = ()
    packages_without_dependencies: tuple[str, ...] = ()
    # A Python package that no registry has, taken from a checkout that the user names.
    checkout: str | None = None


class Installed(msgspec.Struct, kw_only=True):
    """Written last, so an environment without it is half made."""

    format_version: int = FORMAT_VERSION
    base_prefix: str
    packages: dict[str, str]


class Installation(NamedTuple):
    python: Path
    # What the sandbox must show, read-only and at the same paths.
    folders: tuple[Path, ...]


def environment_dir(name: str, install: Install) -> Path:
    """A changed `install` section gets a new folder, so a running attempt keeps its own."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = expand_home(os.environ.get("MEDALBENCH_AGENTS_DIR") or cache / "medalbench" / "agents")
    digest = hashlib.sha256(msgspec.json.encode(install)).hexdigest()[:10]
    return root.resolve() / f"{''.join(filter(str.isalnum, name.split('/')[0]))}-{digest}"


def is_installed(folder: Path) -> bool:
    return (folder / RECORD_NAME).exists() and (folder / "env" / "bin" / "python").exists()


def find_installation(name: str, install: Install) -> Installation:
    folder = environment_dir(name, install)
    if not is_installed(folder):
        source = f" --source PATH/TO/{install.checkout}" if install.checkout else ""
        raise UsageError(
            f"The agent {name} is not installed in {folder.parent}.", f"Install it: medalbench build {name}{source}"
        )
    base = Path(read_record(folder / RECORD_NAME, Installed, newest_version=FORMAT_VERSION).base_prefix)
    python = folder / "env" / "bin" / "python"
    # The host's /usr is shown by bubblewrap anyway, and must not be laid over an image's.
    shown_anyway = base.is_relative_to(folder) or base in (Path("/usr"), Path("/usr/local"))
    return Installation(python, (folder,) if shown_anyway else (folder, base))
