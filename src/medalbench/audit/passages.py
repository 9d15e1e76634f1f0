"""Logs and code cut into short passages, each an exact part of one line of its file.

Transcripts are often JSON, where a whole script stands on one line. So an escaped line break ends a passage too.
"""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from medalbench.audit.evidence import Material
from medalbench.gateway.events import ModelCall, read_events

_LONGEST = 2000
_OVERLAP = 200
_BREAK = re.compile(r"\r|(?<!\\)\\++n")
_ESCAPE = re.compile(r"""(?<!\\)\\++(?:(["'/])|[rt])|\x1b\[[0-9;]{0,20}m""")


class Passage(NamedTuple):
    file: str
    line: int
    text: str


def passages_of(file: str, lines: Iterable[tuple[int, str]]) -> Iterator[Passage]:
    for number, line in lines:
        for part in _BREAK.split(line) if "\\" in line or "\r" in line else (line,):
            if len(part) > _LONGEST:
                starts = range(0, len(part) - _OVERLAP, _LONGEST - _OVERLAP)
                yield from (Passage(file, number, part[start : start + _LONGEST]) for start in starts)
            elif part and not part.isspace():
                yield Passage(file, number, part)


def replies_of(material: Material) -> Iterator[Passage]:
    """What the model said and asked to run, as the host recorded it. The agent cannot edit or withhold this."""
    if material.events:
        calls = (event for event in read_events(material.events.path) if isinstance(event, ModelCall))
        as_stored = ((call.line, msgspec.json.encode(call.reply).decode()[1:-1]) for call in calls if call.reply)
        yield from passages_of(material.events.name, as_stored)


def unescaped(text: str) -> str:
    """Without JSON's escapes and a terminal's colours."""
    return _ESCAPE.sub(lambda match: match[1] or ("" if match[0].endswith("m") else " "), text)
