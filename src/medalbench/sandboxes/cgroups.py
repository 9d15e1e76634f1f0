"""Limits that the kernel holds. An engine or systemd makes the control group, and medalbench only reads it."""

import os
import shutil
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path

from medalbench.sandboxes.programs import run_program
from medalbench.sandboxes.protocol import Request

# The kernel's limits lie a little above the agent's. That leaves room for the launcher, and lets the host see an
# agent pass its own.
_SPARE_BYTES = 64 * 2**20
_SPARE_PROCESSES = 64
_ROOT = Path("/sys/fs/cgroup")
# By limit: the controller of version 1, or none in version 2, and the file.
_FILES = {
    "memory": {"": "memory.max", "memory": "memory.limit_in_bytes"},
    "processes": {"": "pids.max", "pids": "pids.max"},
}
_OUT_OF_MEMORY_COUNTS = {
    "memory.max": ("memory.events", "oom"),
    "memory.limit_in_bytes": ("memory.oom_control", "oom_kill"),
}
_SCOPE = ("--user", "--scope", "--quiet", "--collect")


def kernel_limits(request: Request) -> dict[str, int]:
    """What to ask of the kernel for `memory` and `processes`."""
    spare = {"memory": (request.memory, _SPARE_BYTES), "processes": (request.processes, _SPARE_PROCESSES)}
    return {name: limit + more for name, (limit, more) in spare.items() if limit}


def in_scope(
    request: Request, arguments: Sequence[str], variables: Mapping[str, str]
) -> tuple[Sequence[str], Mapping[str, str]]:
    """The command and its variables, in a scope of the user's systemd if there is one."""
    limits, folder = kernel_limits(request), os.environ.get("XDG_RUNTIME_DIR", "")
    # A scope would take the agent out of its Slurm job, and newer versions of systemd-run expand variables.
    unfit = "SLURM_JOB_ID" in os.environ or any("$" in word for word in (*arguments, *variables.values()))
    if unfit or not limits or not folder or not (start := _scope_command(folder)):
        return arguments, variables
    properties = [f"MemoryMax={limits['memory']}", "MemorySwapMax=0"] if "memory" in limits else []
    properties += [f"TasksMax={limits['processes']}"] if "processes" in limits else []
    own_variables = [shutil.which("env") or "env", "-i", *(f"{name}={value}" for name, value in variables.items())]
    command = [*start, *(f"--property={each}" for each in properties), "--", *own_variables, *arguments]
    return command, {"XDG_RUNTIME_DIR": folder}


@cache
def _scope_command(runtime_folder: str) -> tuple[str, ...]:
    program = shutil.which("systemd-run")
    if program and os.path.exists(f"{runtime_folder}/systemd/private"):  # noqa: PTH110 - it may be another user's
        # From version 253 on, systemd would otherwise end the launcher too when the kernel kills one process.
        for policy in (("--property=OOMPolicy=continue",), ()):
            trial = (program, *_SCOPE, *policy, "--", "/bin/true")
            if not run_program(*trial, variables={"XDG_RUNTIME_DIR": runtime_folder}, timeout=20)[1]:
                return (program, *_SCOPE, *policy)
    return ()


def own_memory_limit() -> int | None:
    """That of the container or the job in which this process runs."""
    return min((limit for _, limit in _limits_on("self", "memory")), default=None)


class ControlGroup:
    """What the kernel says that it holds for a sandbox, and not for medalbench with it."""

    def __init__(self, launcher: int, request: Request) -> None:
        self._files: dict[str, Path] = {}
        for name, asked in kernel_limits(request).items():
            shared = {file for file, _ in _limits_on("self", name)}
            for file, limit in _limits_on(str(launcher), name):
                if limit <= asked and file not in shared:
                    self._files[name] = file

    @property
    def enforced(self) -> set[str]:
        return set(self._files)

    def ran_out_of_memory(self) -> bool:
        with suppress(KeyError, OSError, ValueError):
            file, count = _OUT_OF_MEMORY_COUNTS[self._files["memory"].name]
            lines = self._files["memory"].with_name(file).read_text().splitlines()
            return int(dict(map(str.split, lines))[count]) > 0
        return False


def _limits_on(process: str, name: str) -> Iterator[tuple[Path, int]]:
    with suppress(OSError):
        for line in Path(f"/proc/{process}/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            for folder in (Path(group), *Path(group).parents) if controller in _FILES[name] else ():
                file = _ROOT / controller / folder.relative_to("/") / _FILES[name][controller]
                with suppress(OSError, ValueError):  # No limit reads "max".
                    yield file, int(file.read_text())
