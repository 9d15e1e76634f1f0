"""What every sandbox takes and gives."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal, Protocol, Self

from medalbench.core.errors import MedalbenchError
from medalbench.core.masking import NO_MASK, Masker

GATEWAY_PORT = 5000
GATEWAY_URL = f"http://localhost:{GATEWAY_PORT}"
# What `exec` keeps of each stream, unless it is told otherwise.
MAX_OUTPUT = 2**20

# `enforced`: the agent cannot take more than its share. `sampled`: it is ended once it is seen to have more.
# `advisory`: it is given its share, and could take more.
Enforcement = Literal["enforced", "sampled", "advisory"]


class SandboxError(MedalbenchError):
    """The sandbox could not be set up, or broke: our fault or the machine's, never the agent's."""


@dataclass(frozen=True)
class Mount:
    """A host file or folder that the agent can read at `inside`."""

    host: Path
    inside: str


@dataclass(frozen=True, kw_only=True)
class Request:
    """One sandbox to start. Write paths and the port as the agent sees them: `/home/data`, `localhost:5000`.

    Without isolation they differ by attempt, and are rewritten in commands, `variables` and `texts`.
    """

    # The sandbox ends with this command. Without one, it lasts until it is killed.
    command: Sequence[str] = ()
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
    mask: Masker = NO_MASK
    cores: Sequence[int] = ()
    memory: int | None = None
    # Threads count too.
    processes: int | None = None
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
    too_many_processes: bool = False


@dataclass(frozen=True)
class Load:
    """A sandbox's CPU time so far, and the bytes and the processes and threads that it holds."""

    cpu_seconds: float = 0.0
    memory: int = 0
    processes: int = 0


@dataclass(frozen=True)
class ExecResult:
    """What `exec` gives. A stream that is `truncated` has lost its middle."""

    code: int
    stdout: bytes = b""
    stderr: bytes = b""
    timed_out: bool = False
    truncated: bool = False


class Handle(Protocol):
    """A started sandbox. Once it has given an `Exit`, or its `with` block is left, none of its processes is alive."""

    def exec(
        self, argv: Sequence[str], timeout: float | None = None, *, stdin: bytes = b"", max_output: int = MAX_OUTPUT
    ) -> ExecResult:
        """Run a command in /home, beside any others. What it starts in the background goes on after it.

        One that times out or floods its output is killed with its children, and the sandbox goes on. Once the sandbox
        has ended, every command gives the code of a kill.
        """

    def wait(self, timeout: float | None = None) -> Exit | None:
        """The end, or None if the sandbox still runs after `timeout` seconds. Raises SandboxError."""

    @property
    def load(self) -> Load:
        """The latest sample, which costs nothing to read."""

    @property
    def enforced(self) -> Collection[str]:
        """Which of `memory` and `processes` the kernel was found to hold."""

    def measure(self) -> Load:
        """A new sample."""

    def deleted_bytes(self) -> int:
        """The disk space of the workspace's files that its processes have deleted and still hold open."""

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
        """How it holds `cpus`, `memory`, `processes`, `gpus` and `shm_size`, where the kernel does not."""

    def problem(self) -> MedalbenchError | None:
        """Why it cannot be used on this machine, and how to fix that; None if it can."""

    def image_digest(self, image: str) -> str:
        """What identifies the image's content. Raises UsageError if it is absent, or this back end takes none."""

    def start(self, request: Request) -> Handle:
        """Return once the command runs. Raises SandboxError if the set-up fails."""
