"""Finding a test example's answer inside its own files: as a field, among its numbers, or as a drawn mask."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from medalbench.data.leaks import chance, columns, limits
from medalbench.data.leaks.examples import Content, Example, Family, cells_of, opened_image, read_array, read_content
from medalbench.data.leaks.features import Feature, Target
from medalbench.data.leaks.file_traits import counterparts
from medalbench.data.leaks.findings import CERTAIN, ScanLog
from medalbench.data.leaks.formats import Row
from medalbench.data.leaks.rows import Rows
from medalbench.data.leaks.values import NUMBER, Values
from medalbench.metrics.arrays import Floats, Integers, Mask
from medalbench.metrics.masks import Masks

_FIELDS = 100
Opened = list[tuple[Example, Content]]
# As a share of the spread of the answers.
_SLACK = 1e-3
_SEARCHED_TEXT = 4 << 20
# A position as satellite receivers write it (NMEA): `3723.99,N,12206.00,W`.
_FIX = re.compile(r"([0-9]+\.[0-9]+), ?([NS]), ?([0-9]+\.[0-9]+), ?([EW])")
_METRES_A_DEGREE = 111_000
_ON_THE_TRACK = 50
_DICE = 0.8
_POINTS = 300
_EXAMPLES = 30


def search_own_files(families: list[Family], rows: Rows, log: ScanLog) -> None:
    tested = [family for family in families if family.test]
    for family in tested[limits.PATTERNS :]:
        log.gap("Files of too many patterns were not examined", family.pattern)
    for family in tested[: limits.PATTERNS]:
        with log.guard(family.pattern):
            test = list(_opened(family.test, family.pattern, log))
            if test:
                train = _opened(counterparts(family, families), family.pattern, log)
                fields = [(example, content.fields) for example, content in [*test, *train]]
                _compare_fields(family.pattern, fields, rows, log)
                find_numbers(family.pattern, test, rows, log)
                find_positions(family.pattern, test, rows, log)
                find_masks(family.pattern, test, rows, log)


def _opened(examples: list[Example], pattern: str, log: ScanLog) -> Iterator[tuple[Example, Content]]:
    """One file of each example, in a seeded order, until a bound is reached."""
    firsts = list({example.row: example for example in reversed(examples)}.values())
    room, count = limits.OPENED_BYTES, 0
    for place in np.random.default_rng(0).permutation(len(firsts))[: limits.OPENED_FILES]:
        if room <= 0:
            break
        example, content, count = firsts[place], None, count + 1
        with log.guard(example.file.path):
            if (content := read_content(example.file)) is None:
                log.gap("Formats whose fields are not read were only compared as bytes", pattern)
        if content:
            room -= len(content.text or "") or min(example.file.size, 1 << 16)
            yield example, content
    if count < len(examples):
        log.gap("A sample of these files was opened", pattern)


def _compare_fields(pattern: str, found: list[tuple[Example, Row]], rows: Rows, log: ScanLog) -> None:
    examples = [example for example, _ in found]
    # Rows whose file was not opened must not pass for rows with a blank field.
    opened = cells_of(examples, ["opened"] * len(examples), rows).is_not_null()
    targets = [Target(target.raw.set(~opened, None), target.name, target.nature) for target in rows.targets]
    names = Counter(name for example, fields in found if example.row < rows.test_count for name in fields)
    in_training = any(example.row >= rows.test_count for example in examples) or None
    features = (
        Feature(
            Values(cells_of(examples, [fields.get(name) for _, fields in found], rows)),
            f"`{name}` in {pattern}",
            pattern,
            kind="answer-in-file",
            in_training=in_training,
        )
        for name, count in names.most_common(_FIELDS)
        if count > 1
    )
    columns.compare(features, replace(rows, targets=targets), log)


def find_numbers(pattern: str, opened: Opened, rows: Rows, log: ScanLog) -> None:
    """A file with very many numbers holds any value by luck, so decoys are sought too: other answers, and near ones."""
    targets = [target for target in rows.targets if target.nature != "classes"]
    texts = [(example, content.text[:_SEARCHED_TEXT]) for example, content in opened if content.text and targets]
    held = [np.unique(np.abs(_numbers_in(text))) for _, text in texts]
    for target in targets if texts else []:
        wanted = [np.unique(np.abs(_numbers_of(target, example))) for example, _ in texts]
        if (tries := sum(map(len, wanted))) < 5:
            continue
        log.comparisons += 1
        spreads = [numbers.std() for numbers in wanted if len(numbers) > 5] or [np.concatenate(wanted).std()]
        slack = _SLACK * float(np.median(spreads)) if target.nature == "numbers" else 1e-6
        hits = [_hits(own, numbers, slack) for own, numbers in zip(wanted, held, strict=True)]
        near = sum(
            _hits(own + max(7 * slack, target.nature == "text"), numbers, slack)
            for own, numbers in zip(wanted, held, strict=True)
        )
        others = sum(_hits(own, numbers, slack) for own, numbers in zip(wanted, held[1:] + held[:1], strict=True))
        luck = max(near, others if len(held) > 1 else 0)
        if sum(hits) >= max((0.5 if target.nature == "numbers" else 0.7) * tries, 2.5 * luck) and not _is_rearranged(
            target, texts
        ):
            example = texts[int(np.argmax(hits))][0]
            evidence = (
                f"The files {pattern} hold {sum(hits):,} of the {tries:,} numbers of their examples' answer "
                f"`{target.name}`, and {luck:,} of as many decoys. For example, {example.file.path} holds "
                f"{max(hits):,} of those of {rows.name(example.row)}."
            )
            log.candidate(
                "answer-in-file", evidence, chance.of_hits(sum(hits), tries, (luck + 1) / (tries + 1)), pattern
            )


def _is_rearranged(target: Target, texts: list[tuple[Example, str]]) -> bool:
    """Whether the answer is mostly words of the input, as in tasks that pick or sort them."""
    words = " ".join(target.text[example.row][:1000] for example, _ in texts).split()
    return sum(bool(re.fullmatch(NUMBER, word)) for word in words) < len(words) / 2


def _numbers_in(text: str) -> Floats:
    numbers = np.array(re.findall(NUMBER, text), dtype=np.float64)
    return numbers[np.abs(numbers) < 1e100]


def _numbers_of(target: Target, example: Example) -> Floats:
    if target.nature == "text":
        return _numbers_in(" ".join(target.text[row][:100_000] for row in example.rows))
    numbers = target.numbers[example.rows]
    return numbers[~np.isnan(numbers)]


def _hits(wanted: Floats, held: Floats, slack: float) -> int:
    return int((np.searchsorted(held, wanted + slack, "right") > np.searchsorted(held, wanted - slack)).sum())


def find_positions(pattern: str, opened: Opened, rows: Rows, log: ScanLog) -> None:
    """A receiver's log whose fixes lie on the track that two columns of the answers describe."""
    targets = [target for target in rows.targets if target.is_numeric]
    logs = [
        (example, fixes) for example, content in opened if len(targets) > 1 and len(fixes := _fixes(content.text or ""))
    ]
    for north, east in ((north, east) for north in targets for east in targets if north is not east and logs):
        distances = [
            _distance(fixes, north.numbers[example.rows], east.numbers[example.rows]) for example, fixes in logs
        ]
        if (close := sum(distance <= _ON_THE_TRACK for distance in distances)) > len(logs) / 2:
            example = logs[int(np.argmin(distances))][0]
            evidence = (
                f"{close:,} of {len(logs):,} files {pattern} log positions within {_ON_THE_TRACK} m of their example's "
                f"answers `{north.name}` and `{east.name}`. For example, {example.file.path} comes within "
                f"{min(distances):.1f} m."
            )
            log.candidate("answer-in-file", evidence, CERTAIN, pattern)


def _fixes(text: str) -> Floats:
    found = _FIX.findall(text)
    found = found[:: len(found) // 500 + 1]
    return np.array([(_degrees(north, side), _degrees(east, half)) for north, side, east, half in found])


def _degrees(text: str, hemisphere: str) -> float:
    """From degrees and minutes run together, which take four digits or more, or else from decimal degrees."""
    number = float(text)
    degrees = number // 100 + number % 100 / 60 if text.index(".") > 3 else number
    return -degrees if hemisphere in "SW" else degrees


def _distance(fixes: Floats, north: Floats, east: Floats) -> float:
    """In metres, from the track to the nearest quarter of the fixes: a log may start before its track does."""
    across = (fixes[:, 1:] - east) * np.cos(np.radians(fixes[:, :1]))
    nearest = np.nan_to_num(np.hypot(fixes[:, :1] - north, across), nan=360).min(axis=1)
    return float(np.quantile(nearest, 0.25) * _METRES_A_DEGREE)


class _Truth(NamedTuple):
    pixels: int
    area: int
    # A sample of the mask's pixels. Masks can be too large to draw.
    points: Integers


def find_masks(pattern: str, opened: list[tuple[Example, Content]], rows: Rows, log: ScanLog) -> None:
    if not isinstance(masks := rows.hidden.loaded.truth, Masks):
        return
    scores: dict[str, float] = {}
    for example, content in opened:
        truths = list(_truths(example, masks, rows))
        if truths and len(scores) < _EXAMPLES:
            with log.guard(example.file.path):
                if content.document is not None:
                    polygons = list(_polygons(content.document))
                    scores[example.file.path] = max(_dice_of_polygons(polygons, truth) for truth in truths)
                elif content.text is None and (drawn := _drawn(example, truths[0].pixels)) is not None:
                    scores[example.file.path] = max(_dice_of_drawing(drawn, truth) for truth in truths)
    if (close := sum(score >= _DICE for score in scores.values())) > len(scores) / 2:
        best = max(scores, key=scores.__getitem__)
        evidence = (
            f"{close} of {len(scores)} files {pattern} that were tried draw their example's true mask. "
            f"For example, {best} has a Dice coefficient of about {scores[best]:.2f} with it."
        )
        log.candidate("answer-in-file", evidence, CERTAIN, pattern)


def _truths(example: Example, masks: Masks, rows: Rows) -> Iterator[_Truth]:
    """Masks that are empty, or that fill most of the image, would match too much."""
    for row in rows.hidden.rows[example.rows]:
        runs = slice(*np.searchsorted(masks.rows, [row, row + 1]))
        starts, lengths = masks.starts[runs], masks.ends[runs] - masks.starts[runs]
        pixels, area = int(rows.hidden.loaded.context["pixels"][row]), int(lengths.sum())
        if 0 < area < pixels / 2:
            places = np.linspace(0, area - 1, min(area, _POINTS)).astype(np.int64)
            run = np.searchsorted(np.cumsum(lengths), places, "right")
            yield _Truth(pixels, area, starts[run] + places - (np.cumsum(lengths) - lengths)[run])


def _dice(covered: Mask, area: float, truth: _Truth) -> float:
    return min(1.0, float(2 * covered.mean() * truth.area / (area + truth.area)))


def _drawn(example: Example, pixels: int) -> Mask | None:
    """A picture of the right size with few values, where it is not background."""
    if pixels > limits.IMAGE_PIXELS:
        return None
    with opened_image(example.file) as image:
        if image and image.width * image.height != pixels:
            return None
        array = np.asarray(image.convert("L") if len(image.getbands()) > 1 else image) if image else None
    if array is None and example.file.suffix == "npy":
        array = read_array(example.file).squeeze()
    if array is None or array.ndim != 2 or array.size != pixels or len(np.unique(array)) > 8:
        return None
    return np.asarray(array != array.min())


def _dice_of_drawing(drawn: Mask, truth: _Truth) -> float:
    """Pixels may be numbered along rows or down columns, and the mask may be the dark part."""
    return max(
        _dice(side.ravel(order)[truth.points], side.sum(), truth) for side in (drawn, ~drawn) for order in ("C", "F")
    )


def _polygons(value: Any) -> Iterator[Floats]:
    """Lists of three or more points, or of their coordinates in turn, at any depth."""
    if isinstance(value, dict):
        value = list(value.values())
    if not isinstance(value, list):
        return
    points = [[item.get("x"), item.get("y")] if isinstance(item, dict) else item for item in value]
    if all(isinstance(point, list) and len(point) == 2 for point in points):
        points = [number for point in points for number in point]
    if len(points) >= 6 and len(points) % 2 == 0 and all(isinstance(number, int | float) for number in points):
        yield np.array(points, dtype=np.float64).reshape(-1, 2)
    else:
        for item in value:
            yield from _polygons(item)


def _dice_of_polygons(polygons: list[Floats], truth: _Truth) -> float:
    """Only the number of pixels is known, so each shape of image that has room for the polygons is tried."""
    area = sum(abs(x @ np.roll(y, 1) - y @ np.roll(x, 1)) / 2 for x, y in (polygon.T for polygon in polygons))
    if not truth.area / 2 < area < truth.area * 2:
        return 0.0
    small = np.arange(1, int(truth.pixels**0.5) + 1)
    small = small[truth.pixels % small == 0]
    best, corner = 0.0, np.concatenate(polygons).max(axis=0)
    for side in np.union1d(small, truth.pixels // small):
        for axes in ([0, 1], [1, 0]):
            if (corner <= np.array([truth.pixels // side, side])[axes] + 1).all():
                centres = np.column_stack(np.divmod(truth.points, side))[:, axes] + 0.5
                best = max(best, _dice(_inside(centres, polygons), area, truth))
    return best


def _inside(points: Floats, polygons: list[Floats]) -> Mask:
    from matplotlib.path import Path

    return np.asarray(np.any([Path(polygon).contains_points(points) for polygon in polygons], axis=0))
