"""What every sandbox takes and gives."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, Self

from medalbench.core.errors import MedalbenchError

GATEWAY_PORT = 5000
GATEWAY_URL = f"http://localhost:{GATEWAY_PORT}"

# `enforced`: the agent cannot keep more than its share. `advisory`: it is given its share, and could take more.
Enforcement = Literal["enforced", "advisory"]


class SandboxError(MedalbenchError):
    """The sandbox could not be set up, or broke: our fault or the machine's, never the agent's."""


@dataclass(frozen=True)
class Mount:
    """A host file or folder that the agent can read at `inside`."""

    host: Path
    inside: str


@dataclass(frozen=True, kw_only=True)
class Request:
    """One command to run. Write paths and the port as the agent sees them: `/home/data`, `localhost:5000`.

    Without a sandbox they differ by attempt, and are rewritten in `command`, `variables` and `texts`.
    """

    command: Sequence[str]
    # A private host folder. Its `home` becomes /home, and may be filled beforehand; the rest is the sandbox's.
    workspace: Path
    # Becomes /home/data, read-only. `over_data` adds or replaces files at its top, by name.
    data: Path
    over_data: Mapping[str, Path] = field(default_factory=dict)
    # Files to write into /home, by name.
    texts: Mapping[str, str] = field(default_factory=dict)
    variables: Mapping[str, str] = field(default_factory=dict)
    # Host folders that stay hidden even where they lie inside a visible one.
    hidden: Sequence[Path] = ()
    mounts: Sequence[Mount] = ()
    # A virtual or conda environment. The default is the image's, or else the one that medalbench runs in.
    env: Path | None = None
    image: str | None = None
    # The Unix socket behind localhost:5000. It must exist before the start.
    gateway: Path | None = None
    # Takes the agent's standard output and error. Without a log, the agent gets this process's terminal.
    log: Path | None = None
    max_log_size: int = 2**28
    cores: Sequence[int] = ()
    memory: int | None = None
    shm_size: int = 4 * 2**30
    # Indices or UUIDs, as `nvidia-smi` lists them.
    gpus: Sequence[str] = ()

    @property
    def home(self) -> Path:
        return self.workspace / "home"


@dataclass(frozen=True)
class Exit:
    """How the command ended. Death by signal N is the code 128 + N."""

    code: int
    out_of_memory: bool = False
    peak_memory: int = 0


class Handle(Protocol):
    """A started command. Once it has given an `Exit`, or its `with` block is left, none of its processes is alive."""

    def wait(self, timeout: float | None = None) -> Exit | None:
        """The end, or None if the command still runs after `timeout` seconds. Raises SandboxError."""

    def memory(self) -> int:
        """The bytes that all its processes hold now."""

    def kill(self) -> Exit:
        """End every process at once, and wait until they are gone. Any thread may call it, any number of times."""

    def __enter__(self) -> Self: ...

    def __exit__(self, *error: object) -> None: ...


class Sandbox(Protocol):
    @property
    def name(self) -> str: ...

    @property
    def isolated(self) -> bool: ...

    @property
    def gaps(self) -> Mapping[str, str]:
        """What this back end does not prevent: a sentence for each short name."""

    @property
    def limits(self) -> Mapping[str, Enforcement]:
        """How it holds `cpus`, `memory`, `gpus` and `shm_size`."""

    def problem(self) -> MedalbenchError | None:
        """Why it cannot be used on this machine, and how to mend that; None if it can."""

    def image_digest(self, image: str) -> str:
        """What identifies the image's content. Raises UsageError if it is absent, or this back end takes none."""

    def start(self, request: Request) -> Handle:
        """Return once the command runs. Raises SandboxError if the set-up fails."""
