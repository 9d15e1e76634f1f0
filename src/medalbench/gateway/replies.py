"""A provider's reply as one body, also when it came as a stream, and the tokens that it is billed for."""

import json
from contextlib import suppress
from typing import Any

from msgspec.structs import replace

from medalbench.gateway.apis import Json, child, objects
from medalbench.gateway.prices import Tokens

_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete", "response.failed")
# In a chat stream, other strings continue from chunk to chunk; these are repeated whole.
_WHOLE_STRINGS = ("role", "id", "type", "name", "format", "finish_reason", "native_finish_reason", "stop_reason")
_CHARACTERS_PER_TOKEN = 4
# Names, images and signatures, whose length says nothing about their tokens.
_NOT_TEXT = ("model", "role", "type", "id", "data", "url", "image_url", "file_data", "signature", "encrypted_content")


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


def billed_tokens(request: Json, reply: Reply) -> tuple[list[Tokens], bool]:
    """The tokens of each pass of the model, and whether they are an estimate.

    Without an estimate, a server that reports no usage would make every budget void.
    """
    body = reply.body
    if "usageMetadata" in body:
        passes = [_gemini_tokens(child(body, "usageMetadata"))]
    else:
        passes = [_tokens(usage) for usage in _passes(child(body, "usage"))]
    tier = body.get("service_tier") or child(body, "usageMetadata").get("serviceTier") or ""
    passes = [replace(tokens, service_tier=str(tier).lower()) for tokens in passes]
    last = replace(passes[-1], web_searches=_web_searches(body))
    estimated = not (reply.finished and last.input + last.output)
    if estimated:
        said = [choice.get("message") or choice.get("text") for choice in objects(body.get("choices"))]
        said += [body.get(field) for field in ("output", "content", "candidates")]
        output = max(last.output, _characters(said) // _CHARACTERS_PER_TOKEN)
        last = replace(last, input=last.input or estimate_tokens(request), output=output)
    return [*passes[:-1], last], estimated


def estimate_tokens(request: Json) -> int:
    return _characters(request) // _CHARACTERS_PER_TOKEN + 1


def _passes(usage: Json) -> list[Json]:
    """Anthropic's totals leave out compaction and the advisor, which only `iterations` lists."""
    iterations = objects(usage.get("iterations"))
    has_answer = any(iteration.get("type") == "message" for iteration in iterations)
    return iterations if has_answer else [*iterations, usage]


def _tokens(usage: Json) -> Tokens:
    read, written = _count(usage, "cache_read_input_tokens"), _count(usage, "cache_creation_input_tokens")
    taken_kinds = child(usage, "prompt_tokens_details", "input_tokens_details")
    given_kinds = child(usage, "completion_tokens_details", "output_tokens_details")
    # Anthropic counts cached tokens beside the input, and OpenAI within it.
    taken = _count(usage, "prompt_tokens") or _count(usage, "input_tokens") + read + written
    given = _count(usage, "completion_tokens") or _count(usage, "output_tokens")
    return Tokens(
        input=taken,
        # Gemini's and xAI's chat APIs bill reasoning, but show it only in the total.
        output=max(given, _count(usage, "total_tokens") - taken),
        cached=read or _count(taken_kinds, "cached_tokens") or _count(usage, "prompt_cache_hit_tokens"),
        cache_written=written or _count(taken_kinds, "cache_write_tokens"),
        cache_written_1h=_count(child(usage, "cache_creation"), "ephemeral_1h_input_tokens"),
        audio_input=_count(taken_kinds, "audio_tokens"),
        audio_output=_count(given_kinds, "audio_tokens"),
        image_output=_count(given_kinds, "image_tokens"),
    )


def _gemini_tokens(usage: Json) -> Tokens:
    def of_kind(field: str, modality: str) -> int:
        return sum(_count(kind, "tokenCount") for kind in objects(usage.get(field)) if kind.get("modality") == modality)

    return Tokens(
        input=_count(usage, "promptTokenCount") + _count(usage, "toolUsePromptTokenCount"),
        output=_count(usage, "candidatesTokenCount") + _count(usage, "thoughtsTokenCount"),
        cached=_count(usage, "cachedContentTokenCount"),
        audio_input=of_kind("promptTokensDetails", "AUDIO") - of_kind("cacheTokensDetails", "AUDIO"),
        audio_output=of_kind("candidatesTokensDetails", "AUDIO"),
        image_output=of_kind("candidatesTokensDetails", "IMAGE"),
    )


def _web_searches(body: Json) -> int:
    queries = [child(each, "groundingMetadata").get("webSearchQueries") for each in objects(body.get("candidates"))]
    return (
        _count(child(child(body, "usage"), "server_tool_use"), "web_search_requests")
        or sum(item.get("type") == "web_search_call" for item in objects(body.get("output")))
        or sum(len(each) for each in queries if isinstance(each, list))
    )


def _characters(value: Any) -> int:
    if isinstance(value, dict):
        return sum(_characters(item) for key, item in value.items() if key not in _NOT_TEXT)
    if isinstance(value, list):
        return sum(map(_characters, value))
    return len(value) if isinstance(value, str) else 0


def _count(usage: Json, name: str) -> int:
    value = usage.get(name)
    return int(value) if isinstance(value, int | float) and 0 < value < 2**53 else 0
