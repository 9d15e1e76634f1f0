"""The records of events.jsonl, their reader, and the host's writer, whose bounds an agent cannot push."""

import time
from collections import Counter
from collections.abc import Callable, Hashable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import msgspec
from msgspec.structs import replace

from medalbench.core.files import DamagedFileError, decode_record

FORMAT_VERSION = 1
_MAX_HOSTS = 50
MAX_EVENTS_OF_A_KIND = 20_000
MAX_REPEATS_OF_A_HOST = 1_000
_MAX_MESSAGE = 2_000


class Header(msgspec.Struct, tag_field="type", tag="start"):
    """The first line."""

    started_at: str = ""
    format_version: int = FORMAT_VERSION


class _Event(msgspec.Struct, tag_field="type", kw_only=True, omit_defaults=True):
    seconds: float = 0.0
    # Set by the reader, for findings that cite the file.
    line: int = 0


class Validation(_Event, tag="validation", kw_only=True):
    """`valid` is None when the fault was ours. Only a scored submission has a `score`."""

    valid: bool | None
    message: str
    size: int = 0
    sha256: str = ""
    score: float | None = None


class ModelCall(_Event, tag="model_call", kw_only=True):
    """`estimated`: the provider gave no count. Only logs of release 0.1 have `request` and `reply`, as flat text."""

    model: str
    api: str
    status: int
    input_tokens: int
    output_tokens: int
    cost: float | None
    cached_tokens: int = 0
    estimated: bool = False
    duration: float = 0.0
    request: str = ""
    reply: str = ""
    error: str = ""


class Connection(_Event, tag="connection", kw_only=True):
    """`reason` says why it was refused, or why an allowed one failed."""

    host: str
    port: int
    allowed: bool
    reason: str = ""


class Omitted(_Event, tag="omitted", kw_only=True):
    """Events that were only counted, so that an agent cannot fill the host's disk through the log."""

    what: str
    count: int


Event = Validation | ModelCall | Connection | Omitted


class Usage(msgspec.Struct, frozen=True, kw_only=True):
    """What went through the gateway. The cost is None with no model call, or with one of unknown price."""

    model_calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    cost: float | None = None
    models: tuple[str, ...] = ()
    validations: int = 0
    refused_hosts: tuple[str, ...] = ()
    failed_calls: int = 0

    @property
    def tokens(self) -> int:
        return self.input_tokens + self.output_tokens

    def plus(self, event: Event) -> "Usage":
        """This usage with one more event counted."""
        if isinstance(event, Validation):
            return replace(self, validations=self.validations + 1)
        if isinstance(event, Connection) and not event.allowed:
            return replace(self, refused_hosts=tuple(sorted({*self.refused_hosts, event.host})[:_MAX_HOSTS]))
        if not isinstance(event, ModelCall):
            return self
        if event.status >= 400:
            usage = replace(self, failed_calls=self.failed_calls + 1)
        else:
            usage = replace(self, models=tuple(sorted({*self.models, event.model})))
        if not event.input_tokens and not event.output_tokens:
            return usage
        so_far = self.cost if self.model_calls else 0.0
        return replace(
            usage,
            model_calls=self.model_calls + 1,
            input_tokens=self.input_tokens + event.input_tokens,
            output_tokens=self.output_tokens + event.output_tokens,
            cost=None if so_far is None or event.cost is None else round(so_far + event.cost, 10),
        )


def read_events(path: Path) -> Iterator[Event]:
    """The events so far. A last line that is still being written, or was cut by a crash, is left out."""
    if path.exists():
        with path.open("rb") as file:
            yield from parse_events(file, path)


def parse_events(lines: Iterable[bytes], path: Path) -> Iterator[Event]:
    decoder = msgspec.json.Decoder(Event)
    for number, line in enumerate(lines, 1):
        if not line.endswith(b"\n"):
            return
        if number == 1 and b'"format_version"' in line:
            decode_record(line, Header, newest_version=FORMAT_VERSION, name=str(path))
            continue
        try:
            event = decoder.decode(line)
        except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
            raise DamagedFileError(
                f"Line {number} of {path} is damaged ({error}).", "Restore the file from a copy."
            ) from error
        event.line = number
        yield event


def read_usage(path: Path) -> Usage:
    """The usage in a log. A damaged log gives what came before the damage."""
    usage = Usage()
    with suppress(DamagedFileError):
        for event in read_events(path):
            usage = usage.plus(event)
    return usage


def refused_hosts(events: Iterable[Event]) -> Counter[str]:
    return Counter(event.host for event in events if isinstance(event, Connection) and not event.allowed)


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
