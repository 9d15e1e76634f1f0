"""The machine's pool: which cores, GPUs and memory the attempts of all runs and all users hold.

A claim is a few abstract Unix sockets, whose names say what it holds. They need no file and no daemon, every user can
list them, and the kernel drops them when their process dies.
"""

import errno
import os
import socket
import time
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from medalbench.core.errors import MedalbenchError

POOL_VARIABLE = "MEDALBENCH_POOL"

# A waiter that has not asked for this long was stopped, and holds nobody back.
_STALE_NANOSECONDS = 10 * 10**9
# A socket's name holds 107 bytes.
_PER_NAME = {"core": 12, "gpu": 1}


@dataclass(frozen=True)
class Demand:
    """`count` of the `candidates`. Those that are not `exclusive` may be shared with others that are not."""

    kind: Literal["core", "gpu"]
    candidates: Sequence[str]
    count: int
    exclusive: bool

    @property
    def queue(self) -> str:
        return f"{self.kind}-{zlib.crc32(','.join(self.candidates).encode()):x}"


class Holdings:
    """What the pool holds at this moment."""

    def __init__(self) -> None:
        self.exclusive: set[tuple[str, str]] = set()
        self.shared: Counter[tuple[str, str]] = Counter()
        self.memory = 0
        # For each queue, since when its first has waited.
        self.waiting: dict[str, int] = {}
        for name in _names():
            with suppress(ValueError):
                self._add(name.split("/"))

    def _add(self, words: list[str]) -> None:
        match words:
            case ["exclusive", kind, item]:
                self.exclusive.add((kind, item))
            case ["shared", kind, items, _]:
                self.shared.update((kind, item) for item in items.split(","))
            case ["memory", size, _]:
                self.memory += int(size)
            case ["waiting", queue, since, asked] if time.monotonic_ns() - int(asked) < _STALE_NANOSECONDS:
                self.waiting[queue] = min(int(since), self.waiting.get(queue, int(since)))

    def choose(self, demand: Demand) -> list[str]:
        """The least used of those that it may have. There are too few if it must wait."""
        users = {item: self.shared[demand.kind, item] for item in demand.candidates}
        allowed = [
            item
            for item in demand.candidates
            if (demand.kind, item) not in self.exclusive and not (demand.exclusive and users[item])
        ]
        return sorted(allowed, key=users.__getitem__)[: demand.count]


class Claim:
    """All of its demands and `memory` out of `total_memory`, or nothing. Waiting claims are served in order."""

    def __init__(self, demands: Sequence[Demand], memory: int, total_memory: int) -> None:
        self._demands = [demand for demand in demands if demand.count]
        self._memory, self._total_memory = memory, total_memory
        self._since = time.monotonic_ns()
        self._sockets = ExitStack()
        self._queues: set[str] = set()
        self.held: dict[str, list[str]] = {}
        # The kinds that it last waited for, and whether others use its cores too.
        self.lacking: list[str] = []
        self.shares_cores = False

    def try_to_take(self, *, in_turn: bool = True) -> bool:
        """If it fails, the claim keeps its place in line for as long as this is called again."""
        with _one_at_a_time():
            self.release()
            holdings = Holdings()
            chosen: dict[str, list[str]] = {demand.kind: holdings.choose(demand) for demand in self._demands}
            fits = {demand.queue: len(chosen[demand.kind]) == demand.count for demand in self._demands}
            if self._memory:
                fits["memory"] = holdings.memory + self._memory <= self._total_memory
            ahead = {queue for queue, since in holdings.waiting.items() if in_turn and since < self._since}
            lacking = [queue for queue in fits if not fits[queue] or queue in ahead]
            if not lacking and self._hold(chosen):
                self.held = chosen
                self.shares_cores = any(holdings.shared["core", core] for core in chosen.get("core", ()))
                return True
            self._queues.update(lacking)
            self.lacking = [queue.partition("-")[0] for queue in lacking]
            for queue in self._queues:
                _bind(self._sockets, f"waiting/{queue}/{self._since}/{time.monotonic_ns()}")
            return False

    def release(self) -> None:
        self._sockets.close()

    def _hold(self, chosen: dict[str, list[str]]) -> bool:
        token = os.urandom(4).hex()
        names = [f"memory/{self._memory}/{token}"] if self._memory else []
        for demand in self._demands:
            items, size = chosen[demand.kind], _PER_NAME[demand.kind]
            if demand.exclusive:
                names += [f"exclusive/{demand.kind}/{item}" for item in items]
            else:
                groups = (",".join(items[start : start + size]) for start in range(0, len(items), size))
                names += [f"shared/{demand.kind}/{group}/{token}" for group in groups]
        if all(_bind(self._sockets, name) for name in names):
            return True
        self.release()
        return False


def are_shared(cores: Sequence[int]) -> bool:
    """Whether more than one claim holds any of them."""
    shared = Holdings().shared
    return any(shared["core", str(core)] > 1 for core in cores)


def _prefix() -> str:
    return f"medalbench-{zlib.crc32(os.fsencode(os.environ.get(POOL_VARIABLE, ''))):x}/"


def _names() -> Iterator[str]:
    start = f" @{_prefix()}"
    with suppress(OSError):
        for line in Path("/proc/net/unix").read_bytes().decode("latin-1").split("\n"):
            if name := line.partition(start)[2]:
                yield name


def _bind(sockets: ExitStack, name: str) -> bool:
    """False if another has the name."""
    holder = socket.socket(socket.AF_UNIX)
    try:
        holder.bind(f"\0{_prefix()}{name}")
    except OSError as error:
        holder.close()
        if error.errno == errno.EADDRINUSE:
            return False
        raise MedalbenchError(f"Cannot claim {name} in the machine's pool: {error}.") from error
    sockets.enter_context(holder)
    return True


@contextmanager
def _one_at_a_time() -> Iterator[None]:
    """After two seconds it goes on regardless, since the holder may have been stopped."""
    with ExitStack() as lock:
        for _ in range(400):
            if _bind(lock, "lock"):
                break
            time.sleep(0.005)
        yield
