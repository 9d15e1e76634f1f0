"""The records of events.jsonl, which only the host writes, and their reader."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from pathlib import Path

import msgspec
from msgspec.structs import replace

from medalbench.core.files import DamagedFileError, decode_record

FORMAT_VERSION = 1
_MAX_HOSTS = 50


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
