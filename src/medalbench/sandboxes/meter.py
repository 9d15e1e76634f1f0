"""Measures a sandbox's CPU time, memory and processes from the host.

The launcher hands over its own /proc and its in-memory folders, so a sample costs only as much as the sandbox has
processes, and an idle one's memory is not counted again.
"""

import io
import os
import re
import stat
import threading
import time
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from medalbench.sandboxes.protocol import Load
from medalbench.sandboxes.workspace import disk_usage, is_in_memory

_TICKS, _PAGE = os.sysconf("SC_CLK_TCK"), os.sysconf("SC_PAGE_SIZE")
# All the meters of a process together take about this part of one core.
_CPU_BUDGET = 0.05
_SHARED_MAPPING = re.compile(rb"^\S+ ...s \S+ (\w+):(\w+) (\d+) *(.*)\n(?:\w+:.*\n)*?Pss: +(\d+)", re.MULTILINE)
_open_meters: "weakref.WeakSet[Meter]" = weakref.WeakSet()


class _Process(NamedTuple):
    parent: int
    is_zombie: bool
    threads: int
    own_ticks: int
    children_ticks: int
    page_faults: int
    resident: int


def pause_after(cpu_seconds: float) -> float:
    """How long to wait after a measurement that cost this much."""
    return cpu_seconds * max(1, len(_open_meters)) / _CPU_BUDGET


class Meter:
    """`descriptors` are the sandbox's /proc, then its System V table and in-memory folders. The meter closes them.

    Without any, the sandbox is the launcher's descendants in the host's /proc.
    """

    def __init__(self, launcher: int, descriptors: Sequence[int], workspace: Path, memory_limit: int | None) -> None:
        self._launcher = 1 if descriptors else launcher
        self._descriptors = list(descriptors) or [os.open("/proc", os.O_RDONLY)]
        self._proc, *others = self._descriptors
        self._workspace, self._limit = workspace, memory_limit
        self._disk = workspace.stat().st_dev
        self._works_in_memory = is_in_memory(self._disk)
        not_its_own = {self._disk, *(path.stat().st_dev for path in [Path("/dev/shm")] if path.exists())}
        folders = {os.fstat(each).st_dev: each for each in others if stat.S_ISDIR(os.fstat(each).st_mode)}
        self._folders = {device: each for device, each in folders.items() if device not in not_its_own}
        self._system_v = next((each for each in others if stat.S_ISREG(os.fstat(each).st_mode)), None)
        self._lock = threading.Lock()
        self._counted: dict[int, _Process] | None = None
        self._held, self._next_count = 0, 0.0
        self._latest: dict[int, _Process] = {}
        self.load = Load()
        self.is_idle = False
        self.seconds_to_list = 0.0
        _open_meters.add(self)

    def measure(self, *, recount: bool = False) -> Load:
        """Take a sample. Counting pages is slow, so unless told to `recount` it does that as its budget allows."""
        with self._lock:
            if not self._descriptors:
                return self.load
            began = time.thread_time()
            launcher, processes = self._processes()
            in_folders = self._in_folders()
            self.seconds_to_list = time.thread_time() - began
            self.is_idle, self._latest = processes == self._latest, processes
            if recount or self._is_count_due(processes, in_folders):
                began = time.thread_time()
                self._held, self._counted = self._count_memory(processes), processes
                self._next_count = time.monotonic() + pause_after(time.thread_time() - began)
            ticks = sum(each.own_ticks + each.children_ticks for each in processes.values())
            self.load = Load(
                cpu_seconds=max(self.load.cpu_seconds, (ticks + (launcher.children_ticks if launcher else 0)) / _TICKS),
                memory=self._held + in_folders,
                processes=sum(each.threads for each in processes.values()),
            )
            return self.load

    def deleted_bytes(self) -> int:
        """The disk space of the workspace's files that are deleted and still open."""
        with self._lock:
            files = self._deleted_files(self._processes()[1]) if self._descriptors else ()
            return sum({inode: size for _, device, inode, size in files if device == self._disk}.values())

    def close(self) -> None:
        with self._lock:
            while self._descriptors:
                os.close(self._descriptors.pop())
        _open_meters.discard(self)

    def _is_count_due(self, processes: dict[int, _Process], in_folders: int) -> bool:
        if self._counted is None or processes == self._counted:
            return self._counted is None
        grown = sum(each.resident for each in processes.values()) - sum(one.resident for one in self._counted.values())
        may_be_over = self._limit is not None and self._held + in_folders + grown > self._limit
        return may_be_over or time.monotonic() >= self._next_count

    def _processes(self) -> tuple[_Process | None, dict[int, _Process]]:
        """The launcher, and the agent's processes by id."""
        found = {}
        for name in filter(str.isdigit, self._list(".")):
            with suppress(OSError, IndexError, ValueError):
                state, *fields = self._read(f"{name}/stat").rpartition(b")")[2].split()
                parent, faults, user, system, *reaped, threads, pages = (
                    int(fields[index]) for index in (0, 6, 10, 11, 12, 13, 16, 20)
                )
                found[int(name)] = _Process(
                    parent, state == b"Z", threads, user + system, sum(reaped), faults, pages * _PAGE
                )
        launcher = found.pop(self._launcher, None)
        if self._launcher == 1:
            return launcher, found
        children = defaultdict(list)
        for pid, process in found.items():
            children[process.parent].append(pid)
        family = [self._launcher]
        for pid in family:
            family += children.pop(pid, ())
        return launcher, {pid: found[pid] for pid in family[1:]}

    def _in_folders(self) -> int:
        """The bytes in /dev/shm and its like, and in System V segments."""
        sizes = map(os.fstatvfs, self._folders.values())
        total = sum((size.f_blocks - size.f_bfree) * size.f_frsize for size in sizes)
        if self._system_v is not None:
            with open(self._system_v, "rb", closefd=False) as table, suppress(OSError, ValueError, IndexError):
                table.seek(0)
                names, *rows = map(bytes.split, table)
                total += sum(int(row[names.index(b"rss")]) for row in rows)
        return total

    def _count_memory(self, processes: dict[int, _Process]) -> int:
        """All but `_in_folders`. A shared page counts once, and a mapped file on a disk not at all."""
        files = {
            (device, inode): size
            for name, device, inode, size in self._deleted_files(processes)
            if name.startswith("/memfd:") or (self._works_in_memory and device == self._disk)
        }
        total = sum(files.values())
        if self._works_in_memory:
            with suppress(OSError):
                total += disk_usage(self._workspace / "home") + disk_usage(self._workspace / "tmp")
        for pid, process in processes.items():
            # A process whose first thread has ended shows its memory only under the others.
            threads = self._list(f"{pid}/task") if process.is_zombie else []
            total += self._process_memory(f"{pid}/task/{threads[-1]}" if threads else str(pid), files)
        return total

    def _process_memory(self, folder: str, counted_files: dict[tuple[int, int], int]) -> int:
        sizes = self._sizes(f"{folder}/smaps_rollup")
        if "Pss_Anon" not in sizes:  # Before Linux 5.3, or for a process that has made itself unreadable.
            sizes = self._sizes(f"{folder}/status")
            return sizes.get("RssAnon", 0) + sizes.get("RssShmem", 0)
        shared = sizes["Pss_Shmem"]
        with suppress(OSError):
            mappings = _SHARED_MAPPING.findall(self._read(f"{folder}/smaps")) if shared else []
            for major, minor, inode, name, kib in mappings:
                device = os.makedev(int(major, 16), int(minor, 16))
                in_folder = device in self._folders or (self._works_in_memory and device == self._disk)
                is_segment = self._system_v is not None and name.startswith(b"/SYSV")
                if in_folder or is_segment or (device, int(inode)) in counted_files:
                    shared -= int(kib) * 1024
        return sizes["Pss_Anon"] + sizes.get("SwapPss", 0) + max(0, shared)

    def _deleted_files(self, processes: dict[int, _Process]) -> Iterator[tuple[str, int, int, int]]:
        """The name, device, inode and size of each."""
        for path in (f"{pid}/fd/{number}" for pid in processes for number in self._list(f"{pid}/fd")):
            with suppress(OSError):
                if (name := os.readlink(path, dir_fd=self._proc)).endswith(" (deleted)"):
                    status = os.stat(path, dir_fd=self._proc)
                    if status.st_nlink == 0:
                        yield name, status.st_dev, status.st_ino, status.st_blocks * 512

    def _sizes(self, path: str) -> dict[str, int]:
        try:
            found = re.findall(rb"^(\w+):\s+(\d+) kB$", self._read(path), re.MULTILINE)
        except OSError:
            return {}
        return {name.decode(): int(kib) * 1024 for name, kib in found}

    def _read(self, path: str) -> bytes:
        with io.FileIO(os.open(path, os.O_RDONLY, dir_fd=self._proc)) as file:
            return file.readall()

    def _list(self, path: str) -> list[str]:
        with suppress(OSError):
            folder = os.open(path, os.O_RDONLY, dir_fd=self._proc)
            try:
                return os.listdir(folder)  # noqa: PTH208 - it is a descriptor
            finally:
                os.close(folder)
        return []
