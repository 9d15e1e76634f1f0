"""A try's model calls as conversations, for the viewer and the exports.

An API knows only requests. A request continues a conversation if its last turn of the model is that conversation's
latest reply, or if it repeats a call that failed. Any other starts a new one: a side task, a branch or a fresh prompt.
"""

import json
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import islice
from pathlib import Path
from typing import Any

import msgspec
from msgspec.structs import replace

from medalbench.gateway.apis import FREE_APIS, Json, child, objects
from medalbench.gateway.events import ModelCall, read_events
from medalbench.gateway.messages import (
    Message,
    Tool,
    answer_of,
    encodable,
    merge_turns,
    messages_of,
    numbers,
    text_of,
    tools_of,
)
from medalbench.gateway.trajectory import FILE_NAME, HISTORY_FIELDS, RecordedCall, TrajectoryReader

_SYSTEM_FIELDS = ("system", "instructions", "systemInstruction", "system_instruction")
_PROMPT_FIELDS = (*HISTORY_FIELDS, "prompt")
_NOT_SETTINGS = (*_SYSTEM_FIELDS, *_PROMPT_FIELDS, "model", "tools", "functions", "generationConfig")
# How many of the latest conversations a request may continue.
_OPEN_CONVERSATIONS = 256
_OLD_ROLE = re.compile(r"(?:\A|\n\n)\[(system|developer|user|assistant|tool|\w+_(?:call|output)|reasoning)\]\n")


class Step(msgspec.Struct, frozen=True, kw_only=True):
    """One model call. `event` has its model, status, tokens, cost and times, and `offset` is where its record ends.

    `messages` is what the request adds to its conversation, and `reply` is None if the call failed. Where the agent
    trimmed or rewrote the history, `context` is all that the model was given; otherwise it is None.
    """

    number: int
    conversation: int
    event: ModelCall
    messages: tuple[Message, ...]
    reply: Message | None
    context: tuple[Message, ...] | None = None
    started_at: str = ""
    tools: tuple[Tool, ...] = ()
    settings: Json = {}
    finish_reason: str = ""
    prompt_token_ids: tuple[int, ...] = ()
    token_ids: tuple[int, ...] = ()
    logprobs: tuple[float, ...] = ()
    offset: int = 0


@dataclass
class Conversation:
    number: int
    steps: list[Step] = field(default_factory=list)

    @property
    def messages(self) -> list[Message]:
        """Everything in the order in which it happened, each message once."""
        return [message for step in self.steps for message in (*step.messages, step.reply) if message]

    @property
    def tools(self) -> list[Tool]:
        return list({tool.name: tool for step in self.steps for tool in step.tools}.values())

    def segments(self) -> Iterator[list[Message]]:
        """The messages, begun anew wherever the history was rewritten: in each, a reply follows just what it saw."""
        segment: list[Message] = []
        has_reply = False
        for step in self.steps:
            if step.context is None:
                segment += step.messages
            else:
                if has_reply:
                    yield segment
                segment, has_reply = list(step.context), False
            if step.reply:
                segment.append(step.reply)
                has_reply = True
        if has_reply:
            yield segment


def read_conversations(events_path: Path, *, prompt_token_ids: bool = False) -> list[Conversation]:
    """The conversations of the try whose events.jsonl this is, in the order in which they began."""
    conversations: dict[int, Conversation] = {}
    for step in StepReader(events_path, prompt_token_ids=prompt_token_ids).steps():
        conversations.setdefault(step.conversation, Conversation(step.conversation)).steps.append(step)
    return list(conversations.values())


@dataclass
class _Tip:
    """Where a conversation stands: the keys of its latest request's messages, and the reply to that."""

    number: int
    keys: list[int]
    reply: Message | None
    reply_key: int | None
    reply_id: Any
    # The latest turn of the model, whose calls the next results answer.
    turn: Message | None


class StepReader:
    """Reads the try whose events.jsonl this is. Keep the reader, and `steps` goes on where it last stopped.

    The ids of a prompt's tokens are left out unless they are asked for, since each step would hold the whole history's.
    """

    def __init__(self, events_path: Path, *, prompt_token_ids: bool = False) -> None:
        self._events_path = events_path
        self._reader = TrajectoryReader(events_path.with_name(FILE_NAME))
        self._prompt_token_ids = prompt_token_ids
        self._steps = 0
        self._conversations = 0
        self._tips: dict[int, _Tip] = {}
        self._keys: dict[tuple[str, ...], int] = {}
        # The latest history with its messages and keys, which the next request mostly extends.
        self._latest: tuple[list[Any], list[Message], list[int]] = ([], [], [])
        # By the identity of objects that calls share. Each entry keeps its object, so that no other gets its id.
        self._converted: dict[int, tuple[Any, list[Message], list[int]]] = {}
        self._tools: dict[int, tuple[Any, tuple[Tool, ...]]] = {}

    def steps(self, after: int = 0) -> Iterator[Step]:
        """The steps not read yet, less those that end at or before the offset `after`."""
        if not self._reader.path.exists():
            for step in islice(_steps_in_events(self._events_path), self._steps, None):
                self._steps += 1
                if step.offset > after:
                    yield step
            return
        for call in self._reader.calls():
            if call.event.api not in FREE_APIS and "embed" not in call.event.api.lower():
                step = self._step(call)
                if step.offset > after:
                    yield step

    def _step(self, call: RecordedCall) -> Step:
        self._steps += 1
        history: Any = next((call.request[name] for name in _PROMPT_FIELDS if call.request.get(name)), [])
        if not isinstance(history, list) or isinstance(history[0] if history else None, int):
            history = [history]
        sent, keys = self._messages(call.request, history)
        tip, new_from, rewritten = self._continued(call.request, sent, keys)
        turn = tip.turn if tip else None
        messages = _paired(merge_turns(sent[new_from:]), turn, f"call_{self._steps}_seen")
        answer = answer_of(call.reply) if call.event.status == 200 else None
        reply = _paired([answer.message], None, f"call_{self._steps}")[0] if answer else None
        if tip is None:
            self._conversations += 1
        number = tip.number if tip else self._conversations
        self._tips.pop(number, None)
        reply_key = self._key(reply) if reply else None
        self._tips[number] = _Tip(number, keys, reply, reply_key, call.reply.get("id"), reply or turn)
        if len(self._tips) > _OPEN_CONVERSATIONS:
            del self._tips[next(iter(self._tips))]
        settings = {name: value for name, value in call.request.items() if name not in _NOT_SETTINGS}
        choice = next(iter(objects(call.reply.get("choices"))), {})
        prompt_ids = call.reply.get("prompt_token_ids") or choice.get("prompt_token_ids")
        return Step(
            number=self._steps,
            conversation=number,
            event=call.event,
            messages=messages,
            reply=reply,
            context=_paired(merge_turns(sent), None, "call_seen") if rewritten else None,
            started_at=call.started_at,
            tools=self._tools_of(call.request, history),
            settings=encodable(settings | child(call.request, "generationConfig")),
            finish_reason=answer.finish_reason if answer else "",
            prompt_token_ids=numbers(prompt_ids, int) if self._prompt_token_ids else (),
            token_ids=answer.token_ids if answer else (),
            logprobs=answer.logprobs if answer else (),
            offset=self._reader.offset,
        )

    def _messages(self, request: Json, history: list[Any]) -> tuple[list[Message], list[int]]:
        """The request's messages, and for each a number that equal messages share."""
        before, sent, keys = self._latest
        if history[: len(before)] != before:
            before, sent, keys = [], [], []
        for item in history[len(before) :]:
            if id(item) not in self._converted:
                messages = messages_of(item)
                self._converted[id(item)] = (item, messages, list(map(self._key, messages)))
            _, messages, their_keys = self._converted[id(item)]
            sent += messages
            keys += their_keys
        self._latest = (history, sent, keys)
        text = text_of([request.get(name) for name in _SYSTEM_FIELDS])
        system = [Message("system", text)] if text else []
        return system + sent, [*map(self._key, system), *keys]

    def _key(self, message: Message) -> int:
        """Clients send a reply back without its reasoning, with other ids, or with its arguments spelled anew."""
        calls = (call.name + json.dumps(call.arguments, sort_keys=True) for call in message.tool_calls)
        return self._keys.setdefault((message.role, message.content.strip(), *calls), len(self._keys))

    def _continued(self, request: Json, sent: list[Message], keys: list[int]) -> tuple[_Tip | None, int, bool]:
        """The conversation that a request continues, where its new messages start, and whether the rest was changed."""
        tips = list(reversed(self._tips.values()))
        if previous := request.get("previous_response_id"):
            tip = next((tip for tip in tips if tip.reply_id == previous), None)
            if tip:
                return tip, int(bool(request.get("instructions"))), False
        end = len(sent)
        while end and sent[end - 1].role != "assistant":
            end -= 1
        start = end
        while start and sent[start - 1].role == "assistant":
            start -= 1
        for tip in tips:
            if tip.reply is None and len(tip.keys) >= end and tip.keys == keys[: len(tip.keys)]:
                return tip, len(tip.keys), False
        if start == end:
            return None, 0, False
        echo, before = self._key(merge_turns(sent[start:end])[0]), keys[:start]
        same_reply = [tip for tip in tips if tip.reply_key == echo]
        for tip in same_reply:
            if tip.keys == before:
                return tip, end, False
        tip = next(iter(same_reply or [tip for tip in tips if tip.reply and tip.keys == before]), None)
        return (tip, end, True) if tip else (None, 0, False)

    def _tools_of(self, request: Json, history: list[Any]) -> tuple[Tool, ...]:
        places = [request.get("tools"), request.get("functions")]
        if "input" in request:
            places += [item["tools"] for item in objects(history) if "tools" in item]
        tools: tuple[Tool, ...] = ()
        for definitions in filter(None, places):
            if id(definitions) not in self._tools:
                self._tools[id(definitions)] = (definitions, tuple(tools_of(definitions)))
            tools += self._tools[id(definitions)][1]
        return tools


def _paired(messages: Iterable[Message], turn: Message | None, prefix: str) -> tuple[Message, ...]:
    """With an id on each call, and that id and the tool's name on its result. Gemini pairs them only by order."""
    waiting = list(turn.tool_calls) if turn else []
    paired = []
    for position, message in enumerate(messages):
        if message.role == "assistant":
            if not all(call.id for call in message.tool_calls):
                ids = (call.id or f"{prefix}_{position}_{index}" for index, call in enumerate(message.tool_calls))
                message = replace(message, tool_calls=tuple(replace(call, id=next(ids)) for call in message.tool_calls))
            waiting = list(message.tool_calls)
        elif message.role == "tool":
            matches = [call for call in waiting if call.id == message.tool_call_id]
            matches = matches or [call for call in waiting if message.name in ("", call.name)]
            if matches:
                waiting.remove(matches[0])
                message = replace(message, tool_call_id=matches[0].id, name=matches[0].name)
        paired.append(message)
    return tuple(paired)


def _steps_in_events(path: Path) -> Iterator[Step]:
    """Release 0.1 kept only flat texts, in events.jsonl. They make one conversation, with lines for offsets."""
    calls = (event for event in read_events(path) if isinstance(event, ModelCall) and (event.request or event.reply))
    for number, call in enumerate(calls, 1):
        before, *pieces = _OLD_ROLE.split(call.request)
        messages = [Message("user", before)] if before else []
        messages += map(_old_message, pieces[::2], pieces[1::2])
        reply = Message("assistant", call.reply) if call.reply else None
        yield Step(number=number, conversation=1, event=call, messages=tuple(messages), reply=reply, offset=call.line)


def _old_message(label: str, text: str) -> Message:
    role = "tool" if label.endswith("_output") else "assistant" if label.endswith(("_call", "reasoning")) else label
    return messages_of({"role": role, "content": text})[0]
