"""Checking free disk space and memory before they are used."""

import os
import resource
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import free_space, nearest_existing
from medalbench.core.quantities import format_size
from medalbench.data.needs import Need

_OVERRIDE = "The need is an estimate, which --skip-resource-check overrules."


def require_space(folder: Path, size: int, what: str, otherwise: str = "") -> None:
    if size > (free := free_space(folder)):
        raise MedalbenchError(
            f"{what} needs {format_size(size)} of disk space, and {folder} has {format_size(free)} free.",
            f"Free some, choose another --data-dir, or keep only what grading needs with --answers-only. {otherwise}",
        )


def require_room(folder: Path, need: Need, what: str) -> None:
    require_space(folder, need.download + need.disk, what, _OVERRIDE)
    if need.memory > (memory := available_memory()):
        raise MedalbenchError(
            f"{what} needs {format_size(need.memory)} of memory, and {format_size(memory)} is available.",
            f"Free some, or prepare it on a larger machine. {_OVERRIDE}",
        )
    disk = os.statvfs(nearest_existing(folder))
    if disk.f_files and need.files > disk.f_favail:
        raise MedalbenchError(
            f"{what} writes up to {need.files:,} files, and {folder} has room for {disk.f_favail:,} (inodes).",
            f"Choose another --data-dir. {_OVERRIDE}",
        )


def available_memory() -> int:
    """What this process may take: the machine's available memory, within a container's or a job's limit."""
    import psutil

    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss, *_control_group_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return int(min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space]))


def _control_group_limits() -> Iterator[int]:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
            for folder in (Path(group), *Path(group).parents) if name else ():
                with suppress(OSError, ValueError):  # No limit reads "max".
                    yield int(Path(f"/sys/fs/cgroup/{controller}/{folder}/{name}").read_text())


class Reservations:
    """Refuses work that does not fit, and makes work that fits only one at a time wait its turn."""

    def __init__(self, *, refusing: bool = True) -> None:
        self._refusing = refusing
        self._held: list[Need] = []
        self._released = threading.Condition()

    @contextmanager
    def reserve(self, folder: Path, need: Need, what: str) -> Iterator[None]:
        def fits_beside_the_others() -> bool:
            together = [need, *self._held]
            disk, memory = sum(one.download + one.disk for one in together), sum(one.memory for one in together)
            return disk <= free_space(folder) and memory <= available_memory()

        with self._released:
            self._released.wait_for(lambda: not self._held or fits_beside_the_others())
            if self._refusing:
                require_room(folder, need, what)
            self._held.append(need)
        try:
            yield
        finally:
            with self._released:
                self._held.remove(need)
                self._released.notify_all()
