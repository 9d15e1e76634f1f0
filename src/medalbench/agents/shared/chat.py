"""Model calls through the gateway, patient with a provider's errors and with what a server does not support."""

from __future__ import annotations

import http.client
import json
import re
import time
import urllib.error
import urllib.request
from collections.abc import Collection
from typing import Any

import apis
import attempt

_PATIENCE_SECONDS = 900
# A server that has never answered is more likely mistyped than busy.
_FIRST_PATIENCE_SECONDS = 20
# The options that a call can do without, and how errors name each.
_OPTIONAL = {
    "temperature": r"temperature",
    "stop": r"\bstop(_?sequences)?\b",
    "max_tokens": r"max_?(output_?)?tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "include": r"encrypted.content|\binclude\b",
    "cache": r"cache_control|prompt_cache",
    "tool_choice": r"tool_choice",
    "tools": r"\btools?\b|function call",
}
_TOO_LONG = re.compile(r"context.{0,20}(length|size|window)|too long|too large|too many tokens|input token count", re.I)
_ONLY_RESPONSES = re.compile(r"v1/responses|responses api|not a chat model", re.IGNORECASE)

_unsupported: set[tuple[str, str]] = set()
# The API through which each model has answered.
_answered: dict[str, str] = {}


class ModelError(Exception):
    """Waiting will not help."""


class TooLongError(ModelError):
    """The messages do not fit the model."""


def complete(
    model: str, messages: list[dict[str, Any]], api: str | None = None, required: Collection[str] = (), **options: Any
) -> dict[str, Any]:
    """The model's reply, in the form that `apis` describes.

    Without an `api`, the model's own is tried, and then what its server has. An option that the server rejects is left
    out from then on, unless it is `required`.
    """
    started, pause = time.monotonic(), 1.0
    tried = [api or _answered.get(model) or apis.usual_api(model)]
    while True:
        sent = _supported(model, tried[-1], options)
        status, text, retry_after = _post(*apis.APIS[tried[-1]].request(model, messages, sent))
        if status == 200 and (reply := _parse(tried[-1], text)) is not None:
            _answered[model] = tried[-1]
            return reply
        problem = f"{model} answered HTTP {status}: {attempt.clip(text, 600)}"
        if status == 413 or (status in (400, 429) and _TOO_LONG.search(text)):
            raise TooLongError(problem)
        other = _other_api(status, text)
        if other and other not in tried and not api and model not in _answered:
            print(f"{problem}\nTrying the {other} API.", flush=True)
            tried.append(other)
            continue
        option = _rejected(sent, text) if status in (400, 422, 500) else None
        is_renamed = option == "max_tokens" and tried[-1] == "chat"
        if option and (is_renamed or option.replace("_completion", "") not in required):
            print(f"{problem}\nGoing on without `{option}`.", flush=True)
            _unsupported.add((model, option))
            continue
        wait = max(pause, retry_after)
        patience = _PATIENCE_SECONDS if model in _answered or status == 429 else _FIRST_PATIENCE_SECONDS
        is_temporary = status in (200, 408, 409, 429) or status >= 500
        if not is_temporary or wait > min(started + patience - time.monotonic(), attempt.seconds_left()):
            raise ModelError(problem)
        print(f"{problem}\nTrying again in {wait:.0f} s.", flush=True)
        time.sleep(wait)
        pause = min(pause * 2, 60)


def _other_api(status: int, error: str) -> str | None:
    if (
        status in (400, 404)
        and _ONLY_RESPONSES.search(error)
        and not re.search("not found|no such|unknown", error, re.I)
    ):
        return "responses"
    return "chat" if status in (404, 405, 501) else None


def _supported(model: str, api: str, options: dict[str, Any]) -> dict[str, Any]:
    options = {**options, "include": api == "responses" or None}
    # OpenAI's reasoning models know the limit only by its newer name.
    if api == "chat" and (model, "max_tokens") in _unsupported:
        options["max_completion_tokens"] = options.get("max_tokens")
    if (model, "tools") in _unsupported:
        options.pop("tool_choice", None)
    return {name: value for name, value in options.items() if value is not None and (model, name) not in _unsupported}


def _rejected(sent: dict[str, Any], error: str) -> str | None:
    return next((name for name, words in _OPTIONAL.items() if name in sent and re.search(words, error, re.I)), None)


def _post(path: str, body: dict[str, Any]) -> tuple[int, str, float]:
    headers = {"Content-Type": "application/json"}
    if path.endswith("/messages"):
        headers["anthropic-version"] = "2023-06-01"
    request = urllib.request.Request(f"{apis.gateway()}/{path}", json.dumps(body).encode(), headers)
    try:
        with urllib.request.urlopen(request) as response:
            return 200, response.read().decode(errors="replace"), 0
    except urllib.error.HTTPError as error:
        retry_after = error.headers.get("Retry-After", "")
        return error.code, error.read().decode(errors="replace"), float(retry_after) if retry_after.isdigit() else 0
    except (OSError, http.client.HTTPException) as error:
        return 503, repr(error), 0


def _parse(api: str, text: str) -> dict[str, Any] | None:
    try:
        return apis.APIS[api].reply(json.loads(text))
    except (ValueError, LookupError, TypeError, AttributeError):
        return None
