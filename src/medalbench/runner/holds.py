"""Reasons to start no new attempt: the money is spent, the disk is full, a provider is down, or all fail."""

import shutil
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from medalbench.core.errors import MedalbenchError
from medalbench.core.quantities import format_duration, format_size
from medalbench.episode.spec import Placement
from medalbench.store.status import UNFINISHED, AttemptStatus

LEAST_FREE_BYTES = 2**20

_PATIENCE_SECONDS = 3600.0
# A provider that has never answered in this run is more likely a wrong URL or key than an outage.
_FIRST_PATIENCE_SECONDS = 60.0
_LONGEST_PAUSE_SECONDS = 60.0
_MOST_FAULTS_IN_A_ROW = 5


@dataclass(frozen=True)
class Hold:
    """With `final`, the run ends once the attempts under way have."""

    why: MedalbenchError
    final: bool


class Holds:
    def __init__(self, run: Path, placement: Placement) -> None:
        self._run, self._placement = run, placement
        self._faults: dict[str, str] = {}
        self._suspect = False
        self._trouble = ""
        self._key_refused = False
        self._down_since = 0.0
        self._next_probe = 0.0

    def observe(self, row: AttemptStatus) -> None:
        self._suspect |= row.outage
        if row.state == "harness_error":
            self._faults[row.name] = row.detail
        elif row.state not in UNFINISHED:
            self._faults.clear()

    def current(self, rows: Collection[AttemptStatus]) -> Hold | None:
        return self._money(rows) or self._disk() or self._provider(rows) or self._repeated_fault()

    def _money(self, rows: Collection[AttemptStatus]) -> Hold | None:
        allowed = self._placement.max_run_cost
        if allowed is None or (spent := round(sum(row.cost or 0.0 for row in rows), 10)) < allowed:
            return None
        cause = f"The run has cost ${spent:g}, and --max-run-cost is ${allowed:g}."
        return Hold(MedalbenchError(cause, "Give `resume` a higher --max-run-cost."), final=True)

    def _disk(self) -> Hold | None:
        local = self._placement.executor == "local"
        problem = lack_of_space(self._run) or (lack_of_space(self._placement.scratch_root) if local else None)
        return Hold(problem, final=True) if problem else None

    def _repeated_fault(self) -> Hold | None:
        if len(self._faults) < _MOST_FAULTS_IN_A_ROW:
            return None
        *_, last = self._faults.values()
        cause = f"{len(self._faults)} attempts in a row ended in harness_error. The last: {last}"
        return Hold(MedalbenchError(cause, "Mend the cause."), final=True)

    def _provider(self, rows: Collection[AttemptStatus]) -> Hold | None:
        now = time.monotonic()
        if self._suspect and now >= self._next_probe:
            from medalbench.gateway.providers import provider_trouble

            if not self._trouble:
                self._down_since = now
            self._trouble = ""
            for route in self._placement.routes:
                if trouble := provider_trouble(route):
                    self._trouble = f"The provider of {route.name} cannot be used: {trouble}"
                    self._key_refused = trouble.key_refused
                    break
            self._suspect = bool(self._trouble)
            pause = min(_LONGEST_PAUSE_SECONDS, 1 + (now - self._down_since) / 4)
            self._next_probe = time.monotonic() + (pause if self._trouble else 0)
        if not self._trouble:
            return None
        self._faults.clear()
        first_patience = 0.0 if self._key_refused else _FIRST_PATIENCE_SECONDS
        patience = _PATIENCE_SECONDS if any(row.tokens for row in rows) else first_patience
        if now - self._down_since < patience:
            return Hold(
                MedalbenchError(self._trouble, f"Waiting up to {format_duration(patience)} for it."), final=False
            )
        return Hold(
            MedalbenchError(self._trouble, "Check the key and the URL; `resume` takes --model-url."), final=True
        )


def lack_of_space(folder: Path, needed: int = LEAST_FREE_BYTES) -> MedalbenchError | None:
    """`folder` need not exist yet."""
    folder = folder.absolute()
    free = shutil.disk_usage(next(path for path in (folder, *folder.parents) if path.exists())).free
    if free >= needed:
        return None
    return MedalbenchError(
        f"The disk of {folder} is too full: it has {format_size(free)} free, and {format_size(needed)} are needed.",
        "Free some space there.",
    )
