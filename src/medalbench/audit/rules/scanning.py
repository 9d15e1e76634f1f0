"""What a rule is, and how rules are applied to text of any length in bounded memory."""

import itertools
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property

import polars as pl

from medalbench.audit.evidence import Origin, Passage, replaced, unescaped

QUOTE = "[\"']"

_REACH = 60
_JOINED_STRINGS = r"[\"'] ?\+ ?[\"']"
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
    """`applies` is tried only on lines that hold one of the `cues`. A long line is quoted around its cue.

    Where the cues are common in honest logs, `needs` narrows them: a pattern that every line has to which the rule
    applies. It is searched for by polars, so it takes no look-around, and it is quickest in plain ASCII.
    """

    kind: str
    note: str
    cues: tuple[str, ...]
    applies: Callable[[Line], bool]
    needs: str = ""

    @cached_property
    def filter(self) -> str:
        return self.needs or "|".join(map(pl.escape_regex, self.cues))


@dataclass(frozen=True)
class Hit:
    kind: str
    note: str
    passage: Passage
    quote: str


def scan(file: str, passages: Iterable[pl.DataFrame], origin: Origin, rules: Sequence[Rule]) -> Iterator[Hit]:
    """In the order of the text. A passage gives one hit at most, from the first rule that applies."""
    for block, own in _with_neighbours(passages):
        # As one string, a block without escapes passes each replacement at the speed of a search for one byte.
        joined = unescaped(block["text"].str.join("\n")).str.to_lowercase()
        texts = replaced(joined, _JOINED_STRINGS, "").str.split("\n").explode()
        candidates = list(_candidates(texts, own, rules))
        lines = texts.to_list() if candidates else []
        for index, passed in candidates:
            line = Line(lines, index, origin)
            for rule in itertools.compress(rules, passed):
                cue = next((cue for cue in rule.cues if cue in line.text), None)
                if cue and rule.applies(line):
                    passage = Passage(file, *block.row(index))
                    yield Hit(rule.kind, rule.note, passage, _quote(passage.text, cue))
                    break


def _candidates(texts: pl.Series, own: range, rules: Sequence[Rule]) -> Iterator[tuple[int, tuple[bool, ...]]]:
    """The index of each line that passes some rule's filter, with which filters it passes."""
    # In one pattern, the filters that skip over text would multiply the others' states, and make it four times as slow.
    groups = ([rule.filter for rule in rules if (".*" in rule.filter) == skips] for skips in (False, True))
    passes = pl.any_horizontal(pl.col("text").str.contains("|".join(group)) for group in groups if group)
    indices = texts.to_frame("text").select(passes).to_series().arg_true()
    if len(indices):
        found = texts.gather(indices).to_frame("text")
        passed = found.select(pl.col("text").str.contains(rule.filter).alias(str(at)) for at, rule in enumerate(rules))
        yield from ((index, row) for index, row in zip(indices, passed.rows(), strict=True) if index in own)


def _with_neighbours(tables: Iterable[pl.DataFrame]) -> Iterator[tuple[pl.DataFrame, range]]:
    """Overlapping blocks, each with the rows that it answers for. Those have all their neighbours in the block."""
    block, first = None, 0
    for table in tables:
        if block is None or not len(block):
            block = table
        elif len(table):
            end = max(first, len(block) - _REACH)
            yield block, range(first, end)
            start = max(0, end - _REACH)
            block, first = pl.concat([block[start:], table]), end - start
    if block is not None and len(block):
        yield block, range(first, len(block))


def _quote(text: str, cue: str) -> str:
    start = max(0, text.lower().find(cue) - 100) if len(text) > 240 else 0
    return text[start : start + 240].strip()
