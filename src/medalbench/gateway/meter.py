"""Keeps count of an attempt's model calls: what they used, whether more are allowed, and who is failing."""

import time
from typing import NamedTuple

import msgspec

from medalbench.gateway.events import ModelCall, Usage
from medalbench.gateway.settings import Budget

# The status of a call that the attempt's end cut short.
UNANSWERED = 499


class Outage(msgspec.Struct, frozen=True):
    """`seconds` and `calls` count from the first failure. `api` is the one that last worked, if any has."""

    model: str
    reason: str
    seconds: float
    calls: int
    api: str
    has_answered: bool


class _Failing(NamedTuple):
    since: float
    calls: int
    latest: ModelCall


def is_providers_fault(status: int, *, has_answered: bool) -> bool:
    """Once a model has answered, "forbidden" and "not found" are about the agent's request."""
    return status >= 500 or status in (401, 402, 408, 429) or (status in (403, 404) and not has_answered)


class Meter:
    """Written by the gateway's thread and read by the runner's, so values are replaced, never changed in place."""

    def __init__(self, budget: Budget) -> None:
        self.over_budget = False
        self._budget = budget
        self._failing: dict[str, _Failing] = {}
        self._answered: dict[str, str] = {}

    def refusal(self, usage: Usage) -> str | None:
        """Why the next call may not start."""
        limit = self._budget.spent_by(usage)
        if limit is None:
            return None
        self.over_budget = True
        return f"This attempt has spent its budget of {limit}."

    def count(self, call: ModelCall) -> None:
        """Take in a call that went to the provider."""
        if call.status == UNANSWERED:
            return
        failing = dict(self._failing)
        before = failing.pop(call.model, _Failing(time.monotonic(), 0, call))
        if is_providers_fault(call.status, has_answered=call.model in self._answered):
            failing[call.model] = _Failing(before.since, before.calls + 1, call)
        elif call.status == 200:
            self._answered = self._answered | {call.model: call.api}
        self._failing = failing

    def outage(self) -> Outage | None:
        oldest = min(self._failing.values(), key=lambda failing: failing.since, default=None)
        if oldest is None:
            return None
        call = oldest.latest
        reason = f"HTTP {call.status}: {' '.join(call.error.split())[:300]}"
        seconds, worked = time.monotonic() - oldest.since, self._answered.get(call.model)
        return Outage(call.model, reason, seconds, oldest.calls, worked or call.api, has_answered=bool(worked))
