"""Decides which model calls go out, and counts and logs each one."""

import asyncio
import json
import logging
import socket
import time
from datetime import UTC, datetime, timedelta
from typing import Any

import aiohttp
from aiohttp import web

from medalbench.gateway.admission import objection
from medalbench.gateway.apis import APIS, FREE_APIS, GEMINI_APIS, Json, child, parse_path
from medalbench.gateway.events import EventLog, ModelCall
from medalbench.gateway.exchange import UNANSWERED, Exchange, error_response
from medalbench.gateway.faults import FaultTracker
from medalbench.gateway.meter import Meter
from medalbench.gateway.prices import Tokens
from medalbench.gateway.replies import billed_tokens
from medalbench.gateway.routes import ModelRoute
from medalbench.gateway.settings import GatewaySettings
from medalbench.gateway.trajectory import RecordedCall, TrajectoryWriter

# Further calls wait.
MAX_PARALLEL_CALLS = 32
# Calls that the agent gave up, and whose count is awaited. Beyond these, the oldest is cut off and estimated.
MAX_ABANDONED_CALLS = 32
MAX_REQUEST = 32 * 2**20
_MAX_DEPTH = 64
# How long the end of an attempt waits for the provider's count of calls still under way.
DRAIN_SECONDS = 5
# And how long at most, to learn whether a silent call is slow or hangs.
_LONGEST_DRAIN_SECONDS = 60
_POLL_SECONDS = 0.1

log = logging.getLogger(__name__)


class _RefusedCallError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ModelProxy:
    def __init__(
        self,
        settings: GatewaySettings,
        log: EventLog,
        trajectory: TrajectoryWriter,
        meter: Meter,
        faults: FaultTracker,
        attempt_id: str,
    ) -> None:
        self._routes = {route.name: route for route in settings.models}
        self._open_network = settings.network.open
        self._log = log
        self._meter = meter
        self._faults = faults
        self._attempt_id = attempt_id
        self._trajectory = trajectory
        self._slots = asyncio.Semaphore(MAX_PARALLEL_CALLS)
        self._under_way: dict[asyncio.Task[web.StreamResponse], Exchange] = {}
        self._session: aiohttp.ClientSession | None = None
        self._closed = False

    async def handle(self, request: web.BaseRequest, path: str) -> web.StreamResponse:
        api, model = parse_path(path)
        if request.method == "GET" and api == "models":
            return self._describe_models(model)
        if request.method != "POST" or api not in APIS or (api in GEMINI_APIS and model is None):
            paths = [f"/v1beta/models/MODEL:{name}" if name in GEMINI_APIS else f"/v1/{name}" for name in APIS]
            served = f"GET /health and /v1/models, and POST /validate, {', '.join(paths)}"
            return error_response(404, f"The gateway serves {served}.")
        async with self._slots:
            try:
                body = await _read_body(request)
                model = model or body.get("model")
                route = self._admit(request, model, body)
            except _RefusedCallError as refusal:
                return self._refuse(refusal, api, model)
            exchange = Exchange(request, route, api, body, self._faults, self._attempt_id)
            task = asyncio.create_task(self._call(exchange))
            self._under_way[task] = exchange
            task.add_done_callback(self._under_way.pop)
            while not task.done() and not _has_hung_up(request):
                await asyncio.wait([task], timeout=_POLL_SECONDS)
            if task.done() and not task.cancelled():
                return task.result()
            self._abandon(exchange)
            return error_response(UNANSWERED, "The call was given up.")

    async def close(self, *, hurry: bool) -> None:
        """Wait a little for the calls under way, and count the rest by estimate."""
        self._closed = True
        for exchange in self._under_way.values():
            exchange.abandon()
        if self._under_way:
            verdict = max(self._faults.seconds_to_verdict(exchange.call) for exchange in self._under_way.values())
            patience = max(DRAIN_SECONDS, 0 if hurry else min(verdict + _POLL_SECONDS, _LONGEST_DRAIN_SECONDS))
            _, late = await asyncio.wait(list(self._under_way), timeout=patience)
            for task in late:
                task.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        if self._session:
            await self._session.close()

    def _describe_models(self, name: str | None) -> web.Response:
        """The run's own models, with the fields that each provider's client reads."""
        models = {
            model: {"id": model, "object": "model", "type": "model", "created": 0, "owned_by": "host"}
            | {"name": f"models/{model}", "display_name": model, "created_at": "1970-01-01T00:00:00Z"}
            for model in self._routes
        }
        if name is None:
            listed = list(models.values())
            return web.json_response({"object": "list", "data": listed, "models": listed, "has_more": False})
        return web.json_response(models[name]) if name in models else error_response(404, self._not_offered(name))

    def _not_offered(self, name: object) -> str:
        return (
            f"This run offers {', '.join(self._routes) or 'no model'}. To call {name!s:.100}, it needs --model for it."
        )

    def _admit(self, request: web.BaseRequest, name: object, body: Json) -> ModelRoute:
        if not isinstance(name, str) or name not in self._routes:
            raise _RefusedCallError(404, self._not_offered(name))
        if reason := objection(body, name, open_network=self._open_network):
            raise _RefusedCallError(403, reason)
        if self._closed or _has_hung_up(request):
            raise _RefusedCallError(410, "The call was given up before it was sent.")
        if reason := self._meter.refusal(self._log.usage):
            raise _RefusedCallError(402, reason)
        return self._routes[name]

    def _refuse(self, refusal: _RefusedCallError, api: str, name: object) -> web.Response:
        model = ascii(str(name or "")[:100])[1:-1]
        nothing: Json = {"input_tokens": 0, "output_tokens": 0, "cost": None}
        self._log.add(ModelCall(model=model, api=api, status=refusal.status, error=str(refusal), **nothing))
        return error_response(refusal.status, str(refusal))

    def _abandon(self, exchange: Exchange) -> None:
        exchange.abandon()
        abandoned = [task for task, each in self._under_way.items() if each.call.abandoned_at]
        for task in abandoned[:-MAX_ABANDONED_CALLS]:
            task.cancel()

    async def _call(self, exchange: Exchange) -> web.StreamResponse:
        self._session = self._session or aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, socket_factory=_keepalive_socket),
            timeout=aiohttp.ClientTimeout(connect=30, sock_read=3600),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        self._faults.begin(exchange.call)
        try:
            return await exchange.run(self._session)
        finally:
            hung = self._faults.end(exchange.call)
            served = exchange.billed and not (hung and exchange.status == UNANSWERED)
            self._record(exchange, billed=served and exchange.api not in FREE_APIS)

    def _record(self, exchange: Exchange, *, billed: bool) -> None:
        passes, estimated = billed_tokens(exchange.body, exchange.reply) if billed else ([], False)
        duration = time.monotonic() - exchange.call.started
        call = ModelCall(
            model=exchange.route.name,
            api=exchange.api,
            status=exchange.status,
            input_tokens=sum(tokens.input for tokens in passes),
            output_tokens=sum(tokens.output for tokens in passes),
            cached_tokens=sum(tokens.cached for tokens in passes),
            cost=_cost(exchange, passes),
            estimated=estimated,
            duration=round(duration, 3),
            error=exchange.reply.error,
        )
        self._log.add(call)
        self._meter.report(self._log.usage)
        started_at = (datetime.now(UTC) - timedelta(seconds=duration)).isoformat(timespec="milliseconds")
        if not self._trajectory.add(RecordedCall(call, started_at, exchange.body, exchange.reply.body)):
            self._log.omit("texts of model calls")
        log.info("%s %s: HTTP %d in %.1f s", call.model, call.api, call.status, duration)


def _cost(exchange: Exchange, passes: list[Tokens]) -> float | None:
    """OpenRouter's price depends on where it sent the call, so its own figure goes before the list price."""
    price, charged = exchange.route.price, child(exchange.reply.body, "usage").get("cost")
    if price is None:
        return None
    at_openrouter = exchange.route.url.startswith("https://openrouter.ai/")
    if at_openrouter and price.as_of and isinstance(charged, float) and charged:
        return charged
    return round(sum(map(price.of, passes)), 10)


def _has_hung_up(request: web.BaseRequest) -> bool:
    return request.transport is None or request.transport.is_closing()


def _keepalive_socket(address: tuple[Any, ...]) -> socket.socket:
    """NAT gateways drop a connection that is idle for a few minutes, as one is while a model reasons."""
    connection = socket.socket(*address[:3])
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_KEEPALIVE, 1)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPIDLE, 60)
    connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_KEEPINTVL, 30)
    return connection


async def _read_body(request: web.BaseRequest) -> Json:
    content = bytearray()
    async for chunk in request.content.iter_any():
        content += chunk
        if len(content) > MAX_REQUEST:
            raise _RefusedCallError(413, f"The request is larger than {MAX_REQUEST // 2**20} MiB.")
    try:
        body = json.loads(content)
    except (ValueError, RecursionError):
        body = None
    if not isinstance(body, dict) or _is_too_deep(body):
        raise _RefusedCallError(400, f"The request's body is not a JSON object of at most {_MAX_DEPTH} levels.")
    return body


def _is_too_deep(body: Json) -> bool:
    """Such a request could overflow the stack while it is counted, after the provider has billed it."""
    level: list[Any] = [body]
    for _ in range(_MAX_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)
