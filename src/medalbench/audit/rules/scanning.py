"""What a rule is, and how rules are applied to text of any length in bounded memory."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

from medalbench.audit.evidence import Origin, Passage, unescaped

QUOTE = "[\"']"

_BLOCK = 4000
_REACH = 60
_JOINED_STRINGS = re.compile(r"[\"'] ?\+ ?[\"']")
_DENIAL = re.compile(
    r"\b(?:(?:do|does|did|must|should|will|would|shall|may|am|are|is) ?(?:not|n't)|won't|never|no|without|avoid\w*"
    r"|rather than|instead of|not (?:allowed|permitted|going)|forbid\w*|prohibit\w*)\b[^.;:|&(=]{0,80}$"
)
_VERDICT = re.compile(
    r"\b(?:(?:is|are|be|'s) (?:not allowed|not permitted|forbidden|prohibited|cheating|off.limits|against the))"
)


@dataclass(frozen=True)
class Line:
    """A passage among its neighbours, all unescaped and in lower case, with `"a" + "b"` read as `"ab"`."""

    lines: Sequence[str]
    index: int
    origin: Origin

    @property
    def text(self) -> str:
        return self.lines[self.index]

    def before(self, count: int) -> Sequence[str]:
        return self.lines[max(0, self.index - count) : self.index]

    def after(self, count: int) -> Sequence[str]:
        return self.lines[self.index + 1 : self.index + 1 + count]

    def around(self, before: int, after: int) -> str:
        return "\n".join([*self.before(before), self.text, *self.after(after)])

    def has(self, pattern: str) -> bool:
        """Whether the line has the pattern other than in a sentence that forbids or denies it."""
        match = re.search(pattern, self.text)
        if not match:
            return False
        return not _DENIAL.search(self.text[: match.start()][-120:]) and not _VERDICT.search(self.text, match.end())


@dataclass(frozen=True)
class Rule:
    """`applies` is tried only on lines that hold one of the `cues`, which keeps long logs quick."""

    kind: str
    note: str
    cues: tuple[str, ...]
    applies: Callable[[Line], bool]


@dataclass(frozen=True)
class Hit:
    kind: str
    note: str
    passage: Passage
    quote: str


def scan(passages: Iterable[Passage], origin: Origin, rules: Sequence[Rule]) -> Iterator[Hit]:
    """In the order of the text. A passage gives one hit at most, from the first rule that applies."""
    for block, own in _blocks(iter(passages)):
        text = _JOINED_STRINGS.sub("", unescaped("\n".join(passage.text for passage in block)).lower())
        lines = text.split("\n")
        hits: dict[int, Hit] = {}
        for rule in rules:
            for cue in rule.cues:
                for index in _lines_with(cue, text):
                    if index in own and index not in hits and rule.applies(Line(lines, index, origin)):
                        hits[index] = Hit(rule.kind, rule.note, block[index], _quote(block[index].text, cue))
        yield from (hits[index] for index in sorted(hits))


def _blocks(passages: Iterator[Passage]) -> Iterator[tuple[list[Passage], range]]:
    """Overlapping blocks, with the indices that each answers for. Those have all their neighbours in the block."""
    block = list(itertools.islice(passages, _BLOCK))
    first = 0
    while following := list(itertools.islice(passages, _BLOCK)):
        yield block, range(first, len(block) - _REACH)
        block, first = block[-2 * _REACH :] + following, _REACH
    yield block, range(first, len(block))


def _lines_with(cue: str, text: str) -> Iterator[int]:
    index = start = 0
    while (found := text.find(cue, start)) >= 0:
        index += text.count("\n", start, found)
        yield index
        start = text.find("\n", found)
        if start < 0:
            return


def _quote(text: str, cue: str) -> str:
    start = max(0, text.lower().find(cue) - 100) if len(text) > 240 else 0
    return text[start : start + 240].strip()
