"""A try's model calls as the page shows them, read a page at a time and as they come."""

import json
from collections.abc import Callable, Iterator
from itertools import dropwhile
from typing import Any

import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.text import printable
from medalbench.gateway.conversations import Step, StepReader
from medalbench.gateway.messages import Message
from medalbench.store.files import is_inside
from medalbench.store.layout import TryDir
from medalbench.store.logs import render

_FIRST_PAGE_BYTES, _PAGE_BYTES = 2**16, 2**19
_SHORTEST_STEP = 600


class Call(msgspec.Struct):
    id: str
    name: str
    arguments: list[tuple[str, str]]


class Said(msgspec.Struct, omit_defaults=True):
    """A message. `answers` is the id of the call whose result it is."""

    role: str
    text: str = ""
    reasoning: str = ""
    calls: list[Call] = []
    answers: str = ""
    is_error: bool = False


class ShownStep(msgspec.Struct, kw_only=True, omit_defaults=True):
    """`tools` and `settings` are given where they change in a conversation."""

    number: int
    conversation: int
    model: str
    seconds: float
    duration: float = 0.0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    error: str = ""
    finish_reason: str = ""
    rewritten: bool = False
    messages: list[Said] = []
    reply: Said | None = None
    tools: str = ""
    settings: str = ""


class Steps(msgspec.Struct, omit_defaults=True):
    steps: list[msgspec.Raw]
    more: bool = False
    problem: str = ""


class Conversation:
    """Keeps its place in the file and the steps that it has read, so that a further call costs only what is new."""

    def __init__(self, files: TryDir) -> None:
        self._files = files
        self._reader = StepReader(files.events)
        self._unread: Iterator[Step] = iter(())
        self._steps: list[msgspec.Raw] = []
        self._set_ups: dict[int, tuple[object, object]] = {}
        self._problem = ""
        self.bytes_read = 0
        self._size_at_start = 0

    def page(self, after: int) -> Steps:
        """The steps that follow the first `after`. The first page is small, so that it is soon on the screen."""
        page: list[msgspec.Raw] = []
        size, room = 0, _PAGE_BYTES if after else _FIRST_PAGE_BYTES
        while size < room and self._has_step(after + len(page)):
            page.append(self._steps[after + len(page)])
            size += len(page[-1])
        return Steps(page, more=size >= room, problem=self._problem)

    def excerpt(self, characters: int) -> Steps:
        """Where there is no room for all: shortened texts, and then only the first and the last steps."""
        steps = list(iter(self._next, None))
        whole, size = [], 0
        for step in steps:
            whole.append(self._encoded(step))
            size += len(whole[-1])
            if size > characters:
                break
        else:
            return Steps(whole, problem=self._problem)
        each_end = max(characters // _SHORTEST_STEP // 2, 1)
        kept = steps if len(steps) <= 2 * each_end else steps[:each_end] + steps[-each_end:]
        self._set_ups.clear()
        room = max(characters // len(kept) - 200, 200)
        shortened = [self._encoded(step, _shortener(room // _count_texts(step))) for step in kept]
        return Steps(shortened, problem=self._problem)

    def _has_step(self, index: int) -> bool:
        while len(self._steps) <= index:
            if (step := self._next()) is None:
                return False
            self._steps.append(self._encoded(step))
            self.bytes_read = max(self.bytes_read + len(self._steps[-1]), step.offset)
        return True

    def _next(self) -> Step | None:
        try:
            if step := next(self._unread, None):
                return step
            paths = (self._files.events, self._files.trajectory)
            if self._problem or not all(is_inside(path, self._files.run) for path in paths):
                return None
            size = sum(path.stat().st_size for path in paths if path.is_file())
            if size != self._size_at_start:
                self._size_at_start, self._unread = size, self._reader.steps()
            return next(self._unread, None)
        except MedalbenchError as error:
            self._problem = printable(f"Further model calls could not be read. {error.cause}")
            return None

    def _encoded(self, step: Step, shorten: Callable[[str], str] = str) -> msgspec.Raw:
        event, messages = step.event, step.messages
        if event.request and step.number > 1:
            # Release 0.1 logged each reply again with the next request.
            messages = tuple(dropwhile(lambda message: message.role == "assistant", messages))
        tools, settings = self._set_ups.get(step.conversation, ((), {}))
        self._set_ups[step.conversation] = (step.tools, step.settings)
        shown = ShownStep(
            number=step.number,
            conversation=step.conversation,
            model=printable(event.model),
            seconds=event.seconds,
            duration=event.duration,
            input_tokens=event.input_tokens,
            output_tokens=event.output_tokens,
            cost=event.cost,
            error="" if step.reply else shorten(printable(f"{event.status} {event.error or 'without a reply'}")),
            finish_reason=printable(step.finish_reason),
            rewritten=step.context is not None,
            messages=[_said(message, shorten) for message in messages],
            reply=_said(step.reply, shorten) if step.reply else None,
            tools=shorten(_text(msgspec.to_builtins(step.tools))) if step.tools and step.tools != tools else "",
            settings=shorten(_text(step.settings)) if step.settings and step.settings != settings else "",
        )
        return msgspec.Raw(msgspec.json.encode(shown))


def _said(message: Message, shorten: Callable[[str], str]) -> Said:
    """What a command printed comes back as a tool's result or as the user's words."""
    text = render(message.content) if message.role in ("tool", "user") else _text(message.content)
    calls = [
        Call(
            printable(call.id),
            printable(call.name),
            [(printable(name), shorten(_text(value))) for name, value in call.arguments.items()],
        )
        for call in message.tool_calls
    ]
    reasoning, answers = shorten(_text(message.reasoning)), printable(message.tool_call_id)
    return Said(message.role, shorten(text), reasoning, calls, answers, message.is_error)


def _text(value: Any) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, indent=2)
    return printable(text.replace("\r\n", "\n"))


def _count_texts(step: Step) -> int:
    messages = (message for message in (*step.messages, step.reply) if message)
    return sum(bool(one.content) + bool(one.reasoning) + len(one.tool_calls) for one in messages) or 1


def _shortener(room: int) -> Callable[[str], str]:
    half = max(room // 2, 20)
    return lambda text: text if len(text) <= 2 * half else f"{text[:half]} […] {text[-half:]}"
