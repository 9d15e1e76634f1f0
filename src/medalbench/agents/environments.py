"""What an agent needs installed, and where that lies once it is."""

import hashlib
import os
import sys
from pathlib import Path
from typing import Annotated, NamedTuple

import msgspec

from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home, read_record
from medalbench.sandboxes.environment import find_environment

FORMAT_VERSION = 1
RECORD_NAME = "installed.json"
# Tried in this order where the sandbox's Python does not suit.
_PYTHON_VERSIONS = ("3.12", "3.11", "3.13", "3.14", "3.10", "3.9", "3.8")


class Install(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """The `install` section of an agent's config.yaml, or what stands for its requirements file."""

    # The lowest version, or a specifier such as ">=3.10,<3.13".
    python: Annotated[str, msgspec.Meta(pattern=r"^(3\.\d+|[<>=!~].*)$")] | None = None
    packages: tuple[str, ...] = ()
    packages_without_dependencies: tuple[str, ...] = ()
    # A Python package that no registry has, taken from a checkout that the user names.
    checkout: str | None = None
    # A requirements file, pyproject.toml or uv.lock in the agent's folder, and the digest of all that it reads.
    requirements: str | None = None
    requirements_digest: str | None = None
    npm: tuple[str, ...] = ()

    @property
    def has_python(self) -> bool:
        return self != Install(npm=self.npm)


class Installed(msgspec.Struct, kw_only=True):
    """Written last, so an installation without it is half made."""

    format_version: int = FORMAT_VERSION
    # The Python and Node.js that it runs on, where they lie outside it.
    runtimes: list[str] = []
    packages: dict[str, str] = {}


class Installation(NamedTuple):
    """The place of one installation, whether or not it is there yet."""

    folder: Path
    python_version: str | None

    @property
    def prefix(self) -> Path:
        return self.folder / "env"

    @property
    def python(self) -> Path:
        return self.prefix / "bin" / "python"

    @property
    def programs(self) -> Path:
        return self.folder / "node_modules" / ".bin"

    def exists(self) -> bool:
        return (self.folder / RECORD_NAME).exists() and (self.python_version is None or self.python.exists())

    def record(self) -> Installed:
        return read_record(self.folder / RECORD_NAME, Installed, newest_version=FORMAT_VERSION)

    @property
    def needs_host_usr(self) -> bool:
        return any(map(_is_system, self.record().runtimes))

    @property
    def folders(self) -> tuple[Path, ...]:
        """What the sandbox must show. Bubblewrap shows the host's /usr anyway, and it must not cover an image's."""
        return self.folder, *(Path(runtime) for runtime in self.record().runtimes if not _is_system(runtime))


def locate(name: str, install: Install, env: Path | None = None) -> Installation:
    """For a sandbox with the Python of `env`. A changed `install` gets a new folder, so attempts keep theirs."""
    cache = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
    root = expand_home(Path(os.environ.get("MEDALBENCH_AGENTS_DIR") or cache / "medalbench" / "agents"))
    version = _suitable_version(name, install.python, python_version_of(env)) if install.has_python else None
    digest = hashlib.sha256(msgspec.json.encode([install, version])).hexdigest()[:10]
    return Installation(root.resolve() / f"{''.join(filter(str.isalnum, name.split('/')[0]))}-{digest}", version)


def python_version_of(env: Path | None) -> str:
    return find_environment(env).version if env else f"{sys.version_info.major}.{sys.version_info.minor}"


def _suitable_version(name: str, wanted: str | None, preferred: str) -> str:
    from packaging.specifiers import InvalidSpecifier, SpecifierSet

    try:
        allowed = SpecifierSet(f">={wanted}" if wanted and wanted[0].isdigit() else wanted or "")
    except InvalidSpecifier as error:
        raise UsageError(f"The agent {name} asks for Python {wanted}.", 'Write it like ">=3.11".') from error
    for version in (preferred, *_PYTHON_VERSIONS):
        if any(f"{version}.{patch}" in allowed for patch in range(30)):
            return version
    raise UsageError(f"The agent {name} asks for Python {wanted}.", f"Allow one of {', '.join(_PYTHON_VERSIONS)}.")


def _is_system(prefix: str) -> bool:
    return prefix in ("/usr", "/usr/local")
