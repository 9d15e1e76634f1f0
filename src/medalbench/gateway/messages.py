"""Messages, tools and answers in one form, whichever API carried them."""

import json
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import Any, Literal

import msgspec

from medalbench.gateway.apis import Json, child, objects

Role = Literal["system", "user", "assistant", "tool"]

_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "assistant": "assistant",
    "model": "assistant",
    "tool": "tool",
    "function": "tool",
}
_NOT_MESSAGES = ("additional_tools", "configuration_update", "item_reference", "compaction_trigger")
_ITEM_FIELDS = ("type", "id", "call_id", "status", "name", "execution", "caller", "namespace")


class ToolCall(msgspec.Struct, frozen=True):
    """Arguments that are not a JSON object, such as a patch, stand under the key `input`."""

    id: str
    name: str
    arguments: Json


class Message(msgspec.Struct, frozen=True, omit_defaults=True):
    """An image or a file stands in `content` as its kind in brackets. A result names the call that it answers."""

    role: Role
    content: str = ""
    reasoning: str = ""
    tool_calls: tuple[ToolCall, ...] = ()
    tool_call_id: str = ""
    name: str = ""
    is_error: bool = False


class Tool(msgspec.Struct, frozen=True):
    """`parameters` is a JSON schema, and empty for a tool that the provider defines."""

    name: str
    description: str
    parameters: Json


class Answer(msgspec.Struct, frozen=True):
    """A reply's first choice. `finish_reason` is the provider's own word."""

    message: Message
    finish_reason: str
    token_ids: tuple[int, ...]
    logprobs: tuple[float, ...]


def messages_of(item: Any) -> list[Message]:
    """One entry of a request's history. Anthropic and Gemini put several results and a user's words into one."""
    if not isinstance(item, dict):
        return [Message("user", text_of(item))]
    kind = str(item.get("type") or "message")
    if kind != "message":
        return [] if kind in _NOT_MESSAGES else [_item_message(kind, item)]
    role = _ROLES.get(str(item.get("role")), "user")
    content = item.get("parts", item.get("content"))
    if role == "tool":
        if "parts" not in item:
            return [Message(role, text_of(content), tool_call_id=_string(item.get("tool_call_id")), name=_name(item))]
        role = "user"
    pieces = [_part_message(role, part) for part in (content if isinstance(content, list) else [content])]
    calls = tuple(map(_chat_call, objects(item.get("tool_calls")) + objects([item.get("function_call")])))
    reasoning = item.get("reasoning_content") or item.get("reasoning") or item.get("reasoning_details")
    own = Message(role, text_of(item.get("refusal")), text_of(reasoning), calls)
    results = [piece for piece in pieces if piece.role == "tool"]
    said = _joined([*(piece for piece in pieces if piece.role != "tool"), own], role)
    return results if results and said == Message(role) else [*results, said]


def merge_turns(messages: Iterable[Message]) -> list[Message]:
    """The responses API gives one turn of the model as several items."""
    merged: list[Message] = []
    for message in messages:
        if merged and merged[-1].role == message.role == "assistant":
            message = _joined([merged.pop(), message], "assistant")
        merged.append(message)
    return merged


def tools_of(definitions: Any) -> Iterator[Tool]:
    for tool in objects(definitions):
        inner = tool.get("functionDeclarations") or tool.get("function_declarations") or tool.get("tools")
        if inner:
            yield from tools_of(inner)
            continue
        tool = child(tool, "function", "custom") or tool
        schema = child(tool, "parameters", "input_schema", "parametersJsonSchema", "parameters_json_schema")
        name = _name(tool) or _string(tool.get("type") or next(iter(tool), ""))
        yield Tool(name, _string(tool.get("description")), encodable(schema))


def answer_of(reply: Json) -> Answer | None:
    """None if the reply holds nothing that the model said."""
    choice = next(iter(objects(reply.get("choices") or reply.get("candidates"))), {})
    said = child(choice, "message", "content") or {"content": choice.get("text", reply.get("content"))}
    items = objects(reply.get("output")) or [{**said, "role": "assistant"}]
    turn = [message for item in items for message in messages_of(item) if message.role == "assistant"]
    message = _joined(turn, "assistant")
    reason = choice.get("finish_reason") or choice.get("finishReason") or reply.get("stop_reason")
    reason = reason or child(reply, "incomplete_details").get("reason") or ("output" in reply and reply.get("status"))
    if message == Message("assistant") and (not reason or reason in ("failed", "in_progress")):
        return None
    scores = child(choice, "logprobs", "logprobsResult")
    tokens = objects(scores.get("content") or scores.get("chosenCandidates"))
    tokens += [
        token for item in items for part in objects(item.get("content")) for token in objects(part.get("logprobs"))
    ]
    ids = choice.get("token_ids") or [token.get("tokenId", token.get("id")) for token in tokens]
    logprobs = scores.get("token_logprobs") or [token.get("logprob", token.get("logProbability")) for token in tokens]
    return Answer(message, _string(reason or ""), numbers(ids, int), numbers(logprobs, float))


def numbers(values: Any, kind: type) -> tuple[Any, ...]:
    """The list's numbers, or none at all if one is missing, since the rest would be out of place."""
    try:
        return tuple(msgspec.convert(values, list[kind]))  # type: ignore[valid-type]
    except msgspec.ValidationError:
        return ()


def text_of(content: Any) -> str:
    """The words of a string, a part, or a list of parts."""
    if isinstance(content, list):
        return "\n".join(filter(None, map(text_of, content)))
    if not isinstance(content, dict):
        return _string(content)
    if "stdout" in content:
        return text_of([content["stdout"], content.get("stderr")])
    for field in ("text", "refusal", "summary", "parts", "content"):
        if field in content:
            return text_of(content[field])
    kind = content.get("type") or child(content, "inlineData", "fileData").get("mimeType")
    return f"[{_string(kind)}]" if kind else _string(content or "")


def _item_message(kind: str, item: Json) -> Message:
    """An item of the responses API, other than a message."""
    call_id = _string(item.get("call_id") or item.get("id"))
    if kind == "reasoning":
        return Message("assistant", reasoning=text_of(item.get("content") or item.get("summary")))
    if kind.endswith("_output"):
        output = item["output"] if "output" in item else _string(item.get("tools") or item.get("result"))
        return Message("tool", text_of(output), tool_call_id=call_id, name=_name(item))
    if kind.endswith("_call"):
        rest = {name: value for name, value in item.items() if name not in _ITEM_FIELDS}
        arguments = _arguments(rest.get("arguments", rest.get("input", rest)))
        return Message(
            "assistant", tool_calls=(ToolCall(call_id, _name(item) or kind.removesuffix("_call"), arguments),)
        )
    return Message("user", text_of(item))


def _part_message(role: Role, part: Any) -> Message:
    if not isinstance(part, dict):
        return Message(role, text_of(part))
    kind = str(part.get("type"))
    call = part if kind.endswith("tool_use") else child(part, "functionCall", "function_call")
    if call:
        arguments = _arguments(call.get("input", call.get("args")))
        return Message(role, tool_calls=(ToolCall(_string(call.get("id")), _name(call), arguments),))
    if kind == "tool_result":
        call_id, failed = _string(part.get("tool_use_id")), bool(part.get("is_error"))
        return Message("tool", text_of(part.get("content")), tool_call_id=call_id, is_error=failed)
    if result := child(part, "functionResponse", "function_response"):
        response = child(result, "response")
        text = _string(next(iter(response.values())) if len(response) == 1 else response)
        return Message("tool", text, "", (), _string(result.get("id")), _name(result), "error" in response)
    if kind.endswith("thinking") or part.get("thought"):
        return Message(role, reasoning=_string(part.get("thinking", part.get("text"))))
    return Message(role, text_of(part))


def _chat_call(call: Json) -> ToolCall:
    function = child(call, "function", "custom") or call
    return ToolCall(
        _string(call.get("id")), _name(function), _arguments(function.get("arguments", function.get("input")))
    )


def _arguments(given: Any) -> Json:
    parsed = given or {}
    if isinstance(parsed, str):
        with suppress(ValueError, RecursionError):
            parsed = json.loads(parsed)
    return encodable(parsed if isinstance(parsed, dict) else {"input": given})


def _joined(pieces: list[Message], role: Role) -> Message:
    return Message(
        role,
        "\n".join(piece.content for piece in pieces if piece.content),
        "\n".join(piece.reasoning for piece in pieces if piece.reasoning),
        tuple(call for piece in pieces for call in piece.tool_calls),
    )


def _name(fields: Json) -> str:
    return _string(fields.get("name"))


def _string(value: Any) -> str:
    """As text that UTF-8 can hold."""
    if value is None:
        return ""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text if text.isascii() else text.encode(errors="replace").decode()


def encodable(fields: Json) -> Json:
    """A copy that UTF-8 can hold."""
    cleaned: Json = json.loads(_string(fields))
    return cleaned
