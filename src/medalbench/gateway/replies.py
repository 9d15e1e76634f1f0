"""A provider's reply as one body, also when it came as a stream."""

import json
from contextlib import suppress
from typing import Any

from medalbench.gateway.apis import Json, child, objects

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
# In a chat stream, other strings continue from chunk to chunk; these are repeated whole.
_WHOLE_STRINGS = ("role", "id", "type", "name", "format", "finish_reason", "native_finish_reason", "stop_reason")


class Reply:
    """`body` is what the API would have returned without streaming, as far as the reply has come."""

    def __init__(self) -> None:
        self.body: Json = {}
        self.error = ""
        self.finished = False
        self._items: dict[int, Json] = {}

    def read_whole(self, content: bytes) -> None:
        parsed = _parse(content)
        if isinstance(parsed, dict):
            self.body = parsed
            self._note_error(parsed)
        # Without `alt=sse`, Gemini streams one JSON array.
        for chunk in objects(parsed):
            self._add(chunk)
        self.finished = True

    def read_event(self, data: bytes) -> Json:
        """Add the data of one server-sent event, and return it parsed."""
        event = _parse(data)
        if not isinstance(event, dict):
            self.finished = data.strip() == b"[DONE]"
            return {}
        # A malformed event is the client's to deal with, and must not cost us the count that follows it.
        with suppress(TypeError, AttributeError, LookupError):
            self._add(json.loads(data))
        self.finished = event.get("type") in _LAST_EVENTS
        return event

    def _add(self, event: Json) -> None:
        self._note_error(event)
        kind = str(event.get("type"))
        if kind.startswith("response."):
            self._add_response_event(kind, event)
        elif kind.startswith(("message_", "content_block_")):
            self._add_message_event(kind, event)
        elif "candidates" in event or "usageMetadata" in event:
            self._add_gemini_chunk(event)
        elif "choices" in event or "usage" in event:
            self._add_chat_chunk(event)

    def _note_error(self, event: Json) -> None:
        error = event.get("error") or child(event, "response").get("error")
        if error or event.get("type") == "error":
            self.error = json.dumps(error or event)

    def _add_chat_chunk(self, chunk: Json) -> None:
        for choice in objects(chunk.pop("choices", None)):
            if "delta" in choice:
                choice["message"] = choice.pop("delta")
            _extend(self._items.setdefault(choice.get("index", 0), {}), choice)
        self.body |= _present(chunk) | {"choices": list(self._items.values())}
        if self.body.get("object") == "chat.completion.chunk":
            self.body["object"] = "chat.completion"

    def _add_response_event(self, kind: str, event: Json) -> None:
        if "response" in event:
            self.body = child(event, "response")
            if self.body.get("output"):
                return
        elif "item" in event:
            self._items[event.get("output_index", len(self._items))] = event["item"]
        elif kind == "response.content_part.added":
            self._items[event["output_index"]].setdefault("content", []).append(event["part"])
        elif kind == "response.output_text.delta":
            _extend(self._items[event["output_index"]]["content"][-1], {"text": event["delta"]})
        elif kind == "response.function_call_arguments.delta":
            _extend(self._items[event["output_index"]], {"arguments": event["delta"]})
        self.body["output"] = list(self._items.values())

    def _add_message_event(self, kind: str, event: Json) -> None:
        delta = child(event, "delta")
        if kind == "message_start":
            self.body = child(event, "message")
        elif kind == "message_delta":
            self.body |= delta | {key: value for key, value in event.items() if key not in ("type", "delta", "usage")}
            if usage := child(self.body, "usage") | _present(child(event, "usage")):
                self.body["usage"] = usage
        elif kind == "content_block_start":
            self._items[event["index"]] = event["content_block"]
            self.body["content"] = list(self._items.values())
        elif kind == "content_block_delta":
            if delta.pop("type", None) == "citations_delta":
                delta = {"citations": [delta["citation"]]}
            _extend(self._items[event["index"]], delta)
        elif kind == "content_block_stop":
            block = self._items[event["index"]]
            if text := block.pop("partial_json", ""):
                arguments = _parse(text)
                block["input"] = text if arguments is None else arguments

    def _add_gemini_chunk(self, chunk: Json) -> None:
        for candidate in objects(chunk.pop("candidates", None)):
            whole = self._items.setdefault(candidate.get("index", 0), {})
            parts = whole.setdefault("content", {}).setdefault("parts", [])
            for part in objects(child(candidate, "content").pop("parts", None)):
                continues = parts and "text" in part and "text" in parts[-1] and "thoughtSignature" not in parts[-1]
                if continues and part.get("thought") == parts[-1].get("thought"):
                    _extend(parts[-1], part)
                else:
                    parts.append(part)
            _extend(whole, candidate)
        self.body |= chunk | {"candidates": list(self._items.values())}


def _extend(whole: Json, piece: Json) -> None:
    """Add a piece of a streamed object to what came before it."""
    for key, value in piece.items():
        if whole.get(key) is None:
            whole[key] = value
        elif isinstance(value, dict):
            _extend(whole[key], value)
        elif isinstance(value, list):
            _extend_list(whole[key], value)
        elif isinstance(value, str) and key not in _WHOLE_STRINGS:
            whole[key] += value
        elif value not in (None, ""):
            whole[key] = value


def _extend_list(whole: list[Any], pieces: list[Any]) -> None:
    """A piece with an `index`, such as one of a tool call, continues the item that has it, unless its id is new."""
    for piece in pieces:
        begun = None
        if isinstance(piece, dict) and "index" in piece:
            begun = next((item for item in reversed(objects(whole)) if item.get("index") == piece["index"]), None)
        if begun and all(not piece.get(key) or begun.get(key) in (None, piece[key]) for key in ("id", "type")):
            _extend(begun, piece)
        else:
            whole.append(piece)


def _present(fields: Json) -> Json:
    return {name: value for name, value in fields.items() if value is not None}


def _parse(data: bytes | str) -> Any:
    try:
        return json.loads(data)
    except (ValueError, RecursionError):
        return None
