"""Writes events.jsonl, within bounds that an agent cannot push."""

import time
from collections import Counter
from collections.abc import Callable, Hashable
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec

from medalbench.gateway.events import Connection, Event, Header, ModelCall, Omitted, Usage, Validation

MAX_EVENTS_OF_A_KIND = 20_000
MAX_REPEATS_OF_A_HOST = 1_000
_MAX_MESSAGE = 2_000


class AppendFile:
    """A file made by its first write. What a full disk does not take is written with the next, or at the end."""

    def __init__(self, path: Path) -> None:
        self.size = 0
        self._path = path
        self._file: BinaryIO | None = None
        self._unwritten = bytearray()

    def write(self, content: bytes) -> None:
        self.size += len(content)
        self._unwritten += content
        with suppress(OSError):
            while self._unwritten:
                if self._file is None:
                    self._path.parent.mkdir(parents=True, exist_ok=True)
                    self._file = self._path.open("wb", buffering=0)
                del self._unwritten[: self._file.write(self._unwritten)]

    def close(self) -> None:
        self.write(b"")
        if self._file:
            with suppress(OSError):
                self._file.close()


class EventLog:
    """Each kind has a bound of its own, so a flood of one hides no other. Calls that used tokens are always kept."""

    def __init__(self, path: Path, mask: Callable[[str], str] = str) -> None:
        self._file = AppendFile(path)
        self._mask = mask
        self.usage = Usage()
        self._started = time.monotonic()
        self._written: Counter[Hashable] = Counter()
        self._omitted: Counter[str] = Counter()
        self._write(Header(datetime.now(UTC).isoformat(timespec="milliseconds")))

    def add(self, event: Event) -> None:
        """Count and write an event. It is changed in place: timed, masked and clipped."""
        event.seconds = round(time.monotonic() - self._started, 3)
        for name in event.__struct_fields__:
            if isinstance(text := getattr(event, name), str) and text:
                setattr(event, name, self._mask(text))
        if isinstance(event, ModelCall):
            event.error = clip(event.error, _MAX_MESSAGE)
        elif isinstance(event, Validation):
            event.message = clip(event.message, _MAX_MESSAGE)
        kind = _bounded_kind(event)
        if kind and not self._has_room(kind, event):
            self.omit(kind)
            return
        self.usage = self.usage.plus(event)
        self._write(event)

    def omit(self, what: str) -> None:
        """Count something that there was no room to write."""
        self._omitted[what] += 1

    def close(self) -> None:
        for what, count in self._omitted.items():
            self.add(Omitted(what=what, count=count))
        self._file.close()

    def _has_room(self, kind: str, event: Event) -> bool:
        if self._written[kind] >= MAX_EVENTS_OF_A_KIND:
            return False
        if isinstance(event, Connection):
            self._written[kind, event.host] += 1
            if self._written[kind, event.host] > MAX_REPEATS_OF_A_HOST:
                return False
        self._written[kind] += 1
        return True

    def _write(self, record: Event | Header) -> None:
        self._file.write(msgspec.json.encode(record) + b"\n")


def _bounded_kind(event: Event) -> str | None:
    if isinstance(event, Validation) and event.score is None:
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
