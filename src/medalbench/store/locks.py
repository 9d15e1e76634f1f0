"""Who is at work in a run directory. The kernel drops a lock when its holder dies.

On NFS the lock of a machine that died can stay, so there a long silence says more than the lock.
"""

import fcntl
import os
import socket
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.store.layout import TryDir
from medalbench.store.reader import read_if_whole
from medalbench.store.records import Progress

RUN_LOCK = ".lock"
# A try on another machine counts as alive for this long after its last heartbeat. NFS may cache a file for a minute.
SILENCE_SECONDS = 120.0
# After this long, it counts as dead even though its lock is held. A try does not beat while it is graded.
STALE_LOCK_SECONDS = 3600.0
_TOUCH_SECONDS = 60.0


@contextmanager
def owning_run(path: Path, wait_seconds: float = 1) -> Iterator[None]:
    """Be the run's only runner."""
    if _is_stale(path / RUN_LOCK):
        (path / RUN_LOCK).unlink(missing_ok=True)
    with (path / RUN_LOCK).open("ab", buffering=0) as lock:
        # `status` holds the lock for an instant to see whether it is free.
        for _ in range(int(wait_seconds / 0.01)):
            if _take(lock.fileno(), fcntl.LOCK_EX) is not False:
                break
            time.sleep(0.01)
        else:
            raise UsageError(
                f"Another medalbench is at work on {path}.",
                f"Follow it with `medalbench status {path}`, or stop it first.",
            )
        done = threading.Event()
        toucher = threading.Thread(target=_keep_fresh, args=(lock.fileno(), done), daemon=True)
        with suppress(OSError):
            lock.truncate(0)
            lock.write(socket.gethostname().encode())
        toucher.start()
        try:
            yield
        finally:
            done.set()
            toucher.join()
            with suppress(OSError):
                lock.truncate(0)


@contextmanager
def working_on(files: TryDir) -> Iterator[None]:
    with files.lock.open("ab") as lock:
        with suppress(OSError):
            fcntl.flock(lock, fcntl.LOCK_EX)
        yield


def has_runner(path: Path) -> bool:
    return bool(_is_held(path / RUN_LOCK)) and not _is_stale(path / RUN_LOCK)


def is_alive(files: TryDir) -> bool:
    """Whether a process is working on the try, here or on another machine."""
    held = _is_held(files.lock)
    progress = read_if_whole(files.progress, Progress)
    if held:
        return progress is None or not _is_long_silent(progress.host, progress.updated_at)
    if progress is None or progress.abandoned or (held is False and progress.host == socket.gethostname()):
        return False
    return time.time() - progress.updated_at < SILENCE_SECONDS and not files.end.exists()


def _keep_fresh(descriptor: int, done: threading.Event) -> None:
    while not done.wait(_TOUCH_SECONDS):
        with suppress(OSError):
            os.utime(descriptor)


def _is_stale(lock: Path) -> bool:
    """Whether the runner whose host it names has stopped touching it."""
    with suppress(OSError):
        host = lock.read_text(errors="replace")
        return bool(host) and _is_long_silent(host, lock.stat().st_mtime)
    return False


def _is_long_silent(host: str, last_sign: float) -> bool:
    return host != socket.gethostname() and time.time() - last_sign > STALE_LOCK_SECONDS


def _is_held(path: Path) -> bool | None:
    try:
        with path.open("rb") as lock:
            taken = _take(lock.fileno(), fcntl.LOCK_SH)
    except FileNotFoundError:
        return False
    return None if taken is None else not taken


def _take(descriptor: int, kind: int) -> bool | None:
    """None on a file system without locks, where heartbeats and the making of a try's folder keep runners apart."""
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError:
        return None
    return True
