"""Decides which model calls go out, and books each one."""

import asyncio
import json
import time
from typing import Any

import aiohttp
from aiohttp import web

from medalbench.gateway.admission import objection
from medalbench.gateway.events import ModelCall
from medalbench.gateway.exchange import Exchange, error_response
from medalbench.gateway.log import EventLog
from medalbench.gateway.meter import Meter
from medalbench.gateway.prices import Tokens
from medalbench.gateway.settings import GatewaySettings, ModelRoute
from medalbench.gateway.transcript import Transcript, messages_of

_FREE_API = "messages/count_tokens"
APIS = ("chat/completions", "responses", "embeddings", "messages", _FREE_API)
# Further calls wait. This is also the most by which a budget can be overrun.
MAX_PARALLEL_CALLS = 32
MAX_REQUEST = 32 * 2**20
_MAX_DEPTH = 64
# How long the end of an attempt waits for the provider's count of calls still under way.
DRAIN_SECONDS = 5


class _RefusedCallError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(message)
        self.status = status


class ModelProxy:
    def __init__(self, settings: GatewaySettings, log: EventLog, meter: Meter) -> None:
        self._routes = {route.name: route for route in settings.models}
        self._open_network = settings.network.open
        self._log = log
        self._meter = meter
        self._transcript = Transcript()
        self._slots = asyncio.Semaphore(MAX_PARALLEL_CALLS)
        self._under_way: set[asyncio.Task[web.StreamResponse]] = set()
        self._session: aiohttp.ClientSession | None = None
        self._closed = False

    async def handle(self, request: web.BaseRequest, api: str) -> web.StreamResponse:
        if request.method == "GET" and api == "models":
            models = [{"id": name, "object": "model", "created": 0, "owned_by": "host"} for name in self._routes]
            return web.json_response({"object": "list", "data": models})
        if request.method != "POST" or api not in APIS:
            paths = ", ".join(f"/v1/{name}" for name in APIS)
            return error_response(404, f"The gateway serves GET /health and /v1/models, and POST /validate, {paths}.")
        body: dict[str, Any] = {}
        async with self._slots:
            try:
                body = await _read_body(request)
                route = self._admit(body)
            except _RefusedCallError as refusal:
                return self._refuse(refusal, api, body)
            call = asyncio.create_task(self._call(request, Exchange(route, api, body)))
            self._under_way.add(call)
            call.add_done_callback(self._under_way.discard)
            return await call

    async def close(self) -> None:
        self._closed = True
        if self._under_way:
            _, late = await asyncio.wait(self._under_way, timeout=DRAIN_SECONDS)
            for call in late:
                call.cancel()
            await asyncio.gather(*late, return_exceptions=True)
        if self._session:
            await self._session.close()

    def _admit(self, body: dict[str, Any]) -> ModelRoute:
        name = body.get("model")
        if not isinstance(name, str) or name not in self._routes:
            offered = ", ".join(self._routes) or "no model"
            raise _RefusedCallError(404, f"This run offers {offered}. To call {name!s:.100}, it needs --model for it.")
        if reason := objection(body, open_network=self._open_network):
            raise _RefusedCallError(403, reason)
        if self._closed:
            raise _RefusedCallError(410, "The attempt is over.")
        if reason := self._meter.refusal(self._log.usage):
            raise _RefusedCallError(402, reason)
        return self._routes[name]

    def _refuse(self, refusal: _RefusedCallError, api: str, body: dict[str, Any]) -> web.Response:
        model = ascii(str(body.get("model", ""))[:100])[1:-1]
        nothing: dict[str, Any] = {"input_tokens": 0, "output_tokens": 0, "cost": None}
        self._log.add(ModelCall(model=model, api=api, status=refusal.status, error=str(refusal), **nothing))
        return error_response(refusal.status, str(refusal))

    async def _call(self, request: web.BaseRequest, exchange: Exchange) -> web.StreamResponse:
        self._session = self._session or aiohttp.ClientSession(
            timeout=aiohttp.ClientTimeout(connect=30, sock_read=3600),
            cookie_jar=aiohttp.DummyCookieJar(),
        )
        started = time.monotonic()
        try:
            return await exchange.run(self._session, request)
        finally:
            self._book(exchange, time.monotonic() - started)

    def _book(self, exchange: Exchange, duration: float) -> None:
        messages = messages_of(exchange.body)
        tokens, estimated = Tokens(), False
        if exchange.billed and exchange.api != _FREE_API:
            tokens, estimated = exchange.reply.tokens(sum(len(text) for _, text in messages))
        price = exchange.route.price
        call = ModelCall(
            model=exchange.route.name,
            api=exchange.api,
            status=exchange.status,
            input_tokens=tokens.input,
            output_tokens=tokens.output,
            cached_tokens=tokens.cached,
            cost=round(price.of(tokens), 10) if price else None,
            estimated=estimated,
            duration=round(duration, 3),
            request=self._transcript.news(messages),
            reply=exchange.reply.text,
            error=exchange.reply.error,
        )
        self._transcript.is_new(call.reply)
        self._log.add(call)
        self._meter.count(call)


async def _read_body(request: web.BaseRequest) -> dict[str, Any]:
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


def _is_too_deep(body: dict[str, Any]) -> bool:
    """Such a request could overflow the stack while it is booked, after the provider has billed it."""
    level: list[Any] = [body]
    for _ in range(_MAX_DEPTH):
        children = (child for parent in level for child in (parent.values() if isinstance(parent, dict) else parent))
        level = [child for child in children if isinstance(child, dict | list)]
    return bool(level)
