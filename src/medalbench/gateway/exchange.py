"""One call to a provider: the key goes on as the request leaves, and comes out of whatever returns."""

import asyncio
import json
import logging
import math
import random
import re
import time
from collections.abc import AsyncIterator
from contextlib import suppress
from urllib.parse import quote

import aiohttp
from aiohttp import web

from medalbench.gateway.apis import Json
from medalbench.gateway.faults import Call, FaultKind, FaultTracker, fault_kind
from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.replies import Reply, estimate_tokens
from medalbench.gateway.routes import ModelRoute

# The status of a call that was cut short before its answer.
UNANSWERED = 499
ATTEMPT_HEADER = "X-Medalbench-Attempt"
# How long a throttled call is tried again: long enough for a per-minute limit to clear, and to see that it does not.
THROTTLE_SECONDS = 90.0
_LONGEST_PAUSE_SECONDS = 15.0
# A provider may drop a stream that is not read.
_SLOW_READER_SECONDS = 5.0

# Prefixes. Headers that choose an account, a project or another server are not among them.
_REQUEST_HEADERS = (
    *("anthropic-version", "anthropic-beta", "openai-beta", "user-agent", "x-goog-api-client", "http-referer"),
    *("x-title", "x-codex-", "x-openai-internal-codex-", "x-openai-subagent", "originator", "session_id", "session-id"),
)
_REPLY_HEADERS = (
    *("content-type", "retry-after", "x-should-retry", "x-request-id", "request-id"),
    *("x-ratelimit-", "anthropic-ratelimit-", "x-codex-turn-state", "x-reasoning-included"),
)
_QUERY = ("alt", "beta")
_ADDED_FIELDS = ("stream_options", "include_usage")
_PROVIDERS_OWN_ERROR = re.compile(r'overloaded|server_error|api_error|"code": 5\d\d')
_THROTTLED = re.compile(r'rate_limit|quota|"code": 429')
# A shorter key, such as vLLM's EMPTY, is an ordinary word that a model's answer may need.
_SHORTEST_KEY_IN_ANSWERS = 8
_SHORTEST_KEY_IN_ERRORS = 4

log = logging.getLogger(__name__)


def error_response(status: int, message: str) -> web.Response:
    """An error that OpenAI's, Anthropic's and Google's clients all show."""
    error = {"type": "gateway_error", "code": status, "message": message}
    return web.json_response({"type": "error", "error": error}, status=status)


class Exchange:
    def __init__(
        self, request: web.BaseRequest, route: ModelRoute, api: str, body: Json, faults: FaultTracker, attempt_id: str
    ) -> None:
        self.route = route
        self.api = api
        self.body = body
        self.call = Call(route.name, api, estimate_tokens(body))
        self.reply = Reply()
        self.status = UNANSWERED
        self.billed = False
        self._request = request
        self._faults = faults
        self._key = route.key()
        self._abandoned = asyncio.Event()
        self._slow_reader = False
        self._headers = {
            name: value for name, value in request.headers.items() if name.lower().startswith(_REQUEST_HEADERS)
        } | route.headers(api)
        if attempt_id and not route.is_hosted:
            self._headers[ATTEMPT_HEADER] = quote(attempt_id)
        options = body.get("stream_options")
        self._stream_options = options if isinstance(options, dict) else {}
        self._adds_usage = (
            api.endswith("completions") and body.get("stream") and self._stream_options.get("include_usage") is not True
        )

    def abandon(self) -> None:
        """The agent no longer waits. The answer is still read, since it is billed."""
        self.call.abandoned_at = self.call.abandoned_at or time.monotonic()
        self._abandoned.set()

    async def run(self, session: aiohttp.ClientSession) -> web.StreamResponse:
        """Send the call, again and again while it is throttled, and return the last answer."""
        pause = 0.5
        while True:
            response = await self._send(session)
            # A server that does not know the field which we added must not fail the agent's call for it.
            if self._adds_usage and self.status in (400, 422) and any(f in self.reply.error for f in _ADDED_FIELDS):
                self._adds_usage = False
                continue
            if self._report(response) != "rate_limit" or response.status != 429:
                return response
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)
            wait = _retry_after(response) or pause * random.uniform(0.5, 1)
            if time.monotonic() + wait > self.call.started + THROTTLE_SECONDS:
                return response
            log.info("%s is throttled; trying again in %.1f s", self.route.name, wait)
            with suppress(TimeoutError):
                await asyncio.wait_for(self._abandoned.wait(), wait)
                return response

    def _report(self, response: web.StreamResponse) -> FaultKind | None:
        """Tell the tracker how the call went."""
        if self.status == 200:
            self._faults.succeeded(self.call)
            return None
        never_fits = self.status == 429 and self.call.tokens > _token_limit(response)
        kind = (
            None
            if self._slow_reader or never_fits
            else fault_kind(self.status, self.reply.error, json.dumps(self.body))
        )
        self._faults.failed(self.call, self.status, self.reply.error, kind)
        return kind

    async def _send(self, session: aiohttp.ClientSession) -> web.StreamResponse:
        # Until the provider answers: a call that is cut short is paid for all the same.
        self.reply, self.status, self.billed = Reply(), UNANSWERED, True
        url = self.route.endpoint(self.api)
        query = {name: self._request.query[name] for name in _QUERY if name in self._request.query}
        # The body is encoded anew, so the provider reads the model that was checked, even if the field came twice.
        body = self.body
        if self._adds_usage:
            body = body | {"stream_options": self._stream_options | {"include_usage": True}}
        self.call.listen()
        try:
            async with session.post(
                url, params=query, json=body, headers=self._headers, proxy=host_proxy(url), allow_redirects=False
            ) as answer:
                self.billed = answer.status == 200
                if self.billed and answer.content_type == "text/event-stream":
                    self.status = 200
                    return await self._stream(answer)
                return await self._whole(answer)
        except (aiohttp.ClientError, OSError) as error:
            self.billed = False
            return self._failure(f"The server of {self.route.name} did not answer ({type(error).__name__}).")

    async def _whole(self, answer: aiohttp.ClientResponse) -> web.Response:
        if 300 <= answer.status < 400:
            return self._failure(f"The server of {self.route.name} redirects, and keys are not sent on. Fix its URL.")
        content = await answer.read()
        self.call.hear()
        self.status = answer.status
        content = self._without_key(content)
        self.reply.read_whole(content)
        if self.billed:
            self._note_late_error()
        else:
            self.reply.error = content.decode(errors="replace")
        return web.Response(status=answer.status, body=content, headers=self._reply_headers(answer))

    async def _stream(self, answer: aiohttp.ClientResponse) -> web.StreamResponse:
        """The count comes last, so the stream is read to its end even after the agent has hung up."""
        self.call.streaming = True
        response = web.StreamResponse(headers=self._reply_headers(answer))
        await self._write(response, b"")
        try:
            async for line in _lines(answer.content):
                self.call.hear()
                line = self._without_key(line)
                event = self.reply.read_event(line[5:]) if line.startswith(b"data:") else {}
                # A client that did not ask for the count may fail on an event without choices.
                if not (self._adds_usage and event.get("usage") and not event.get("choices")):
                    await self._write(response, line + b"\n" if self.reply.finished else line)
                # Stopping here counts the call before the agent can make its next.
                if self.reply.finished:
                    break
                self.call.listen()
        except (aiohttp.ClientError, OSError) as error:
            self._failure(f"The server of {self.route.name} broke off its reply ({type(error).__name__}).")
            if self._request.transport:
                self._request.transport.abort()
        else:
            self.call.hear()
            self.reply.finished = True
            self._note_late_error()
        return response

    async def _write(self, response: web.StreamResponse, content: bytes) -> None:
        if self._abandoned.is_set():
            return
        began = time.monotonic()
        try:
            await response.prepare(self._request)
            await response.write(content)
        except ConnectionError:
            self.abandon()
        self._slow_reader |= time.monotonic() - began > _SLOW_READER_SECONDS

    def _note_late_error(self) -> None:
        """A provider that has already said 200 reports a failure in the body."""
        if error := self.reply.error:
            self.status = 500 if _PROVIDERS_OWN_ERROR.search(error) else 429 if _THROTTLED.search(error) else 400
            self.billed = any(self.reply.body.get(field) for field in ("choices", "output", "content", "candidates"))

    def _failure(self, message: str) -> web.Response:
        self.call.hear()
        self.status, self.reply.error = 502, message
        return error_response(502, message)

    def _reply_headers(self, answer: aiohttp.ClientResponse) -> dict[str, str]:
        return {
            name: self._without_key(value.encode(errors="replace")).decode()
            for name, value in answer.headers.items()
            if name.lower().startswith(_REPLY_HEADERS)
        }

    def _without_key(self, content: bytes) -> bytes:
        if len(self._key) < (_SHORTEST_KEY_IN_ANSWERS if self.status == 200 else _SHORTEST_KEY_IN_ERRORS):
            return content
        escaped = json.dumps(self._key)[1:-1]
        for spelling in {self._key, escaped, escaped.replace("/", "\\/"), quote(self._key, safe="")}:
            content = content.replace(spelling.encode(), b"[key]")
        return content


def _token_limit(response: web.StreamResponse) -> float:
    """The tokens a minute that the provider says it allows."""
    names = ("x-ratelimit-limit-tokens", "anthropic-ratelimit-input-tokens-limit")
    limits = (response.headers.get(name, "") for name in names)
    return min((int(limit) for limit in limits if limit.isdecimal()), default=math.inf)


def _retry_after(response: web.StreamResponse) -> float:
    seconds = response.headers.get("Retry-After", "")
    return float(seconds) if seconds.replace(".", "", 1).isdecimal() else 0.0


async def _lines(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """Whole lines of any length, so that neither an event nor a key is seen in halves."""
    rest = b""
    async for chunk in content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line + b"\n"
    if rest:
        yield rest
