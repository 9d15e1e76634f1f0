"""Measuring and removing a folder that an agent wrote: it may be unreadable, or nested beyond any path's length."""

import os
import stat
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

from medalbench.sandboxes.collect import RefusedFileError, open_entry


def disk_usage(workspace: Path) -> int:
    """The bytes that the files under it take on disk. The agent may still be running."""
    return sum(status.st_blocks * 512 for _, _, status in _walk(workspace))


def default_scratch() -> Path:
    """$TMPDIR, or else /tmp unless that is held in RAM, where an agent's files would use up its memory."""
    usual = Path(tempfile.gettempdir())
    with suppress(OSError):
        if "TMPDIR" not in os.environ and is_in_memory(usual.stat().st_dev) and os.access("/var/tmp", os.W_OK):
            return Path("/var/tmp")
    return usual


def is_in_memory(device: int) -> bool:
    """Whether the file system with this device number keeps its files in RAM."""
    number = f"{os.major(device)}:{os.minor(device)}".encode()
    mounts = (line.partition(b" - ") for line in Path("/proc/self/mountinfo").read_bytes().splitlines())
    return any(place.split()[2] == number and kind.startswith((b"tmpfs ", b"ramfs ")) for place, _, kind in mounts)


def remove_workspace(workspace: Path) -> None:
    """Remove it, if it is there, following no link."""
    for folder, name, status in _walk(workspace):
        with suppress(FileNotFoundError):
            (os.rmdir if stat.S_ISDIR(status.st_mode) else os.unlink)(name, dir_fd=folder)
    with suppress(FileNotFoundError):
        workspace.rmdir()


def _walk(root: Path) -> Iterator[tuple[int, str, os.stat_result]]:
    """Every entry with its folder's descriptor, a folder after its content. Only one descriptor is held at a time."""
    try:
        folder = open_entry(None, PurePosixPath(root), stat.S_IFDIR)
    except FileNotFoundError:
        return
    try:
        trail = [("", os.fstat(folder), _names(folder))]
        while trail:
            own_name, own_status, names = trail[-1]
            if names:
                name = names.pop()
                with suppress(FileNotFoundError, PermissionError, RefusedFileError):
                    status = os.stat(name, dir_fd=folder, follow_symlinks=False)
                    if stat.S_ISDIR(status.st_mode):
                        folder = _move(folder, open_entry(folder, PurePosixPath(name), stat.S_IFDIR))
                        trail.append((name, status, _names(folder)))
                    else:
                        yield folder, name, status
                continue
            trail.pop()
            if trail:
                try:
                    folder = _move(folder, os.open("..", os.O_RDONLY, dir_fd=folder))
                except (FileNotFoundError, PermissionError):
                    return
                if not os.path.samestat(os.fstat(folder), trail[-1][1]):
                    return  # The folder was moved while we were in it, and going on could lead out of the root.
                yield folder, own_name, own_status
    finally:
        os.close(folder)


def _names(folder: int) -> list[str]:
    return os.listdir(folder)


def _move(old: int, new: int) -> int:
    os.close(old)
    return new
