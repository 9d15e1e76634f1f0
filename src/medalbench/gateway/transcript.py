"""The readable text of requests and replies, in any of the APIs."""

import hashlib
import json
from typing import Any

_TEXT_FIELDS = ("name", "reasoning_content", "thinking", "text", "refusal", "content", "output", "summary")
_CALL_FIELDS = ("tool_calls", "function_call", "function", "arguments", "input")
_MAX_REMEMBERED = 200_000


def text_of(value: Any) -> str:
    """The words and tool calls of a message, a part of one, or a list of them. Images are left out."""
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if not isinstance(value, dict):
        return value if isinstance(value, str) else ""
    if isinstance(value.get("input"), dict):
        value = {**value, "input": json.dumps(value["input"], ensure_ascii=False) if value["input"] else ""}
    return text_of([value.get(field) for field in (*_TEXT_FIELDS, *_CALL_FIELDS)])


def messages_of(body: dict[str, Any]) -> list[tuple[str, str]]:
    """A request's roles and texts."""
    turns = body.get("messages") or body.get("input")
    found = [("system", text_of([body.get("system"), body.get("instructions")]))]
    for turn in turns if isinstance(turns, list) else [turns]:
        role = turn.get("role") or turn.get("type") if isinstance(turn, dict) else None
        found.append((str(role or "user"), text_of(turn)))
    return [(role, text) for role, text in found if text]


class Transcript:
    """Agents send their whole history with every call; logged as sent, it would grow with the square of the steps."""

    def __init__(self) -> None:
        self._seen: set[bytes] = set()

    def news(self, messages: list[tuple[str, str]]) -> str:
        """The messages that no earlier request or reply has shown."""
        return "\n\n".join(f"[{role}]\n{text}" for role, text in messages if self.is_new(text))

    def is_new(self, text: str) -> bool:
        digest = hashlib.blake2b(text.encode(errors="replace"), digest_size=16).digest()
        if digest in self._seen:
            return False
        if len(self._seen) < _MAX_REMEMBERED:
            self._seen.add(digest)
        return True
