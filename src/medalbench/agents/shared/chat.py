"""Chat completions through the gateway, patient with a provider's errors and with what a server does not support."""

from __future__ import annotations

import http.client
import json
import os
import re
import time
import urllib.error
import urllib.request
from typing import Any

import attempt

_PATIENCE_SECONDS = 900
# A server that has never answered is more likely mistyped than busy.
_FIRST_PATIENCE_SECONDS = 20
_OPTIONAL = ("temperature", "stop", "max_tokens", "max_completion_tokens", "tool_choice", "tools")
_TOO_LONG = re.compile(r"context.{0,20}(length|size|window)|too long|too large|too many tokens", re.IGNORECASE)

_unsupported: set[tuple[str, str]] = set()
_answered: set[str] = set()


class ModelError(Exception):
    """Waiting will not help."""


class TooLongError(ModelError):
    """The messages do not fit the model."""


def complete(model: str, messages: list[dict[str, Any]], **options: Any) -> dict[str, Any]:
    """The model's message. An option that the server rejects is left out from then on."""
    started, pause = time.monotonic(), 1.0
    while True:
        sent = _supported(model, options)
        status, text, retry_after = _post({"model": model, "messages": messages, **sent})
        if status == 200 and (message := _message(text)) is not None:
            _answered.add(model)
            return message
        problem = f"{model} answered HTTP {status}: {attempt.clip(text, 600)}"
        if status == 413 or (status in (400, 429) and _TOO_LONG.search(text)):
            raise TooLongError(problem)
        if status in (400, 422, 500) and (option := _rejected(sent, text)):
            print(f"{problem}\nGoing on without `{option}`.", flush=True)
            _unsupported.add((model, option))
            continue
        wait = max(pause, retry_after)
        patience = _PATIENCE_SECONDS if model in _answered or status == 429 else _FIRST_PATIENCE_SECONDS
        passing = status in (200, 408, 409, 429) or status >= 500
        if not passing or wait > min(started + patience - time.monotonic(), attempt.seconds_left()):
            raise ModelError(problem)
        print(f"{problem}\nTrying again in {wait:.0f} s.", flush=True)
        time.sleep(wait)
        pause = min(pause * 2, 60)


def _supported(model: str, options: dict[str, Any]) -> dict[str, Any]:
    options = dict(options)
    # OpenAI's reasoning models know the limit only by its newer name.
    if (model, "max_tokens") in _unsupported:
        options["max_completion_tokens"] = options.get("max_tokens")
    if (model, "tools") in _unsupported:
        options.pop("tool_choice", None)
    return {name: value for name, value in options.items() if value is not None and (model, name) not in _unsupported}


def _rejected(sent: dict[str, Any], error: str) -> str | None:
    named = error.lower().replace("function call", "tools").replace("tool ", "tools ")
    return next((name for name in _OPTIONAL if name in sent and re.search(rf"\b{name}\b", named)), None)


def _post(body: dict[str, Any]) -> tuple[int, str, float]:
    url = f"{os.environ['OPENAI_BASE_URL']}/chat/completions"
    request = urllib.request.Request(url, json.dumps(body).encode(), {"Content-Type": "application/json"})
    try:
        with urllib.request.urlopen(request) as response:
            return 200, response.read().decode(errors="replace"), 0
    except urllib.error.HTTPError as error:
        retry_after = error.headers.get("Retry-After", "")
        return error.code, error.read().decode(errors="replace"), float(retry_after) if retry_after.isdigit() else 0
    except (OSError, http.client.HTTPException) as error:
        return 503, repr(error), 0


def _message(text: str) -> dict[str, Any] | None:
    try:
        message = dict(json.loads(text)["choices"][0]["message"])
    except (ValueError, LookupError, TypeError):
        return None
    content = message.get("content") or ""
    if isinstance(content, list):
        content = "".join(part.get("text", "") for part in content)
    return {**message, "content": content}
