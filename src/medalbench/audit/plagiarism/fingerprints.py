"""Dolos's fingerprints: winnowed hashes of runs of syntax-tree tokens, which ignore names, values and comments."""

from collections import Counter
from collections.abc import Collection
from dataclasses import dataclass
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from medalbench.core.extras import import_extra

if TYPE_CHECKING:
    from tree_sitter import Language

RUN_LENGTH = 23
WINDOW = 17
_MODULUS = 33554393
_TOKEN_BASE = 747287
_RUN_BASE = 4194301


@dataclass(frozen=True)
class Fingerprints:
    """A file's hashes in the order of its text, each with the byte offset at which its run begins."""

    hashes: list[int]
    offsets: list[int]
    counts: Counter[int]

    def covered_by(self, hashes: Collection[int]) -> int:
        return sum(count for value, count in self.counts.items() if value in hashes)


def fingerprint(code: bytes) -> Fingerprints:
    tokens, offsets = _tokenize(code)
    runs = _hash_runs(tokens)
    selected = winnow(runs)
    hashes = [runs[position] for position in selected]
    return Fingerprints(hashes, [offsets[position] for position in selected], Counter(hashes))


def similarity(left: Fingerprints, right: Fingerprints) -> float:
    """The share of both files' fingerprints that the other file has too."""
    total = len(left.hashes) + len(right.hashes)
    shared = left.counts.keys() & right.counts.keys()
    return sum(left.counts[value] + right.counts[value] for value in shared) / total if total else 0.0


def winnow(hashes: list[int]) -> list[int]:
    """The selected positions. As in Dolos, the first is taken at once, and the newest loses a tie after an expiry."""
    selected = [0] if hashes else []
    last = 0
    for position in range(1, len(hashes)):
        if position - last >= WINDOW:
            newest_first = hashes[position - 1 : last : -1]
            smallest = min(newest_first)
            last = position if hashes[position] < smallest else position - 1 - newest_first.index(smallest)
            selected.append(last)
        elif hashes[position] <= hashes[last]:
            last = position
            selected.append(last)
    return selected


@cache
def python_grammar() -> "Language":
    grammar = import_extra("tree_sitter_python", "audit").language()
    language: Language = import_extra("tree_sitter", "audit").Language(grammar)
    return language


@cache
def _hash_token(token: str) -> int:
    value = 0
    for character in token:
        value = (value + ord(character)) * _TOKEN_BASE % _MODULUS
    return value


def _tokenize(code: bytes) -> tuple[list[int], list[int]]:
    """Each named node gives `(`, its type, its children's tokens and `)`. A stack, since trees can be very deep."""
    opening, closing = _hash_token("("), _hash_token(")")
    tokens: list[int] = []
    offsets: list[int] = []
    stack = [import_extra("tree_sitter", "audit").Parser(python_grammar()).parse(code).root_node]
    while stack:
        node = stack.pop()
        if node is None:
            tokens.append(closing)
            offsets.append(offsets[-1])
        elif (kind := node.type) != "comment":
            tokens += (opening, _hash_token(kind))
            offsets += (node.start_byte,) * 2
            stack.append(None)
            stack += reversed(node.named_children)
    return tokens, offsets


def _hash_runs(tokens: list[int]) -> list[int]:
    count = len(tokens) - RUN_LENGTH + 1
    if count <= 0:
        return []
    values = np.array(tokens, dtype=np.int64)
    hashes = np.zeros(count, dtype=np.int64)
    for shift in range(RUN_LENGTH):
        hashes = (hashes * _RUN_BASE + values[shift : shift + count]) % _MODULUS
    result: list[int] = hashes.tolist()
    return result
