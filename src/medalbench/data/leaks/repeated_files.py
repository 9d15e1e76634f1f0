"""Test files that are also there as labelled training files: byte for byte, or as the same picture saved again."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from medalbench.data.leaks import chance, limits
from medalbench.data.leaks.contents import opened_image
from medalbench.data.leaks.examples import Example, Family
from medalbench.data.leaks.files import PublicFile, pattern_of
from medalbench.data.leaks.findings import CERTAIN, Ledger
from medalbench.data.leaks.rows import Rows
from medalbench.metrics.arrays import Floats

_HASHED = 1 << 16
# Content that more examples share is a placeholder, such as a blank image.
_MOST_COPIES = 4
_SMALLEST = 48
_THUMBNAIL = (16, 16)
_IMAGES = ("png", "jpg", "jpeg", "bmp", "tif", "tiff", "gif", "webp")


class _Twin(NamedTuple):
    example: Example
    file: PublicFile


class _Labels:
    """The labels of files outside the test set: from the training table, or from a class's name in the path."""

    def __init__(self, families: list[Family], rows: Rows) -> None:
        self._row_of = {example.file.path: example.row for family in families for example in family.train}
        self._targets = [target for target in rows.targets if target.known[rows.test_count :].any()]
        self._classes = next((target for target in rows.targets if target.nature == "classes"), None)
        self._names = set(map(_words, self._classes.text.unique())) if self._classes else set()

    def agree(self, twin: _Twin) -> bool | None:
        """None where the file's label is not known."""
        if (row := self._row_of.get(twin.file.path)) is not None and self._targets:
            return all(target.codes[row] == target.codes[twin.example.row] for target in self._targets)
        folders = {_words(part) for part in twin.file.path.split("/")[:-1]} | {
            _words(twin.file.path.rpartition("/")[2]).partition(" ")[0]
        }
        if self._classes and (named := {name for name in folders & self._names if not name.isdigit()}):
            return _words(self._classes.text[twin.example.row]) in named
        return None

    def is_training(self, file: PublicFile) -> bool:
        return file.path in self._row_of or "train" in file.path.lower()


def _words(text: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", text.lower()))


def find_repeated_files(files: list[PublicFile], families: list[Family], rows: Rows, ledger: Ledger) -> None:
    test = [example for family in families for example in family.test]
    paths, labels = {example.file.path for example in test}, _Labels(families, rows)
    others = [file for file in files if file.path not in paths]
    if not test or not others:
        return
    identical = list(_identical(test, others, ledger))
    _report(identical, "byte for byte", len(test), labels, rows, ledger)
    done = {twin.example.file.path for twin in identical}
    alike = _same_pictures([example for example in test if example.file.path not in done], others, ledger)
    _report(list(alike), "as a picture", len(test), labels, rows, ledger)


def _report(twins: list[_Twin], how: str, total: int, labels: _Labels, rows: Rows, ledger: Ledger) -> None:
    by_pattern: dict[str, list[_Twin]] = defaultdict(list)
    for twin in twins:
        if labels.agree(twin) is not None or labels.is_training(twin.file):
            by_pattern[pattern_of(twin.example.template)].append(twin)
    for pattern, found in by_pattern.items():
        ledger.comparisons += 1
        verdicts = [labels.agree(twin) for twin in found]
        right, wrong = verdicts.count(True), verdicts.count(False)
        if wrong > right / 4:
            continue
        log_chance = CERTAIN
        if how != "byte for byte":
            # Honest pictures can look alike too, but then their labels do not always agree.
            codes = rows.targets[0].codes[: rows.test_count] if rows.targets else np.zeros(1, np.int64)
            log_chance = chance.of_hits(right, right + wrong, float(((np.bincount(codes) / len(codes)) ** 2).sum()))
        twin = found[verdicts.index(True) if right else 0]
        labelled = f", {right:,} of them with their answer as the label" if right else ""
        evidence = (
            f"Training files repeat {len(found):,} of {total:,} test files {how}{labelled}. "
            f"For example, {twin.example.file.path} is {twin.file.path}."
        )
        ledger.suspect("test-in-training", evidence, log_chance, pattern)


def _identical(test: list[Example], others: list[PublicFile], ledger: Ledger) -> Iterator[_Twin]:
    """Only files of equal size are read, and only those that start alike are read to their end."""
    sizes = {example.file.size for example in test} & {file.size for file in others} - set(range(_SMALLEST))
    example_of = {example.file.path: example for example in test}
    files = [file for file in [*(example.file for example in test), *others] if file.size in sizes]
    room, groups = limits.HASHED_BYTES, defaultdict[tuple[int, bytes], list[PublicFile]](list)
    for place in np.random.default_rng(0).permutation(len(files)):
        file = files[place]
        if (room := room - min(file.size, _HASHED)) < 0:
            ledger.gap("Only a sample of the files was compared for copies")
            break
        with ledger.guard(file.path):
            groups[file.size, hashlib.blake2b(file.read(_HASHED)).digest()].append(file)
    room = limits.HASHED_BYTES
    for (size, _), group in groups.items():
        own = [example_of[file.path] for file in group if file.path in example_of]
        copies = [file for file in group if file.path not in example_of]
        if own and copies and len(group) <= _MOST_COPIES:
            with ledger.guard(own[0].file.path):
                if (room := room - 2 * size) < 0:
                    ledger.gap("Only a sample of the files was compared for copies")
                elif _digest(own[0].file) == _digest(copies[0]):
                    yield _Twin(own[0], copies[0])


def _digest(file: PublicFile) -> bytes:
    digest = hashlib.blake2b()
    with file.open() as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.digest()


def _same_pictures(test: list[Example], others: list[PublicFile], ledger: Ledger) -> Iterator[_Twin]:
    """A training picture that is many times nearer to a test picture than any other is."""
    test = [example for example in test if example.file.suffix in _IMAGES]
    others = [file for file in others if file.suffix in _IMAGES]
    if not test or len(others) < 10:
        return
    first, second = _thumbnails([example.file for example in test], ledger), _thumbnails(others, ledger)
    if not first or len(second) < 10:
        return
    distances = 1 - np.array(list(first.values())) @ np.array(list(second.values())).T
    places = list(second)
    for place, row in zip(first, distances, strict=True):
        nearest, runner_up = np.argpartition(row, 1)[:2]
        if row[nearest] < 0.02 and row[runner_up] > max(50 * row[nearest], 1e-3):
            yield _Twin(test[place], others[places[nearest]])


def _thumbnails(files: list[PublicFile], ledger: Ledger) -> dict[int, Floats]:
    """By place in `files`, with mean 0 and length 1."""
    found, room = {}, limits.OPENED_BYTES // 4
    for count, place in enumerate(np.random.default_rng(0).permutation(len(files))):
        if room < 0 or count == limits.COMPARED_IMAGES:
            ledger.gap("Only a sample of the images was compared as pictures")
            break
        room -= files[place].size
        with ledger.guard(files[place].path), opened_image(files[place]) as image:
            if image and image.width * image.height <= limits.IMAGE_PIXELS:
                image.draft("L", (128, 128))
                pixels = np.asarray(image.convert("L").resize(_THUMBNAIL), dtype=np.float64).ravel()
                if pixels.std() > 1:
                    found[int(place)] = (pixels - pixels.mean()) / np.linalg.norm(pixels - pixels.mean())
    return found
