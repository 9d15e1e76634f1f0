"""The tokens that a reply is billed for, in any of the APIs."""

from typing import Any

from msgspec.structs import replace

from medalbench.gateway.apis import Json, child, objects
from medalbench.gateway.prices import Tokens
from medalbench.gateway.replies import Reply

_CHARACTERS_PER_TOKEN = 4
# Names, images and signatures, whose length says nothing about their tokens.
_NOT_TEXT = ("model", "role", "type", "id", "data", "url", "image_url", "file_data", "signature", "encrypted_content")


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
