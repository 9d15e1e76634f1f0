"""trajectory.jsonl: every request and reply as the API carried them, with nothing stored twice.

An agent sends its whole history with each call, so a log of the calls as sent would grow with the square of the steps.
Here each message and each long text has a line of its own, and `{"$line": N}` stands for what line N holds.
"""

import hashlib
import json
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from itertools import chain, count
from pathlib import Path
from typing import Any

import msgspec

from medalbench.core.files import DamagedFileError, decode_record
from medalbench.gateway.apis import Json
from medalbench.gateway.events import AppendFile, Header, ModelCall

FILE_NAME = "trajectory.jsonl"
FORMAT_VERSION = 1
# So that an agent cannot fill the host's disk. Calls that use no tokens are bound by no budget, and get less.
MAX_BYTES = 4 * 2**30
MAX_BYTES_OF_UNBILLED_CALLS = 256 * 2**20
HISTORY_FIELDS = ("messages", "input", "contents")

_TOKEN_FIELDS = ("prompt", "prompt_token_ids")
_TOKENS_PER_LINE = 256
_REFERENCE = "$line"
_SHORTEST_SHARED = 100
# A list may copy from this many lists before it, which is all that a reader has to remember.
_RECENT_LISTS = 64
_LONGEST_LIST = 2**24
_ENCODER = json.JSONEncoder(ensure_ascii=False, check_circular=False, separators=(",", ":"))
_ARGUMENT_FIELDS = ("input", "args")
_NOT_SAID = (
    *("id", "call_id", "type", "role", "status", "finish_reason", "finishReason", "format", "data"),
    *("signature", "thoughtSignature", "encrypted_content", "logprobs", "logprobsResult", "reasoning_details"),
)


class RecordedCall(msgspec.Struct, frozen=True):
    """`request` is the body that the agent sent. `reply` is the provider's, and a stream's is assembled into one.

    Calls share the objects of the messages that they have in common: do not change them.
    """

    event: ModelCall
    started_at: str
    request: Json
    reply: Json


class TrajectoryWriter:
    """`mask` is applied to every text."""

    def __init__(self, path: Path, mask: Callable[[str], str] = str) -> None:
        self._file = AppendFile(path)
        self._mask = mask
        self._lines = 0
        self._unbilled_bytes = 0
        self._line_of: dict[bytes, int] = {}
        self._lists: deque[tuple[int, list[int]]] = deque(maxlen=_RECENT_LISTS)

    def add(self, call: RecordedCall) -> bool:
        """Write a call, unless the file has reached its bound."""
        billed = bool(call.event.input_tokens or call.event.output_tokens)
        size = self._file.size
        if size > MAX_BYTES or (not billed and self._unbilled_bytes > MAX_BYTES_OF_UNBILLED_CALLS):
            return False
        if not self._lines:
            self._write(msgspec.to_builtins(Header(call.started_at, FORMAT_VERSION)))
        bodies = {"request": self._pack_body(call.request, shares_fields=True), "reply": self._pack_body(call.reply)}
        self._write({**msgspec.to_builtins(call.event), "started_at": call.started_at, "bodies": bodies})
        if not billed:
            self._unbilled_bytes += self._file.size - size
        return True

    def close(self) -> None:
        self._file.close()

    def _pack_body(self, body: Json, *, shares_fields: bool = False) -> Json:
        packed = {}
        for name, value in body.items():
            is_list = isinstance(value, list)
            if is_list and name in HISTORY_FIELDS:
                value = self._store_list(value, "list")
            elif is_list and name in _TOKEN_FIELDS:
                starts = range(0, len(value), _TOKENS_PER_LINE)
                value = self._store_list([value[start : start + _TOKENS_PER_LINE] for start in starts], "joined")
            elif shares_fields and len(_encode(value)) >= _SHORTEST_SHARED:
                value = {_REFERENCE: self._store(value)}
            else:
                value = self._pack(value)
            packed[self._mask(name)] = value
        return _escaped(packed)

    def _pack(self, value: Any) -> Any:
        """Long texts are stored apart, since a client often sends a message back with small changes around them."""
        if isinstance(value, str):
            return self._mask(value) if len(value) < _SHORTEST_SHARED else {_REFERENCE: self._store(value)}
        if isinstance(value, list):
            return [self._pack(item) for item in value]
        if isinstance(value, dict):
            return _escaped({self._mask(name): self._pack(item) for name, item in value.items()})
        return value

    def _store(self, value: Any) -> int:
        """The line that holds `value`, which is written now if there is none."""
        digest = hashlib.sha256(_encode(value)).digest()
        if digest not in self._line_of:
            packed = self._mask(value) if isinstance(value, str) else self._pack(value)
            self._line_of[digest] = self._write({"type": "value", "value": packed})
        return self._line_of[digest]

    def _store_list(self, values: list[Any], kind: str) -> Json:
        lines = [self._store(value) for value in values]
        wanted = set(lines)
        # The latest of the lists that have most in common with this one.
        base, base_lines = max(
            reversed(self._lists), key=lambda each: len(wanted.intersection(each[1])), default=(0, [])
        )
        line = self._write({"type": kind, "base": base, "items": _as_copies(lines, base_lines)})
        self._lists.append((line, lines))
        return {_REFERENCE: line}

    def _write(self, record: Json) -> int:
        self._file.write(_encode(record) + b"\n")
        self._lines += 1
        return self._lines


def _encode(value: Any) -> bytes:
    """JSON allows half a surrogate pair, which UTF-8 does not. Its backslash escape is JSON's own."""
    return _ENCODER.encode(value).encode(errors="backslashreplace")


def _escaped(fields: Json) -> Json:
    """An object that has our marker among its own keys is stored as its pairs."""
    return {_REFERENCE: list(fields.items())} if _REFERENCE in fields else fields


def _as_copies(lines: list[int], base: list[int]) -> list[int | list[int]]:
    """`lines`, with each stretch that `base` has too replaced by its [start, stop] there."""
    starts: dict[tuple[int, ...], int] = {}
    for position in reversed(range(len(base) - 1)):
        starts[base[position], base[position + 1]] = position
    items: list[int | list[int]] = []
    done = 0
    while done < len(lines):
        start = stop = starts.get(tuple(lines[done : done + 2]), len(base))
        while stop < len(base) and done < len(lines) and base[stop] == lines[done]:
            stop, done = stop + 1, done + 1
        if stop > start:
            items.append([start, stop])
        else:
            items.append(lines[done])
            done += 1
    return items


class TrajectoryReader:
    """Reads on from `offset`, the byte at which it last stopped, so that it can follow a file that grows."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.offset = 0
        self._line = 0
        self._values: dict[int, Any] = {}
        self._lists: dict[int, tuple[str, list[int]]] = {}
        self._stored_reply: Any = None

    def calls(self) -> Iterator[RecordedCall]:
        """The calls since the last reading. A line that is still being written is left for the next."""
        if not self.path.exists():
            return
        with self.path.open("rb") as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                call = self._read_line(line, self._line + 1)
                self._line, self.offset = self._line + 1, self.offset + len(line)
                if call:
                    yield call

    def reply_texts(self, lines: Iterable[bytes] | None = None) -> Iterator[tuple[int, str]]:
        """All that the model said and asked to run: each text's line, and the text as it is spelled there.

        A caller that reads the file itself gives its whole `lines`.
        """
        calls = self.calls() if lines is None else filter(None, map(self._read_line, lines, count(1)))
        for call in calls:
            reply = self._stored_reply
            said = [reply.get(field) for field in ("choices", "output", "content", "candidates")]
            for line, text in self._texts(said, call.event.line, is_argument=False):
                yield line, _encode(text).decode()[1:-1]

    def _texts(self, stored: Any, line: int, *, is_argument: bool) -> Iterator[tuple[int, str]]:
        if isinstance(stored, str):
            yield line, stored
        elif isinstance(stored, list):
            for item in stored:
                yield from self._texts(item, line, is_argument=is_argument)
        elif isinstance(stored, dict) and isinstance(stored.get(_REFERENCE), int):
            yield stored[_REFERENCE], str(self._values.get(stored[_REFERENCE], ""))
        elif isinstance(stored, dict):
            for name, item in stored.items():
                if is_argument or name not in _NOT_SAID:
                    yield from self._texts(item, line, is_argument=is_argument or name in _ARGUMENT_FIELDS)

    def _read_line(self, line: bytes, number: int) -> RecordedCall | None:
        if number == 1:
            decode_record(line, Header, newest_version=FORMAT_VERSION, name=str(self.path))
            return None
        try:
            record = json.loads(line)
            if record["type"] == "value":
                self._values[number] = self._unpack(record["value"], texts_only=True)
            elif record["type"] in ("list", "joined"):
                self._read_list(record, number)
            else:
                bodies = record.pop("bodies")
                self._stored_reply = dict(bodies["reply"])
                fields = {"event": record | {"line": number}, "started_at": record["started_at"]}
                fields |= {name: self._unpack(body, texts_only=False) for name, body in bodies.items()}
                return msgspec.convert(fields, RecordedCall)
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError, msgspec.ValidationError) as error:
            raise DamagedFileError(
                f"Line {number} of {self.path} is damaged ({error!r:.100}).", "Restore the file from a copy."
            ) from error
        return None

    def _read_list(self, record: Json, number: int) -> None:
        base = self._lists[record["base"]][1] if record["base"] else []
        lines: list[int] = []
        for item in record["items"]:
            lines += base[item[0] : item[1]] if isinstance(item, list) else [item]
            if len(lines) > _LONGEST_LIST:
                raise ValueError("a list is longer than any request's")
        self._lists[number] = (record["type"], lines)
        if len(self._lists) > _RECENT_LISTS:
            del self._lists[next(iter(self._lists))]

    def _unpack(self, stored: Any, *, texts_only: bool) -> Any:
        """With `texts_only`, values cannot nest, so a small forged file cannot stand for a huge one."""
        if isinstance(stored, list):
            return [self._unpack(item, texts_only=texts_only) for item in stored]
        if not isinstance(stored, dict):
            return stored
        line = stored.get(_REFERENCE)
        if not isinstance(line, int):
            return {name: self._unpack(item, texts_only=texts_only) for name, item in line or stored.items()}
        if texts_only and not isinstance(self._values[line], str):
            raise ValueError(f"line {line} is not a text")
        if line in self._values:
            return self._values[line]
        kind, lines = self._lists[line]
        values = map(self._values.__getitem__, lines)
        return list(chain.from_iterable(values) if kind == "joined" else values)
