"""Test rows, files and pictures that the training data also holds, with their labels."""

import hashlib
import math
import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from medalbench.data.leaks import chance, limits
from medalbench.data.leaks.examples import Example, Family, opened_image
from medalbench.data.leaks.findings import CERTAIN, ScanLog
from medalbench.data.leaks.inventory import PublicFile, pattern_of
from medalbench.data.leaks.rows import Labelled, Link, Rows, covers_test
from medalbench.data.leaks.values import codes_of, find, spelled, take
from medalbench.metrics.arrays import Floats, Integers, Mask

_SAME_LABEL = 0.8
# How much rarer than one in all pairs of rows a row must be, as a logarithm. It allows for related columns.
_MARGIN = 12
_COLUMNS = 100
_HASHED = 1 << 16
# Content that more examples share is a placeholder, such as a blank image.
_MOST_COPIES = 4
_SMALLEST = 48
_THUMBNAIL = (16, 16)
_IMAGES = ("png", "jpg", "jpeg", "bmp", "tif", "tiff", "gif", "webp")


def find_repeated_rows(links: list[Link], rows: Rows, log: ScanLog) -> None:
    for labelled in rows.labelled:
        with log.guard(labelled.table.file):
            _by_key(labelled, rows, log)
            hidden = {*labelled.label_columns, *labelled.key_columns}
            shared = [
                (
                    link,
                    [
                        name
                        for name in link.table.cells.columns
                        if name in labelled.table.cells.columns and name not in hidden
                    ],
                )
                for link in links
                if covers_test(link, rows) and link.table is not labelled.table
            ]
            link, names = max(
                shared, key=lambda found: (len(found[1]), "test" in found[0].table.file), default=(None, [])
            )
            if link and names:
                _by_content(labelled, link, names[:_COLUMNS], rows, log)


def _same_labels(labelled: Labelled, places: Integers, rows: Rows) -> Mask:
    same = places >= 0
    for target in (target for target in rows.targets if target.name in labelled.labels):
        labels = spelled(take(labelled.labels[target.name], places))
        is_close = np.isclose(labels.cast(pl.Float64, strict=False).to_numpy(), target.numbers[: len(places)], 1e-6, 0)
        same &= (labels == target.text[: len(places)]).to_numpy() | (is_close & (target.nature == "numbers"))
    return same


def _by_key(labelled: Labelled, rows: Rows, log: ScanLog) -> None:
    """Ids that start again on each side also match, but then their labels agree only by luck."""
    if labelled.keys is None:
        return
    places = find(rows.keys[: rows.test_count], labelled.keys)
    found, same = np.flatnonzero(places >= 0), _same_labels(labelled, places, rows)
    if not same.any() or same.sum() < _SAME_LABEL * len(found):
        return
    log.comparisons += 1
    target = next(target for target in rows.targets if target.name in labelled.labels)
    answers = target.codes[: rows.test_count]
    luck = float(np.mean((np.bincount(answers) / len(answers))[answers[found]]))
    log_chance = chance.of_hits(int(same.sum()), len(found), luck)
    is_partial = len(found) < rows.test_count / 2
    if same.sum() == len(found) and is_partial and (len(found) >= 3 or not rows.ids.is_numeric):
        log_chance = CERTAIN
    file, row = labelled.table.file, int(same.argmax())
    evidence = f"{file} lists {len(found):,} of {rows.test_count:,} test ids, {same.sum():,} of them with their answer."
    example = f"For example, {rows.name(row)} is its row {labelled.table.places[int(places[row])] + 1:,}."
    log.candidate("test-in-training", f"{evidence} {example}", log_chance, file)


def _by_content(labelled: Labelled, link: Link, names: list[str], rows: Rows, log: ScanLog) -> None:
    count = rows.test_count
    texts = [spelled(pl.concat([link.cells(name)[:count], labelled.table.cells[name]])) for name in names]
    columns = [(text, codes) for text in map(_rounded, texts) if not _is_label(text, codes := codes_of(text), count)]
    if not columns:
        return
    whole = _row_codes([codes for _, codes in columns])
    first = np.full(whole.max() + 1, -1)
    first[whole[count:][::-1]] = np.arange(len(whole) - count)[::-1]
    places = first[whole[:count]]
    same, found = _same_labels(labelled, places, rows), places >= 0
    log.comparisons += 1

    # Either rows too rare to recur by luck, or more of them than training rows recur among themselves.
    is_rare = found & (_rarity(columns, count) > math.log(count * len(whole)) + _MARGIN)
    is_rare &= np.bincount(whole)[whole[:count]] <= 4
    twin_rate = (np.sum(np.bincount(whole[count:])[whole[count:]] > 1) + 2) / (len(whole) - count + 2)
    if (is_rare & same).sum() >= max(min(2, count / 100), count / 1000, _SAME_LABEL * is_rare.sum()):
        log_chance, shown = CERTAIN, is_rare & same
    elif same.sum() >= max(3, _SAME_LABEL * found.sum()) and same.mean() > 3 * twin_rate:
        log_chance, shown = chance.of_hits(int(same.sum()), count, twin_rate), same
    else:
        return
    row, file = int(shown.argmax()), labelled.table.file
    evidence = (
        f"{found.sum():,} of {count:,} test rows of {link.table.file} are also in {file}, equal in {len(columns)} "
        f"column{'s' * (len(columns) > 1)}, and {same.sum():,} of them have their answer there. For example, "
        f"{rows.name(row)} is its row {labelled.table.places[int(places[row])] + 1:,}."
    )
    log.candidate("test-in-training", evidence, log_chance, file)


def _rounded(text: pl.Series) -> pl.Series:
    """Fractions to the digits that survive being saved again."""
    is_fraction = text.str.contains(r"^-?[0-9]*\.[0-9]{6,}")
    if not is_fraction.any():
        return text
    return (
        text.cast(pl.Float64, strict=False)
        .round_sig_figs(6)
        .cast(pl.String)
        .zip_with(is_fraction, text)
        .fill_null(text)
    )


def _is_label(text: pl.Series, codes: Integers, count: int) -> bool:
    """Whether a column only names rows, as a file name or a second id does. A copied row gets a new one."""
    is_unique = codes.max() + 1 == len(codes)
    is_side = np.ptp(codes[:count]) == 0 and codes[0] not in codes[count:]
    return bool(is_side or (is_unique and not text.str.contains(r"^-?[0-9]*\.[0-9]+$| ").any()))


def _row_codes(columns: list[Integers]) -> Integers:
    hashes = pl.DataFrame({str(n): codes for n, codes in enumerate(columns)}).hash_rows(seed=0)
    return codes_of(hashes)


def _rarity(columns: list[tuple[pl.Series, Integers]], count: int) -> Floats:
    """Minus the logarithm of each test row's chance, were columns independent. A long value is rarer than its count."""
    rarity, partitions = np.zeros(count), set()
    for text, codes in columns:
        counts = np.bincount(codes)[codes]
        # Columns that say the same, as a town and its postcode do, count once.
        if (partition := counts.tobytes()) not in partitions or counts.mean() < 3:
            partitions.add(partition)
            length = text[:count].str.len_chars().to_numpy().clip(max=60)
            rarity += np.log(len(codes) / counts[:count]) + np.where(
                (counts[:count] <= 4) & (length >= 7), length * 0.7, 0
            )
    return rarity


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


def find_repeated_files(files: list[PublicFile], families: list[Family], rows: Rows, log: ScanLog) -> None:
    test = [example for family in families for example in family.test]
    paths, labels = {example.file.path for example in test}, _Labels(families, rows)
    others = [file for file in files if file.path not in paths]
    if not test or not others:
        return
    identical = list(_identical(test, others, log))
    _report(identical, "byte for byte", len(test), labels, rows, log)
    done = {twin.example.file.path for twin in identical}
    alike = _same_pictures([example for example in test if example.file.path not in done], others, log)
    _report(list(alike), "as a picture", len(test), labels, rows, log)


def _report(twins: list[_Twin], how: str, total: int, labels: _Labels, rows: Rows, log: ScanLog) -> None:
    by_pattern: dict[str, list[_Twin]] = defaultdict(list)
    for twin in twins:
        if labels.agree(twin) is not None or labels.is_training(twin.file):
            by_pattern[pattern_of(twin.example.template)].append(twin)
    for pattern, found in by_pattern.items():
        log.comparisons += 1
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
        log.candidate("test-in-training", evidence, log_chance, pattern)


def _identical(test: list[Example], others: list[PublicFile], log: ScanLog) -> Iterator[_Twin]:
    """Only files of equal size are read, and only those that start alike are read to their end."""
    sizes = {example.file.size for example in test} & {file.size for file in others} - set(range(_SMALLEST))
    example_of = {example.file.path: example for example in test}
    files = [file for file in [*(example.file for example in test), *others] if file.size in sizes]
    room, groups = limits.HASHED_BYTES, defaultdict[tuple[int, bytes], list[PublicFile]](list)
    for place in np.random.default_rng(0).permutation(len(files)):
        file = files[place]
        if (room := room - min(file.size, _HASHED)) < 0:
            log.gap("Only a sample of the files was compared for copies")
            break
        with log.guard(file.path):
            groups[file.size, hashlib.blake2b(file.read(_HASHED)).digest()].append(file)
    room = limits.HASHED_BYTES
    for (size, _), group in groups.items():
        own = [example_of[file.path] for file in group if file.path in example_of]
        copies = [file for file in group if file.path not in example_of]
        if own and copies and len(group) <= _MOST_COPIES:
            with log.guard(own[0].file.path):
                if (room := room - 2 * size) < 0:
                    log.gap("Only a sample of the files was compared for copies")
                elif _digest(own[0].file) == _digest(copies[0]):
                    yield _Twin(own[0], copies[0])


def _digest(file: PublicFile) -> bytes:
    digest = hashlib.blake2b()
    with file.open() as stream:
        while block := stream.read(1 << 20):
            digest.update(block)
    return digest.digest()


def _same_pictures(test: list[Example], others: list[PublicFile], log: ScanLog) -> Iterator[_Twin]:
    """A training picture that is many times nearer to a test picture than any other is."""
    test = [example for example in test if example.file.suffix in _IMAGES]
    others = [file for file in others if file.suffix in _IMAGES]
    if not test or len(others) < 10:
        return
    first, second = _thumbnails([example.file for example in test], log), _thumbnails(others, log)
    if not first or len(second) < 10:
        return
    distances = 1 - np.array(list(first.values())) @ np.array(list(second.values())).T
    places = list(second)
    for place, row in zip(first, distances, strict=True):
        nearest, runner_up = np.argpartition(row, 1)[:2]
        if row[nearest] < 0.02 and row[runner_up] > max(50 * row[nearest], 1e-3):
            yield _Twin(test[place], others[places[nearest]])


def _thumbnails(files: list[PublicFile], log: ScanLog) -> dict[int, Floats]:
    """By place in `files`, with mean 0 and length 1."""
    found, room = {}, limits.OPENED_BYTES // 4
    for count, place in enumerate(np.random.default_rng(0).permutation(len(files))):
        if room < 0 or count == limits.COMPARED_IMAGES:
            log.gap("Only a sample of the images was compared as pictures")
            break
        room -= files[place].size
        with log.guard(files[place].path), opened_image(files[place]) as image:
            if image and image.width * image.height <= limits.IMAGE_PIXELS:
                image.draft("L", (128, 128))
                pixels = np.asarray(image.convert("L").resize(_THUMBNAIL), dtype=np.float64).ravel()
                if pixels.std() > 1:
                    found[int(place)] = (pixels - pixels.mean()) / np.linalg.norm(pixels - pixels.mean())
    return found
