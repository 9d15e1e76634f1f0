"""The families with a file for each row: symbols (images) and calls (sound).

All files of a competition have one size, and each is drawn from a stream of its own.
"""

import io
import wave
from collections.abc import Iterator
from itertools import permutations

import numpy as np

from medalbench.authoring.generated.family import Array, Family, Simulation, file_names
from medalbench.authoring.generated.rng import Rng
from medalbench.competitions.metric import ACCURACY, MACRO_F1
from medalbench.submissions.kinds import Label

_MAKERS, _SIDE, _STAMP = 6, 24, 5


def _simulate_symbols(rng: Rng, scale: int) -> Simulation:
    """The maker's stamp is small, anywhere, turned, light or dark, and beside another stamp that means nothing."""
    training_rows, rows = 800 * scale, 1200 * scale
    patterns = rng.signs(2 * _MAKERS, _STAMP, _STAMP)
    maker = rng.integers(_MAKERS, rows)
    shown = np.column_stack([maker, _MAKERS + rng.integers(_MAKERS, rows)])
    turns, contrast = rng.integers(4, rows, 2), rng.between(42, 52) * rng.signs(rows, 2)
    quarters = np.stack(np.divmod(rng.permutations(rows, 4)[:, :2], 2), axis=2)
    corners = quarters * _SIDE // 2 + 1 + rng.integers(_SIDE // 2 - _STAMP - 1, rows, 2, 2)
    usual_shade = 113 + 6 * rng.permutations(_MAKERS)
    shade = usual_shade[maker] + 12 * rng.normal(rows)
    names = file_names(training_rows, rows, ".png")

    def files() -> Iterator[tuple[str, bytes]]:
        for row, name in enumerate(names):
            pixels = shade[row] + 14 * rng.fork(name).normal(_SIDE, _SIDE)
            for stamp, (top, left) in enumerate(corners[row]):
                pattern = np.rot90(patterns[shown[row, stamp]], turns[row, stamp])
                pixels[top : top + _STAMP, left : left + _STAMP] += contrast[row, stamp] * pattern
            yield name, _png(pixels)

    return Simulation(
        training_rows=training_rows,
        columns={"image": names},
        target=_mislabelled(rng, maker, np.full(_MAKERS, 1 / _MAKERS)),
        best=maker,
        naive=np.abs(shade[:, None] - usual_shade).argmin(axis=1),
        constant=0,
        files=files,
    )


def _png(pixels: Array) -> bytes:
    from PIL import Image

    file = io.BytesIO()
    Image.fromarray(pixels.round().clip(0, 255).astype(np.uint8)).save(file, "PNG", compress_level=0)
    return file.getvalue()


SYMBOLS = Family(
    name="symbols",
    category="Image Classification",
    complexity="high",
    description="""Each row names a grey `image`, 24 pixels square, of a tile with stamps on it. An archive recorded the
    `maker` of each tile, from 0 to 5, not always rightly. For each row of test.csv, predict the recorded maker.""",
    target="maker",
    kind=Label(range(_MAKERS)),
    metric=ACCURACY,
    megabytes=0.9,
    simulate=_simulate_symbols,
)

_SPECIES_SHARES = (0.45, 0.25, 0.14, 0.09, 0.07)
_RATE, _SAMPLES, _NOTE_SAMPLES, _NOTES = 8000, 2400, 400, 4


def _simulate_calls(rng: Rng, scale: int) -> Simulation:
    """All species sing the same four notes, at any pitch and under a louder hum. Only the order tells them apart."""
    training_rows, rows = 600 * scale, 1000 * scale
    shares = rng.shuffled(_SPECIES_SHARES)
    melodies = rng.between(1.14, 1.2) ** rng.shuffled(list(permutations(range(_NOTES))))
    species = rng.categorical(shares, rows)
    pitches = melodies[species] * 600 * 2.5 ** rng.uniform(rows, 1)
    start, hum = rng.integers(_SAMPLES - _NOTES * _NOTE_SAMPLES, rows), 100 + 350 * rng.uniform(rows)
    usual_hour = (rng.between(0, 24) + 24 / len(shares) * rng.permutations(len(shares))) % 24
    hour = np.floor((usual_hour[species] + 5 * rng.normal(rows)) % 24).astype(int)
    hours_off = (hour[:, None] + 0.5 - usual_hour + 12) % 24 - 12
    names = file_names(training_rows, rows, ".wav")

    def files() -> Iterator[tuple[str, bytes]]:
        angles, envelope = 2 * np.pi * np.arange(_SAMPLES) / _RATE, np.hanning(_NOTE_SAMPLES)
        for row, name in enumerate(names):
            sound = 0.35 * np.sin(hum[row] * angles) + 0.4 * (rng.fork(name).uniform(_SAMPLES) - 0.5)
            notes = 0.25 * envelope * np.sin(pitches[row, :, None] * angles[:_NOTE_SAMPLES])
            sound[start[row] : start[row] + notes.size] += notes.ravel()
            yield name, _wav(sound)

    return Simulation(
        training_rows=training_rows,
        columns={"recording": names, "hour": hour},
        target=_mislabelled(rng, species, shares),
        best=species,
        naive=(np.log(shares) / 2 - hours_off**2 / 50).argmax(axis=1),
        constant=0,
        files=files,
    )


def _wav(sound: Array) -> bytes:
    file = io.BytesIO()
    with wave.open(file, "wb") as writer:
        writer.setparams((1, 2, _RATE, 0, "NONE", ""))
        writer.writeframes(np.round(sound * 32767).astype(np.int16).tobytes())
    return file.getvalue()


CALLS = Family(
    name="calls",
    category="Audio Classification",
    complexity="high",
    description="""Each row names a short `recording` of a bird's call, made near a power line, and has the `hour` of
    the day. A listener noted the `species`, from 0 to 4, not always rightly. Some species are rare, and each weighs the
    same in the score. For each row of test.csv, predict the noted species.""",
    target="species",
    kind=Label(range(len(_SPECIES_SHARES))),
    metric=MACRO_F1,
    megabytes=4.9,
    simulate=_simulate_calls,
)


def _mislabelled(rng: Rng, classes: Array, shares: Array) -> Array:
    """About a tenth of the labels are drawn anew, so that no one scores perfectly."""
    is_redrawn = rng.uniform(len(classes)) < rng.between(0.07, 0.13)
    return np.where(is_redrawn, rng.categorical(shares, len(classes)), classes)
