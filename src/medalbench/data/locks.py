"""A lock between processes that a crash releases and that leaves no file behind."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import filelock


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    lock = filelock.FileLock(path)
    try:
        lock.acquire(blocking=False)
    except filelock.Timeout:
        on_wait()
        lock.acquire(poll_interval=0.5)
    try:
        yield
    finally:
        # Safe while it is held: filelock does not accept a lock on a file that has been removed.
        path.unlink(missing_ok=True)
        lock.release()
