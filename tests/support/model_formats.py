"""A scripted answer in each API's shape: as one body, and as the events of a stream."""

import json
import uuid


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _usage(say, **usage):
    return {"usage": usage} if say.reports_usage else {}


def chat(say, request):
    head = {"id": _id("chatcmpl"), "created": 1, "model": request["model"]}
    usage = _usage(
        say,
        prompt_tokens=say.input_tokens,
        completion_tokens=say.output_tokens,
        total_tokens=say.input_tokens + say.output_tokens,
        prompt_tokens_details={"cached_tokens": say.cached_tokens},
    )
    message = {"role": "assistant", "content": say.text or None}
    deltas = [{"role": "assistant", "content": ""}, *({"content": half} for half in _halves(say.text))]
    if say.tool:
        call, arguments = {"id": _id("call"), "type": "function"}, json.dumps(say.arguments)
        message["tool_calls"] = [{**call, "function": {"name": say.tool, "arguments": arguments}}]
        deltas.append({"tool_calls": [{**call, "index": 0, "function": {"name": say.tool, "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": 0, "function": {"arguments": half}}]} for half in _halves(arguments)]
    finish = {"index": 0, "finish_reason": "tool_calls" if say.tool else "stop"}
    chunk = {**head, "object": "chat.completion.chunk"}
    events = [{**chunk, "choices": [{"index": 0, "delta": delta, "finish_reason": None}]} for delta in deltas]
    events.append({**chunk, "choices": [{**finish, "delta": {}}]})
    if usage and request.get("stream_options", {}).get("include_usage"):
        events.append({**chunk, "choices": [], **usage})
    whole = {**head, "object": "chat.completion", "choices": [{**finish, "message": message}], **usage}
    return whole, [*events, "[DONE]"]


def responses(say, request):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    item = {"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed", "content": [part]}
    output = [item]
    if say.tool:
        call = {"id": _id("fc"), "call_id": _id("call"), "name": say.tool, "arguments": json.dumps(say.arguments)}
        output.append({"type": "function_call", **call})
    head = {"id": _id("resp"), "object": "response", "created_at": 1, "model": request["model"]}
    usage = _usage(
        say,
        input_tokens=say.input_tokens,
        output_tokens=say.output_tokens,
        total_tokens=say.input_tokens + say.output_tokens,
        input_tokens_details={"cached_tokens": say.cached_tokens},
    )
    whole = {**head, "status": "completed", "output": output, **usage}
    place = {"item_id": item["id"], "output_index": 0, "content_index": 0}
    return whole, [
        {"type": "response.created", "response": {**head, "status": "in_progress", "output": [], "usage": None}},
        {"type": "response.output_item.added", "output_index": 0, "item": {**item, "content": []}},
        {"type": "response.content_part.added", **place, "part": {**part, "text": ""}},
        *({"type": "response.output_text.delta", **place, "delta": half} for half in _halves(say.text)),
        {"type": "response.completed", "response": whole},
    ]


def messages(say, request):
    head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": request["model"]}
    taken = {"input_tokens": say.input_tokens - say.cached_tokens, "cache_read_input_tokens": say.cached_tokens}
    content = [{"type": "text", "text": say.text}]
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": half} for half in _halves(say.text)])]
    if say.tool:
        use = {"type": "tool_use", "id": _id("toolu"), "name": say.tool}
        content.append({**use, "input": say.arguments})
        halves = _halves(json.dumps(say.arguments))
        blocks.append(({**use, "input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]))
    stop = {"stop_reason": "tool_use" if say.tool else "end_turn"}
    events = [{"type": "message_start", "message": {**head, "content": [], **_usage(say, **taken, output_tokens=1)}}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, **_usage(say, output_tokens=say.output_tokens)})
    whole = {**head, **stop, "content": content, **_usage(say, **taken, output_tokens=say.output_tokens)}
    return whole, [*events, {"type": "message_stop"}]


def embeddings(say, request):
    data = [{"object": "embedding", "index": 0, "embedding": [0.25, 0.5]}]
    usage = _usage(say, prompt_tokens=say.input_tokens, total_tokens=say.input_tokens)
    return {"object": "list", "model": request["model"], "data": data, **usage}, []


APIS = {"chat/completions": chat, "responses": responses, "messages": messages, "embeddings": embeddings}
