"""The machine that this process runs on."""

import socket
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from medalbench.core.errors import UsageError
from medalbench.core.files import free_space
from medalbench.core.quantities import format_size
from medalbench.episode.spec import Limits, Placement, Share
from medalbench.sandboxes.hardware import Hardware, this_machine, usable_cores, visible_gpus


def check_fits(limits: Limits) -> None:
    """Refuse limits that even one attempt cannot have here, naming them all at once."""
    lacking = {}
    for flag, (needed, there) in _demands(limits, this_machine()).items():
        if needed > there:
            show = format_size if flag == "--memory" else str
            lacking[flag] = f"{flag} is {show(needed)} and it has {show(there)}"
    if lacking:
        raise UsageError(
            f"This machine is too small for one attempt: {'; '.join(lacking.values())}.",
            f"Lower {', '.join(lacking)}, or use a cluster (--executor). `medalbench doctor` shows what is here.",
        )


def shares(limits: Limits, placement: Placement) -> list[Share]:
    """The share of each worker that there is room for. Without `--cpus`, the workers divide all the cores."""
    cores, gpus = usable_cores(), [gpu.id for gpu in visible_gpus()] if limits.gpus else []
    room = [there // needed for needed, there in _demands(limits, this_machine()).values() if needed]
    count = max(1, min([placement.workers, *room]))
    each = limits.cpus or max(1, len(cores) // count)
    return [
        Share(
            cores=tuple(cores[(index * each + offset) % len(cores)] for offset in range(each)),
            gpus=tuple(gpus[index * limits.gpus : (index + 1) * limits.gpus]),
            disk_bytes=free_space(placement.scratch_root) // count,
        )
        for index in range(count)
    ]


def _demands(limits: Limits, machine: Hardware) -> dict[str, tuple[int, int]]:
    return {
        "--cpus": (limits.cpus or 0, machine.cpus),
        "--gpus": (limits.gpus, len(machine.gpus)),
        "--memory": (limits.memory_bytes or 0, machine.memory_bytes),
    }


@contextmanager
def claimed_cores(count: int) -> Iterator[tuple[int, ...]]:
    """Cores that no other attempt on this node holds. Ray, and Slurm without affinity, only count them."""
    cores = list(usable_cores())
    claimed: list[int] = []
    with ExitStack() as claims:
        for core in cores:
            if len(claimed) == count:
                break
            # An abstract socket's name is a lock for the whole node that leaves no file behind.
            claim = claims.enter_context(socket.socket(socket.AF_UNIX))
            with suppress(OSError):
                claim.bind(f"\0medalbench-core-{core}")
                claimed.append(core)
        yield tuple([*claimed, *(core for core in cores if core not in claimed)][:count])
