"""Reads a provider's reply, whole or event by event, for its text and its tokens."""

import json
import re
from typing import Any

from medalbench.gateway.admission import objects
from medalbench.gateway.prices import Tokens
from medalbench.gateway.transcript import text_of

_CHARACTERS_PER_TOKEN = 4
_PROVIDERS_OWN_ERROR = re.compile(r'overloaded|server_error|api_error|rate_limit|quota|"code": (429|5\d\d)')


class Reply:
    """Chat, responses, embeddings and messages name things differently but never in conflict, so one reader does."""

    def __init__(self) -> None:
        self.error = ""
        self._pieces: list[str] = []
        self._usage: dict[str, Any] = {}
        self._usage_is_final = False

    @property
    def text(self) -> str:
        return "".join(self._pieces).strip()

    @property
    def status(self) -> int:
        """What the reply amounts to: a provider that has already said 200 reports a failure in the body."""
        if not self.error:
            return 200
        return 502 if _PROVIDERS_OWN_ERROR.search(self.error) else 400

    def read(self, data: bytes) -> dict[str, Any]:
        """Take in a body or one event's data, and return it parsed."""
        try:
            event = json.loads(data)
        except (ValueError, RecursionError):
            return {}
        if not isinstance(event, dict):
            return {}
        inner = _object(event, "response") or _object(event, "message")
        if usage := _object(event, "usage") or _object(inner, "usage"):
            self._usage |= {name: value for name, value in usage.items() if value is not None}
            self._usage_is_final = event.get("type") != "message_start"
        if error := event.get("error") or inner.get("error") or (event.get("type") == "error" and event):
            self.error = json.dumps(error)
        self._read_text(event)
        return event

    def tokens(self, request_characters: int) -> tuple[Tokens, bool]:
        """The tokens, and whether they are an estimate. Without one, a silent server would make every budget void."""
        usage = self._usage
        read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
        details = _object(usage, "prompt_tokens_details") or _object(usage, "input_tokens_details")
        # Anthropic counts cached tokens beside the input, and OpenAI within it.
        taken = _count(usage, "prompt_tokens") or _count(usage, "input_tokens") + read + written
        given = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
        # Gemini bills its reasoning but shows it only in the total.
        given = max(given, _count(usage, "total_tokens") - taken)
        estimated = not (self._usage_is_final and taken + given)
        if estimated:
            taken = taken or request_characters // _CHARACTERS_PER_TOKEN + 1
            given = max(given, len(self.text) // _CHARACTERS_PER_TOKEN)
        return Tokens(taken, given, read or _count(details, "cached_tokens"), written), estimated

    def _read_text(self, event: dict[str, Any]) -> None:
        for choice in objects(event.get("choices")):
            self._add(choice.get("message") or choice.get("delta"))
        delta = event.get("delta")
        if isinstance(delta, dict):
            self._pieces.append(text_of([delta, delta.get("partial_json")]))
        elif isinstance(delta, str):
            self._pieces.append(delta)
        elif event.get("type") in ("content_block_start", "response.output_item.added"):
            self._add(event.get("content_block") or event.get("item"))
        elif event.get("type") == "message" or event.get("object") == "response":
            self._add([event.get("content"), event.get("output")])
        elif finished := text_of(_object(event, "response").get("output")):
            self._pieces = [finished]

    def _add(self, part: Any) -> None:
        """A piece that only names a tool gets a line of its own, before the arguments that follow."""
        text = text_of(part)
        calls = objects(part.get("tool_calls")) if isinstance(part, dict) else []
        names = [_object(call, "function").get("name") for call in calls]
        if isinstance(part, dict) and text in (part.get("name"), *names):
            text = f"\n{text}\n"
        self._pieces.append(text)


def _object(parent: dict[str, Any], name: str) -> dict[str, Any]:
    value = parent.get(name)
    return value if isinstance(value, dict) else {}


def _count(usage: dict[str, Any], name: str) -> int:
    value = usage.get(name)
    return int(value) if isinstance(value, int | float) and 0 < value < 2**53 else 0
