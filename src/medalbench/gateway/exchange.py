"""One call to a provider: the key goes on as the request leaves, and comes out of whatever returns."""

import json
from collections.abc import AsyncIterator
from contextlib import suppress
from typing import Any
from urllib.parse import quote

import aiohttp
from aiohttp import web

from medalbench.gateway.host_proxy import host_proxy
from medalbench.gateway.meter import UNANSWERED
from medalbench.gateway.replies import Reply
from medalbench.gateway.routes import ModelRoute

_REQUEST_HEADERS = ("anthropic-version", "anthropic-beta", "openai-beta")
_REPLY_HEADERS = (
    *("content-type", "retry-after", "x-should-retry", "x-request-id", "request-id"),
    *("x-ratelimit-", "anthropic-ratelimit-"),
)
_ADDED_FIELDS = ("stream_options", "include_usage")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
# A shorter key, such as vLLM's EMPTY, is an ordinary word that a model's answer may need.
_SHORTEST_KEY_IN_ANSWERS = 8
_SHORTEST_KEY_IN_ERRORS = 4


def error_response(status: int, message: str) -> web.Response:
    """An error that OpenAI's and Anthropic's clients both show."""
    return web.json_response({"type": "error", "error": {"type": "gateway_error", "message": message}}, status=status)


class Exchange:
    def __init__(self, route: ModelRoute, api: str, body: dict[str, Any]) -> None:
        self.route = route
        self.api = api
        self.body = body
        self.reply = Reply()
        # Until the provider answers: a call that the attempt's end cuts short is paid for all the same.
        self.status = UNANSWERED
        self.billed = True
        self._key = route.key()
        options = body.get("stream_options")
        self._stream_options = options if isinstance(options, dict) else {}
        self._adds_usage = (
            api == "chat/completions" and body.get("stream") and self._stream_options.get("include_usage") is not True
        )

    async def run(self, session: aiohttp.ClientSession, request: web.BaseRequest) -> web.StreamResponse:
        response = await self._send(session, request)
        # A server that does not know the field which we added must not fail the agent's call for it.
        refused = response.status in (400, 422)
        if self._adds_usage and refused and any(field in self.reply.error for field in _ADDED_FIELDS):
            self._adds_usage, self.reply, self.status, self.billed = False, Reply(), UNANSWERED, True
            return await self._send(session, request)
        return response

    async def _send(self, session: aiohttp.ClientSession, request: web.BaseRequest) -> web.StreamResponse:
        url = self.route.endpoint(self.api)
        headers = {name: request.headers[name] for name in _REQUEST_HEADERS if name in request.headers}
        headers |= self.route.headers(self.api)
        # The body is encoded anew, so the provider reads the model that was checked, even if the field came twice.
        body = self.body
        if self._adds_usage:
            body = body | {"stream_options": self._stream_options | {"include_usage": True}}
        try:
            async with session.post(
                url, json=body, headers=headers, proxy=host_proxy(url), allow_redirects=False
            ) as answer:
                self.status, self.billed = answer.status, answer.status == 200
                if self.billed and answer.content_type == "text/event-stream":
                    return await self._stream(answer, request)
                return await self._whole(answer)
        except (aiohttp.ClientError, OSError) as error:
            self.billed = self.status == 200
            return self._failure(f"The server of {self.route.name} did not answer ({type(error).__name__}).")

    async def _whole(self, answer: aiohttp.ClientResponse) -> web.Response:
        if 300 <= answer.status < 400:
            return self._failure(f"The server of {self.route.name} redirects, and keys are not sent on. Mend its URL.")
        content = self._without_key(await answer.read())
        if self.billed:
            self.reply.read(content)
            self._note_late_error()
        else:
            self.reply.error = content.decode(errors="replace")
        return web.Response(status=answer.status, body=content, headers=self._headers(answer))

    async def _stream(self, answer: aiohttp.ClientResponse, request: web.BaseRequest) -> web.StreamResponse:
        """The count comes last, so the stream is read to its end even after the agent has hung up."""
        response = web.StreamResponse(headers=self._headers(answer))
        with suppress(ConnectionError):
            await response.prepare(request)
        try:
            async for line in _lines(answer.content):
                line = self._without_key(line)
                event = self.reply.read(line[5:]) if line.startswith(b"data:") else {}
                # Stopping here books the call before the agent can make its next.
                last = line[5:].strip() == b"[DONE]" or event.get("type") in _LAST_EVENTS
                # A client that did not ask for the count may fail on an event without choices.
                if not (self._adds_usage and event.get("usage") and not event.get("choices")):
                    with suppress(ConnectionError):
                        await response.write(line + b"\n" if last else line)
                if last:
                    break
        except (aiohttp.ClientError, OSError) as error:
            self._failure(f"The server of {self.route.name} broke off its reply ({type(error).__name__}).")
            if request.transport:
                request.transport.abort()
        else:
            self._note_late_error()
        return response

    def _note_late_error(self) -> None:
        if self.reply.error:
            self.status = self.reply.status
            self.billed = bool(self.reply.text)

    def _failure(self, message: str) -> web.Response:
        self.status, self.reply.error = 502, message
        return error_response(502, message)

    def _headers(self, answer: aiohttp.ClientResponse) -> dict[str, str]:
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


async def _lines(content: aiohttp.StreamReader) -> AsyncIterator[bytes]:
    """Whole lines of any length, so that neither an event nor a key is seen in halves."""
    rest = b""
    async for chunk in content.iter_any():
        *lines, rest = (rest + chunk).split(b"\n")
        for line in lines:
            yield line + b"\n"
    if rest:
        yield rest
