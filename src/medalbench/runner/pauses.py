"""Reasons to start no new attempt: the money is spent, the disk is full, a provider is down, or all fail."""

import re
import time
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import free_space
from medalbench.core.quantities import format_duration, format_size
from medalbench.store.logs import last_lines
from medalbench.store.reader import Attempt, Run
from medalbench.store.status import UNDER_WAY, AttemptStatus

LEAST_FREE_BYTES = 2**20

_OUTAGE_SECONDS = 3600.0
# A provider that has never answered in this run is more likely a wrong URL or key than an outage.
_FIRST_OUTAGE_SECONDS = 60.0
_LONGEST_PROBE_GAP_SECONDS = 60.0
_MOST_FAULTS_IN_A_ROW = 5
# This many first attempts that crash alike, each within this time, mean a broken agent and not a hard task.
_LIKE_CRASHES, _AT_ONCE_SECONDS = 3, 60.0


@dataclass(frozen=True)
class Pause:
    """With `final`, the run ends once the attempts under way have."""

    why: MedalbenchError
    final: bool


class Pauses:
    def __init__(self, run: Run) -> None:
        self._run, self._placement, self._limits = run.path, run.record.spec.placement, run.identity.limits
        self.suspect_provider = False
        self._faults: dict[str, str] = {}
        # How each of the run's first attempts crashed, or None if it did not. A resumed run goes on regardless.
        self._first_crashes: list[str | None] = [None] if any(attempt.finished for attempt in run.attempts) else []
        self._provider_fault = ""
        self._account_refused = self._throttled = False
        self._down_since = self._next_probe = 0.0

    def note_ended(self, attempt: Attempt) -> None:
        result, files = attempt.result, attempt.files
        assert result and files
        if result.evidence and result.evidence.fault:
            self._throttled |= result.evidence.fault.kind == "rate_limit"
        if not attempt.finished:
            self._faults[attempt.name] = result.detail
            return
        self._faults.clear()
        if len(self._first_crashes) < _LIKE_CRASHES:
            crashed = result.outcome == "failed" and result.seconds < _AT_ONCE_SECONDS and result.grade.score is None
            last_line = "".join(last_lines(files.output, 1)).replace(attempt.competition_id, "ID")
            self._first_crashes.append(f"{result.detail} {last_line}".strip() if crashed else None)

    def current(self, rows: Collection[AttemptStatus]) -> Pause | None:
        return self._money(rows) or self._disk() or self._provider(rows) or self._harness() or self._agent()

    def _money(self, rows: Collection[AttemptStatus]) -> Pause | None:
        allowed = self._placement.max_run_cost
        if allowed is None:
            return None
        spent = round(sum(row.cost or 0.0 for row in rows), 10)
        if spent >= allowed:
            cause = f"The run has cost ${spent:g}, and --max-run-cost is ${allowed:g}."
            return Pause(MedalbenchError(cause, "Give `resume` a higher --max-run-cost."), final=True)
        # An attempt that the run's bound cuts off has to start afresh, so as few as possible should meet it.
        each = self._limits.max_cost or 0.0
        promised = [max(0.0, each - (row.cost or 0.0)) for row in rows if row.state in UNDER_WAY]
        if promised and spent + sum(promised) + each > allowed:
            return Pause(MedalbenchError("Those under way may need the rest of --max-run-cost."), final=False)
        return None

    def _disk(self) -> Pause | None:
        local = self._placement.executor == "local"
        problem = lack_of_space(self._run) or (lack_of_space(self._placement.scratch_root) if local else None)
        return Pause(problem, final=True) if problem else None

    def _harness(self) -> Pause | None:
        if len(self._faults) < _MOST_FAULTS_IN_A_ROW:
            return None
        *_, last = self._faults.values()
        cause = f"{len(self._faults)} attempts in a row ended in harness_error. The last: {last}"
        return Pause(MedalbenchError(cause, "Fix what that names; --verbose shows more."), final=True)

    def _agent(self) -> Pause | None:
        crashes = [crash for crash in self._first_crashes if crash]
        if len(crashes) < _LIKE_CRASHES or len({re.sub(r"0x\w+|(?<!status )\b\d+", "", each) for each in crashes}) > 1:
            return None
        cause = f"The first {_LIKE_CRASHES} attempts all crashed at once in the same way. {crashes[0]}"
        advice = "Fix the agent and start a new run; `medalbench shell` opens its sandbox. Or keep these failures."
        return Pause(MedalbenchError(cause, advice), final=True)

    def _provider(self, rows: Collection[AttemptStatus]) -> Pause | None:
        now = time.monotonic()
        if self.suspect_provider and now >= self._next_probe:
            self._probe(now)
        if not self._provider_fault:
            return None
        self._faults.clear()
        longest = _OUTAGE_SECONDS if any(row.tokens for row in rows) else _FIRST_OUTAGE_SECONDS
        if self._account_refused or now - self._down_since >= longest:
            advice = "Check the key, the credit and the URL; `resume` takes --model-key and --model-url."
            return Pause(MedalbenchError(self._provider_fault, advice), final=True)
        waiting = f"Waiting up to {format_duration(longest)} for it."
        return Pause(MedalbenchError(self._provider_fault, waiting), final=False)

    def _probe(self, now: float) -> None:
        from medalbench.gateway.faults import ProviderFault
        from medalbench.gateway.probe import probe

        if not self._provider_fault:
            self._down_since = now
        # A limit on tokens lets a greeting through, so after one the probe is as long as a real prompt.
        limit = ProviderFault(kind="rate_limit", model="", message="", tokens=8000) if self._throttled else None
        # A key that only a cluster's nodes have cannot be tried from here.
        routes = [route for route in self._placement.routes if not route.lacks_key]
        fault = next(filter(None, (probe(route, limit) for route in routes)), None)
        self._provider_fault = f"The provider of {fault.model} cannot be used: {fault.message}" if fault else ""
        self._account_refused = bool(fault and fault.kind == "account")
        self.suspect_provider = bool(fault)
        self._throttled &= bool(fault)
        gap = min(_LONGEST_PROBE_GAP_SECONDS, 1 + (now - self._down_since) / 4)
        self._next_probe = time.monotonic() + (gap if fault else 0)


def lack_of_space(folder: Path, needed: int = LEAST_FREE_BYTES) -> MedalbenchError | None:
    free = free_space(folder)
    if free >= needed:
        return None
    return MedalbenchError(
        f"The disk of {folder} is too full: it has {format_size(free)} free, and {format_size(needed)} are needed.",
        "Free some space there.",
    )
