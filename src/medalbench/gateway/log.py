"""Writes events.jsonl, within bounds that an agent cannot push."""

import time
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import msgspec

from medalbench.gateway.events import Connection, Event, Header, ModelCall, Omitted, Usage, Validation

MAX_EVENTS_OF_A_KIND = 20_000
MAX_REPEATS_OF_A_HOST = 1_000
MAX_TEXT_OF_A_CALL = 200_000
MAX_TEXT_IN_ALL = 256 * 2**20
_MAX_MESSAGE = 2_000


class EventLog:
    """Each kind has a bound of its own, so a flood of one hides no other. Calls that used tokens are always kept."""

    def __init__(self, path: Path, mask: Callable[[str], str] = str) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        self._file = path.open("wb", buffering=0)
        self._mask = mask
        # What a full disk did not take yet. It is written with the next event, or at the end.
        self._unwritten = bytearray()
        self.usage = Usage()
        self._started = time.monotonic()
        self._written: Counter[Hashable] = Counter()
        self._omitted: Counter[str] = Counter()
        self._text_left = MAX_TEXT_IN_ALL
        self._write(Header(datetime.now(UTC).isoformat(timespec="milliseconds")))

    def add(self, event: Event) -> None:
        kind = _bounded_kind(event)
        if kind and not self._has_room(kind, event):
            self._omitted[kind] += 1
            return
        for name in event.__struct_fields__:
            if isinstance(text := getattr(event, name), str) and text:
                setattr(event, name, self._mask(text))
        self.usage = self.usage.plus(event)
        if isinstance(event, ModelCall):
            event.error = clip(event.error, _MAX_MESSAGE)
            self._clip_texts(event)
        elif isinstance(event, Validation):
            event.message = clip(event.message, _MAX_MESSAGE)
        event.seconds = round(time.monotonic() - self._started, 3)
        self._write(event)

    def close(self) -> None:
        with self._file:
            for what, count in self._omitted.items():
                self.add(Omitted(what=what, count=count))
            self._flush()

    def _has_room(self, kind: str, event: Event) -> bool:
        if self._written[kind] >= MAX_EVENTS_OF_A_KIND:
            return False
        if isinstance(event, Connection):
            self._written[kind, event.host] += 1
            if self._written[kind, event.host] > MAX_REPEATS_OF_A_HOST:
                return False
        self._written[kind] += 1
        return True

    def _clip_texts(self, call: ModelCall) -> None:
        if self._text_left <= 0:
            self._omitted["texts of model calls"] += 1
            call.request = call.reply = ""
        call.request, call.reply = clip(call.request, MAX_TEXT_OF_A_CALL), clip(call.reply, MAX_TEXT_OF_A_CALL)
        self._text_left -= len(call.request) + len(call.reply)

    def _write(self, record: Event | Header) -> None:
        self._unwritten += msgspec.json.encode(record) + b"\n"
        self._flush()

    def _flush(self) -> None:
        with suppress(OSError):
            while self._unwritten:
                del self._unwritten[: self._file.write(self._unwritten)]


def _bounded_kind(event: Event) -> str | None:
    if isinstance(event, Validation):
        return "validations"
    if isinstance(event, Connection):
        return "allowed connections" if event.allowed else "refused connections"
    if isinstance(event, ModelCall) and not event.input_tokens and not event.output_tokens:
        return "failed model calls"
    return None


def clip(text: str, length: int) -> str:
    """At most about `length` characters, cut in the middle, and fit for UTF-8."""
    if len(text) > length:
        text = f"{text[: length // 2]}\n[{len(text) - length:,} characters left out]\n{text[-(length // 2) :]}"
    return text.encode(errors="replace").decode()
