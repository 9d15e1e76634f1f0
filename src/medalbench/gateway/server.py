"""The gateway of one attempt, for synchronous callers."""

import os
import select
import socket
import threading
from collections.abc import Callable
from contextlib import ExitStack, closing, suppress
from pathlib import Path
from typing import Self

import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Verdict
from medalbench.gateway.events import EventLog, Usage
from medalbench.gateway.faults import FAIR_WAIT_SECONDS, FaultTracker, ProviderFault
from medalbench.gateway.meter import Meter
from medalbench.gateway.settings import GatewaySettings
from medalbench.gateway.trajectory import FILE_NAME, TrajectoryWriter

MAX_UPLOAD = 8 * 2**30


class Gateway:
    """Serves HTTP on a Unix socket, from a thread, for as long as the `with` block lasts.

    Model calls are recorded in trajectory.jsonl, beside `events_path`.

    `mask` is applied to every text that is logged. `spent_before` counts towards the attempt's budget. `may_spend` is
    asked before each model call, and `on_cost` is told this try's total after each; both run in the gateway's thread.
    `attempt_id` goes in a header to servers of the user's own. `score` serves the settings' `scored_submissions`.
    """

    def __init__(
        self,
        settings: GatewaySettings,
        socket_path: Path,
        events_path: Path,
        validate: Callable[[Path], Verdict],
        max_upload: int = MAX_UPLOAD,
        *,
        mask: Callable[[str], str] = str,
        spent_before: Usage | None = None,
        may_spend: Callable[[], bool] = lambda: True,
        on_cost: Callable[[float], None] = lambda cost: None,
        attempt_id: str = "",
        score: Callable[[Path], float | None] = lambda path: None,
        fair_wait: float = FAIR_WAIT_SECONDS,
    ) -> None:
        self._settings = settings
        self._socket_path = socket_path
        self._events_path = events_path
        self._validate, self._score = validate, score
        self._max_upload = max_upload
        self._mask = mask
        self._meter = Meter(settings.budget, spent_before or Usage(), may_spend, on_cost)
        self._faults = FaultTracker(fair_wait)
        self._attempt_id = attempt_id
        self._log: EventLog | None = None
        self._crash: Exception | None = None

    @property
    def usage(self) -> Usage:
        """The count so far, kept in memory: it holds also when the log cannot be written."""
        return self._log.usage if self._log else Usage()

    @property
    def over_budget(self) -> bool:
        """The budget is spent and a further call was refused. Until then, the agent may use what it paid for."""
        return self._meter.over_budget

    @property
    def run_budget_spent(self) -> bool:
        """`may_spend` has refused a call."""
        return self._meter.run_budget_spent

    def provider_fault(self) -> ProviderFault | None:
        """The longest-standing failure of a provider, judged by the agent's own calls. It holds after the end too."""
        fault = self._faults.current()
        return fault and msgspec.structs.replace(fault, message=self._mask(fault.message))

    def confirms(self, fault: ProviderFault) -> bool:
        """False only for a doubtful fault whose provider answers a plain request now. It may take a minute."""
        from medalbench.gateway.probe import probe

        route = next(route for route in self._settings.models if route.name == fault.model)
        return not fault.doubtful or probe(route, fault) is not None

    def __enter__(self) -> Self:
        with ExitStack() as stack:
            listener = stack.enter_context(socket.socket(socket.AF_UNIX))
            _listen(listener, self._socket_path)
            stack.callback(self._socket_path.unlink, missing_ok=True)
            self._log = log = EventLog(self._events_path, self._mask)
            stack.callback(log.close)
            stop, stopped = map(stack.enter_context, socket.socketpair())
            thread = threading.Thread(target=self._serve, args=(listener, stopped, log), name="gateway", daemon=True)
            thread.start()
            stack.callback(thread.join)
            stack.callback(stop.shutdown, socket.SHUT_WR)
            self._stop = stop
            self._stack = stack.pop_all()
        return self

    def abort(self) -> None:
        """End without waiting for the model calls that are under way."""
        with suppress(OSError):
            self._stop.send(b"!")

    def __exit__(self, kind: object, *_: object) -> None:
        self._faults.stop()
        if kind is not None:
            self.abort()
        self._stack.close()
        if self._crash and kind is None:
            raise MedalbenchError(f"The attempt's gateway failed: {self._crash!r}.") from self._crash

    def _serve(self, listener: socket.socket, stopped: socket.socket, log: EventLog) -> None:
        # Importing aiohttp takes longer than all the rest of a short attempt, so it waits for the first connection.
        waiting = select.poll()
        waiting.register(listener, select.POLLIN)
        waiting.register(stopped, select.POLLIN)
        if listener.fileno() not in dict(waiting.poll()):
            return
        try:
            import asyncio

            from medalbench.gateway.app import App
            from medalbench.gateway.model_proxy import ModelProxy
            from medalbench.gateway.network_proxy import NetworkProxy
            from medalbench.gateway.validation import Validator

            with closing(TrajectoryWriter(self._events_path.with_name(FILE_NAME), self._mask)) as trajectory:
                scores, folder = self._settings.scored_submissions, self._socket_path.parent
                app = App(
                    Validator(self._validate, self._score, scores, log, self._max_upload, folder),
                    ModelProxy(self._settings, log, trajectory, self._meter, self._faults, self._attempt_id),
                    NetworkProxy(self._settings.network, log),
                )
                asyncio.run(app.run(listener, stopped))
        except Exception as error:
            self._crash = error
            listener.close()


def _listen(listener: socket.socket, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.unlink(missing_ok=True)
    # A socket's path may have 108 bytes; one through the folder's descriptor is always short enough.
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        listener.bind(str(path) if len(os.fsencode(path)) < 100 else f"/proc/self/fd/{folder}/{path.name}")
    finally:
        os.close(folder)
    listener.listen(1024)
    listener.setblocking(False)
