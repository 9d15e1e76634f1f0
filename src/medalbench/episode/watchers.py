"""The evidence for the rule of blame that takes watching: who filled the disk, and whether a provider was down."""

import shutil
import time
from collections.abc import Callable
from pathlib import Path

from medalbench.core.files import free_space
from medalbench.episode.records import Fault
from medalbench.episode.spec import Share
from medalbench.gateway.server import Gateway
from medalbench.sandboxes.workspace import disk_usage

_FULL_BYTES = 2**20
# An attempt that has the disk to itself must reach its limit before the disk is full.
_USABLE = 0.9
_LEAST_LIMIT_BYTES = 10 * 2**30
# An agent that worked on for this long after its last failed call was not stopped by it.
_RECENT_SECONDS = 600.0


class DiskWatch:
    """Tells an agent that is over its limit from one whose disk was filled by others.

    The limit is `--disk`, or else the attempt's share of what is free, which may grow. Files are counted only
    when the free space shows that the limit may have been passed, since an agent can have millions.
    """

    def __init__(self, workspace: Path, limit: int | None, share: Share) -> None:
        self._workspace = workspace
        self._free_at_start = free_space(self._workspace)
        self._always_count = limit is not None
        # An attempt that finds next to nothing free is not to blame for needing more.
        least = min(_LEAST_LIMIT_BYTES, shutil.disk_usage(workspace).total // 20)
        self.limit = limit or max(least, int(_USABLE * (share.disk_bytes or self._free_at_start)))
        self._parts = share.disk_parts
        self.used = 0
        self.filled_by_others = False
        self._staged = self._next_count = 0.0

    def mark_staged(self) -> None:
        """Leave out what is there now: the agent's own folder, which is not its doing."""
        self._staged = self._count() if self._always_count else 0

    def is_over_limit(self, deleted_bytes: Callable[[], int], *, at_end: bool = False) -> bool:
        """Take a sample. `deleted_bytes` gives the size of the files that the agent deleted and still holds open."""
        began, free = time.monotonic(), free_space(self._workspace)
        full = free < _FULL_BYTES
        suspect = self._always_count or full or self._free_at_start - free > self.limit
        due = at_end or began >= self._next_count or (full and not self.filled_by_others)
        if suspect and due:
            self.used = max(0, int(self._count() - self._staged)) + deleted_bytes()
            self._next_count = time.monotonic() + max(0.5, 20 * (time.monotonic() - began))
            if self.used > self.limit and not self._always_count:
                self.limit = max(self.limit, int(_USABLE * (free_space(self._workspace) + self.used) / self._parts))
            # An agent that filled the disk may have deleted its files while they were counted.
            self.filled_by_others |= full and self.used <= self.limit and free_space(self._workspace) < _FULL_BYTES
        return self.used > self.limit

    def _count(self) -> int:
        return disk_usage(self._workspace / "home") + disk_usage(self._workspace / "tmp")


class ProviderWatch:
    """Adds up the time in which the agent's own calls failed through the provider's fault."""

    def __init__(self, gateway: Gateway) -> None:
        self._gateway = gateway
        self.down_seconds = self._counted_until = 0.0
        self.throttled = False

    def sample(self, now: float) -> None:
        fault = self._gateway.provider_fault()
        if fault and not fault.doubtful:
            self.throttled |= fault.kind == "rate_limit"
            first, last = now - fault.seconds, now - fault.idle_seconds
            self.down_seconds += min(_RECENT_SECONDS, max(0.0, last - max(first, self._counted_until)))
            self._counted_until = max(self._counted_until, last)

    def fault_at_end(self, *, may_probe: bool) -> Fault | None:
        """The fault under which the agent ended. One that an odd request could provoke must also meet our own call."""
        fault = self._gateway.provider_fault()
        if fault is None or fault.idle_seconds > _RECENT_SECONDS or (may_probe and not self._gateway.confirms(fault)):
            return None
        if fault.doubtful:
            self.down_seconds += fault.seconds - fault.idle_seconds
        return Fault(fault.kind, f"The provider of {fault.model} failed: {fault.message}")
