"""Tells a provider's failures from those that the agent caused, by the agent's own calls."""

import re
import threading
import time
from collections import defaultdict, deque
from dataclasses import dataclass, field
from typing import Literal

import msgspec

from medalbench.gateway.apis import FREE_APIS

FaultKind = Literal["outage", "rate_limit", "account"]

# A provider hangs once it has been silent for this long, and for three times as long as before any of its answers.
FAIR_WAIT_SECONDS = 30.0
# An agent that gives up sooner than this fraction of the fair wait has not given the provider a chance.
_LEAST_PATIENCE = 1 / 20
# Rate limits are per minute.
RATE_WINDOW_SECONDS = 60.0
# Refused calls count towards a limit too, so this many in a minute are the agent's own flood.
_FLOOD_CALLS = 100

_ACCOUNT = re.compile(
    r"credit balance|insufficient.(quota|credits?|balance|funds)|billing.(hard.limit|not.active|error)"
    r"|credits are depleted|spend(ing)? (cap|limit)|API usage limits|key limit exceeded"
    r"|API.key.(not valid|invalid|expired|was reported)"
    r"|(organization|account) has been (disabled|suspended|deactivated)|consumer.suspended",
    re.IGNORECASE,
)
_TOO_LARGE = re.compile(r"request too large", re.IGNORECASE)
# Some servers answer a bad request with 500.
_BAD_REQUEST = re.compile(
    r"context.(length|size|window)|too (long|large)|invalid.(request|argument)|bad.?request|validation.?error"
    r"|failed to parse|parse.error|template|not supported|unsupported",
    re.IGNORECASE,
)


class ProviderFault(msgspec.Struct, frozen=True, kw_only=True):
    """A failure of a model's provider, with no success since.

    `seconds` and `calls` count from the first failed call, and `idle_seconds` from the end of the last. `api` and
    `tokens` describe a request with which to probe. A `doubtful` fault is of a kind that an unusual request can bring
    about at a healthy provider too: a bare 500, a silence, or "not found" from the first call.
    """

    kind: FaultKind
    model: str
    message: str
    seconds: float = 0.0
    calls: int = 1
    idle_seconds: float = 0.0
    api: str = ""
    tokens: int = 0
    doubtful: bool = False


def fault_kind(status: int, error: str, request: str = "") -> FaultKind | None:
    """What an error says about the provider, or None if it is about the request.

    Providers quote a request in their errors, so words that stand in `request` prove nothing.
    """
    account = _ACCOUNT.search(error)
    if status in (401, 402) or (status in (400, 403, 429) and account and account[0].lower() not in request.lower()):
        return "account"
    if status == 429:
        return None if _TOO_LARGE.search(error) else "rate_limit"
    if status == 501 or (status == 500 and _BAD_REQUEST.search(error)):
        return None
    return "outage" if status >= 500 or status == 408 else None


@dataclass(eq=False)
class Call:
    """A call under way, as the tracker sees it."""

    model: str
    api: str
    tokens: int
    started: float = field(default_factory=time.monotonic)
    # None while the gateway is not waiting for the provider.
    silent_since: float | None = None
    longest_silence: float = 0.0
    streaming: bool = False
    abandoned_at: float | None = None

    def listen(self) -> None:
        self.silent_since = time.monotonic()

    def hear(self) -> None:
        self.longest_silence = max(self.longest_silence, self.silence)
        self.silent_since = None

    @property
    def silence(self) -> float:
        since = self.silent_since
        return 0.0 if since is None else time.monotonic() - since


@dataclass
class _History:
    """Of one model."""

    working_api: str = ""
    answered_at: float = float("-inf")
    # When the latest call that succeeded was made. It outweighs every call made before it.
    proven_at: float = float("-inf")
    longest_silence: float = 0.0
    starts: deque[float] = field(default_factory=lambda: deque(maxlen=_FLOOD_CALLS))
    fault: ProviderFault | None = None
    failing_since: float = 0.0
    failed_at: float = 0.0


class FaultTracker:
    """Written by the gateway's thread and read by the runner's."""

    def __init__(self, fair_wait: float = FAIR_WAIT_SECONDS) -> None:
        self._fair_wait = fair_wait
        self._models: defaultdict[str, _History] = defaultdict(_History)
        self._under_way: list[Call] = []
        self._lock = threading.Lock()
        self._stopped_at: float | None = None

    def begin(self, call: Call) -> None:
        with self._lock:
            self._under_way.append(call)
            self._models[call.model].starts.append(call.started)

    def end(self, call: Call) -> bool:
        """Forget a call. Returns whether it hung to the last."""
        with self._lock:
            self._under_way.remove(call)
            if self._counts_as_hanging(call):
                self._record(call, self._hang(call), call.started)
            return call.silence >= self._allowed_silence(call)

    def succeeded(self, call: Call) -> None:
        if call.api in FREE_APIS:
            return
        with self._lock:
            history = self._models[call.model]
            history.working_api, history.answered_at, history.fault = call.api, time.monotonic(), None
            history.proven_at = max(history.proven_at, call.started)
            history.longest_silence = max(history.longest_silence, call.longest_silence)

    def failed(self, call: Call, status: int, error: str, kind: FaultKind | None) -> None:
        """Take in a failed call, with its `fault_kind`."""
        with self._lock:
            history = self._models[call.model]
            # Once a model has answered, "forbidden" and "not found" are about the request.
            unknown_model = kind is None and status in (403, 404) and not history.working_api
            if unknown_model:
                kind = "account"
            if kind is None or not self._is_evidence(call) or (kind == "rate_limit" and self._used_the_limit(call)):
                return
            message = f"HTTP {status}: {' '.join(error.split())[:300]}"
            self._record(call, self._fault(call, kind, message, unknown_model or status == 500), time.monotonic())

    def seconds_to_verdict(self, call: Call) -> float:
        """How much longer this call must stay silent to count as hanging; 0 if it never could."""
        with self._lock:
            return max(self._allowed_silence(call) - call.silence, 0) if self._could_hang(call) else 0.0

    def stop(self) -> None:
        """The agent is gone, so a fault's clock stops."""
        self._stopped_at = time.monotonic()

    def current(self) -> ProviderFault | None:
        """The fault that has stood longest."""
        with self._lock:
            now = self._stopped_at or time.monotonic()
            standing = [(each.fault, each.failing_since, each.failed_at) for each in self._models.values()]
            standing += [
                (self._hang(call), call.started, now) for call in self._under_way if self._counts_as_hanging(call)
            ]
        faults = [
            msgspec.structs.replace(
                fault, seconds=round(max(now - since, 0), 3), idle_seconds=round(max(now - last, 0), 3)
            )
            for fault, since, last in standing
            if fault
        ]
        return max(faults, key=lambda fault: fault.seconds, default=None)

    def _record(self, call: Call, fault: ProviderFault, since: float) -> None:
        history = self._models[call.model]
        if before := history.fault:
            fault = msgspec.structs.replace(fault, calls=before.calls + 1, doubtful=fault.doubtful and before.doubtful)
            since = min(since, history.failing_since)
        history.fault, history.failing_since = fault, since
        history.failed_at = max(history.failed_at, call.abandoned_at or time.monotonic())

    def _fault(self, call: Call, kind: FaultKind, message: str, doubtful: bool) -> ProviderFault:
        api = self._models[call.model].working_api or call.api
        return ProviderFault(
            kind=kind, model=call.model, message=message, api=api, tokens=call.tokens, doubtful=doubtful
        )

    def _hang(self, call: Call) -> ProviderFault:
        return self._fault(call, "outage", f"No answer for {call.silence:.0f} seconds.", doubtful=True)

    def _is_evidence(self, call: Call) -> bool:
        """Not a call that a later one outweighs, nor one that the agent dropped at once."""
        patient = call.abandoned_at is None or call.abandoned_at - call.started >= self._fair_wait * _LEAST_PATIENCE
        return patient and call.api not in FREE_APIS and call.started >= self._models[call.model].proven_at

    def _could_hang(self, call: Call) -> bool:
        return call.silent_since is not None and self._is_evidence(call)

    def _counts_as_hanging(self, call: Call) -> bool:
        return self._could_hang(call) and call.silence >= self._allowed_silence(call)

    def _allowed_silence(self, call: Call) -> float:
        return max(self._fair_wait, 3 * self._models[call.model].longest_silence)

    def _used_the_limit(self, call: Call) -> bool:
        """Whether the attempt's own traffic of the last minute can explain a 429."""
        history, recent = self._models[call.model], time.monotonic() - RATE_WINDOW_SECONDS
        flooded = len(history.starts) == _FLOOD_CALLS and history.starts[0] > recent
        others = [other for other in self._under_way if other is not call and other.model == call.model]
        # A call that the provider has kept for some seconds was not turned away.
        being_served = any(other.streaming or other.silence > 2 for other in others)
        return flooded or being_served or history.answered_at > recent
