"""A scripted answer in each API's shape: as one body, and as the events of a stream."""

import base64
import json
import uuid


def _halves(text):
    return [text[: len(text) // 2], text[len(text) // 2 :]]


def _id(prefix):
    return f"{prefix}_{uuid.uuid4().hex[:12]}"


def _usage(say, field="usage", **usage):
    return {field: usage | say.usage} if say.reports_usage else {}


def signature(say):
    """What stands for a provider's seal on reasoning, which a client must send back."""
    return base64.b64encode(f"signed: {say.reasoning}".encode(errors="replace")).decode()


def _chat_usage(say):
    return _usage(
        say,
        prompt_tokens=say.input_tokens,
        completion_tokens=say.output_tokens,
        total_tokens=say.input_tokens + say.output_tokens,
        prompt_tokens_details={"cached_tokens": say.cached_tokens},
    )


def _chat_stream(chunk, choices, usage, request):
    events = [{**chunk, "choices": [{"index": 0, "finish_reason": None, **choice}]} for choice in choices]
    if usage and request.get("stream_options", {}).get("include_usage"):
        events.append({**chunk, "choices": [], **usage})
    return [*events, "[DONE]"]


def chat(say, request):
    head, usage = {"id": _id("chatcmpl"), "created": 1, "model": request["model"]}, _chat_usage(say)
    message = {"role": "assistant", "content": say.text or None}
    deltas = [{"role": "assistant", "content": "" if say.text else None}]
    if say.reasoning:
        detail = {"type": "reasoning.text", "index": 0}
        message["reasoning"] = say.reasoning
        message["reasoning_details"] = [{**detail, "text": say.reasoning, "signature": signature(say)}]
        deltas += [
            {"reasoning": half, "reasoning_details": [{**detail, "text": half}]} for half in _halves(say.reasoning)
        ]
        deltas.append({"reasoning_details": [{**detail, "signature": signature(say)}]})
    deltas += [{"content": half or None} for half in _halves(say.text)]
    for index, (name, arguments) in enumerate(say.calls):
        call, text = {"id": _id("call"), "type": "function", "index": index}, json.dumps(arguments)
        message.setdefault("tool_calls", []).append({**call, "function": {"name": name, "arguments": text}})
        deltas.append({"tool_calls": [{**call, "function": {"name": name, "arguments": ""}}]})
        deltas += [{"tool_calls": [{"index": index, "function": {"arguments": half}}]} for half in _halves(text)]
    choice = {"index": 0, "finish_reason": "tool_calls" if say.calls else "stop"}
    pieces = [{"delta": delta} for delta in deltas]
    if say.token_ids:
        scores = [{"token": f"t{each}", "logprob": -each / 8, "top_logprobs": []} for each in say.token_ids]
        choice_tokens = {"token_ids": list(say.token_ids), "logprobs": {"content": scores}}
        head_tokens = {"prompt_token_ids": list(range(say.input_tokens))}
        pieces += [
            {"delta": {}, "token_ids": [each], "logprobs": {"content": [score]}}
            for each, score in zip(say.token_ids, scores, strict=True)
        ]
    else:
        choice_tokens = head_tokens = {}
    events = _chat_stream(
        {**head, "object": "chat.completion.chunk"}, [*pieces, {**choice, "delta": {}}], usage, request
    )
    events[0] |= head_tokens
    choices = [{**choice, **choice_tokens, "message": message}]
    return {**head, **head_tokens, "object": "chat.completion", "choices": choices, **usage}, events


def completions(say, request):
    head = {"id": _id("cmpl"), "object": "text_completion", "created": 1, "model": request["model"]}
    pieces = [*({"text": half} for half in _halves(say.text)), {"text": "", "finish_reason": "stop"}]
    whole = {**head, "choices": [{"index": 0, "text": say.text, "finish_reason": "stop"}], **_chat_usage(say)}
    return whole, _chat_stream(head, pieces, _chat_usage(say), request)


def _responses_usage(say):
    return _usage(
        say,
        input_tokens=say.input_tokens,
        output_tokens=say.output_tokens,
        total_tokens=say.input_tokens + say.output_tokens,
        input_tokens_details={"cached_tokens": say.cached_tokens},
        output_tokens_details={"reasoning_tokens": 0},
    )


def responses(say, request):
    part = {"type": "output_text", "text": say.text, "annotations": []}
    output = [{"type": "message", "id": _id("msg"), "role": "assistant", "status": "completed", "content": [part]}]
    if say.reasoning:
        summary = [{"type": "summary_text", "text": say.reasoning}]
        output.insert(
            0, {"type": "reasoning", "id": _id("rs"), "summary": summary, "encrypted_content": signature(say)}
        )
    for name, arguments in say.calls:
        call = {"id": _id("fc"), "call_id": _id("call"), "status": "completed"}
        output.append({"type": "function_call", **call, "name": name, "arguments": json.dumps(arguments)})
    head = {"id": _id("resp"), "object": "response", "created_at": 1, "model": request["model"]}
    whole = {**head, "status": "completed", "output": output, **_responses_usage(say)}
    events = [{"type": "response.created", "response": {**head, "status": "in_progress", "output": [], "usage": None}}]
    for index, item in enumerate(output):
        place, begun, pieces = {"item_id": item["id"], "output_index": index}, item, []
        if item["type"] == "message":
            place, begun = {**place, "content_index": 0}, {**item, "content": []}
            pieces = [{"type": "response.content_part.added", **place, "part": {**part, "text": ""}}]
            pieces += [{"type": "response.output_text.delta", **place, "delta": half} for half in _halves(say.text)]
        elif item["type"] == "function_call":
            kind, begun = "response.function_call_arguments.delta", {**item, "arguments": ""}
            pieces = [{"type": kind, **place, "delta": half} for half in _halves(item["arguments"])]
        events += [{"type": "response.output_item.added", "output_index": index, "item": begun}, *pieces]
        events.append({"type": "response.output_item.done", "output_index": index, "item": item})
    events.append({"type": "response.completed", "response": whole})
    return whole, [{**event, "sequence_number": number} for number, event in enumerate(events)]


def compaction(say, request):
    output = [{"type": "compaction", "id": _id("cmp"), "encrypted_content": signature(say)}]
    head = {"id": _id("resp"), "object": "response.compaction", "created_at": 1}
    return {**head, "output": output, **_responses_usage(say)}, []


def messages(say, request):
    head = {"id": _id("msg"), "type": "message", "role": "assistant", "model": request["model"]}
    taken = {"input_tokens": say.input_tokens - say.cached_tokens, "cache_read_input_tokens": say.cached_tokens}
    content = [{"type": "text", "text": say.text}]
    blocks = [({"type": "text", "text": ""}, [{"type": "text_delta", "text": half} for half in _halves(say.text)])]
    if say.reasoning:
        content.insert(0, {"type": "thinking", "thinking": say.reasoning, "signature": signature(say)})
        deltas = [{"type": "thinking_delta", "thinking": half} for half in _halves(say.reasoning)]
        deltas.append({"type": "signature_delta", "signature": signature(say)})
        blocks.insert(0, ({"type": "thinking", "thinking": "", "signature": ""}, deltas))
    for name, arguments in say.calls:
        use = {"type": "tool_use", "id": _id("toolu"), "name": name}
        content.append({**use, "input": arguments})
        halves = _halves(json.dumps(arguments))
        blocks.append(({**use, "input": {}}, [{"type": "input_json_delta", "partial_json": half} for half in halves]))
    stop = {"stop_reason": "tool_use" if say.calls else "end_turn"}
    events = [{"type": "message_start", "message": {**head, "content": [], **_usage(say, **taken, output_tokens=1)}}]
    for index, (block, deltas) in enumerate(blocks):
        events.append({"type": "content_block_start", "index": index, "content_block": block})
        events += [{"type": "content_block_delta", "index": index, "delta": delta} for delta in deltas]
        events.append({"type": "content_block_stop", "index": index})
    events.append({"type": "message_delta", "delta": stop, **_usage(say, output_tokens=say.output_tokens)})
    whole = {**head, **stop, "content": content, **_usage(say, **taken, output_tokens=say.output_tokens)}
    return whole, [*events, {"type": "message_stop"}]


def gemini(say, request):
    head = {"responseId": _id("gen"), "modelVersion": request["model"]}
    thought = say.output_tokens // 2 if say.reasoning else 0
    usage = _usage(
        say,
        "usageMetadata",
        promptTokenCount=say.input_tokens,
        cachedContentTokenCount=say.cached_tokens,
        candidatesTokenCount=say.output_tokens - thought,
        thoughtsTokenCount=thought,
        totalTokenCount=say.input_tokens + say.output_tokens,
    )
    texts = [{"text": say.reasoning, "thought": True}] if say.reasoning else []
    texts += [{"text": say.text}] if say.text or not say.calls else []
    calls = [{"functionCall": {"name": name, "args": arguments}} for name, arguments in say.calls]
    if calls and say.reasoning:
        calls[0]["thoughtSignature"] = signature(say)

    def body(parts, **fields):
        return {**head, "candidates": [{"index": 0, "content": {"role": "model", "parts": parts}, **fields}]}

    chunks = [[{**part, "text": half}] for part in texts for half in _halves(part["text"])] + ([calls] if calls else [])
    events = [*map(body, chunks[:-1]), body(chunks[-1], finishReason="STOP") | usage]
    return body(texts + calls, finishReason="STOP") | usage, events


def embeddings(say, request):
    data = [{"object": "embedding", "index": 0, "embedding": [0.25, 0.5]}]
    usage = _usage(say, prompt_tokens=say.input_tokens, total_tokens=say.input_tokens)
    return {"object": "list", "model": request["model"], "data": data, **usage}, []


APIS = {
    "chat/completions": chat,
    "completions": completions,
    "responses": responses,
    "responses/compact": compaction,
    "messages": messages,
    "embeddings": embeddings,
    "generateContent": gemini,
    "streamGenerateContent": gemini,
}
# The field in which each free API gives its count.
COUNTING_APIS = {
    "responses/input_tokens": "input_tokens",
    "messages/count_tokens": "input_tokens",
    "countTokens": "totalTokens",
}
