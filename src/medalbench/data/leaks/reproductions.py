"""Files whose numbers are an example's answers, in whatever layout."""

import re

import numpy as np

from medalbench.data.leaks import chance
from medalbench.data.leaks.answers import Target
from medalbench.data.leaks.contents import Content
from medalbench.data.leaks.examples import Example
from medalbench.data.leaks.findings import CERTAIN, Ledger
from medalbench.data.leaks.rows import Rows
from medalbench.data.leaks.values import NUMBER
from medalbench.metrics.arrays import Floats

Opened = list[tuple[Example, Content]]
# As a share of the spread of the answers.
_SLACK = 1e-3
_SEARCHED_TEXT = 4 << 20
# A position as satellite receivers write it (NMEA): `3723.99,N,12206.00,W`.
_FIX = re.compile(r"([0-9]+\.[0-9]+), ?([NS]), ?([0-9]+\.[0-9]+), ?([EW])")
_METRES_A_DEGREE = 111_000
_ON_THE_TRACK = 50


def find_numbers(pattern: str, opened: Opened, rows: Rows, ledger: Ledger) -> None:
    """A file with very many numbers holds any value by luck, so decoys are sought too: other answers, and near ones."""
    targets = [target for target in rows.targets if target.nature != "classes"]
    texts = [(example, content.text[:_SEARCHED_TEXT]) for example, content in opened if content.text and targets]
    held = [np.unique(np.abs(_numbers_in(text))) for _, text in texts]
    for target in targets if texts else []:
        wanted = [np.unique(np.abs(_numbers_of(target, example))) for example, _ in texts]
        if (tries := sum(map(len, wanted))) < 5:
            continue
        ledger.comparisons += 1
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
            ledger.suspect(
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


def find_positions(pattern: str, opened: Opened, rows: Rows, ledger: Ledger) -> None:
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
            ledger.suspect("answer-in-file", evidence, CERTAIN, pattern)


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
