"""A table and its files as a matrix of numbers, of bounded width, for the ladder's models."""

import io
import warnings
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray

from medalbench.data.tables.spelling import as_floats, as_moments

Matrix = NDArray[np.float64]

_MOST_CATEGORIES = 30
_TEXT_COMPONENTS = 48
_THUMBNAIL = (16, 16)
_SPECTRUM_BANDS = 32


def feature_matrix(table: pl.DataFrame, files: Sequence[Path], widest: int) -> Matrix | None:
    """A row for each example, or None if nothing varies. It sees no labels, so it may see the test rows."""
    from sklearn.decomposition import PCA
    from sklearn.preprocessing import scale

    blocks = [block for column in table.iter_columns() for block in _of_column(column)] + list(_of_files(files))
    matrix = np.column_stack(blocks).astype(np.float64) if blocks else np.empty((1, 0))
    matrix = matrix[:, np.ptp(matrix, axis=0) > 0]
    if matrix.shape[1] > widest:
        return np.asarray(PCA(min(widest // 2, len(matrix)), random_state=0).fit_transform(scale(matrix)))
    return matrix if matrix.size else None


def _of_column(column: pl.Series) -> Iterator[Matrix]:
    if (numbers := as_floats(column)) is not None:
        yield from _of_numbers(numbers)
    elif column.is_null().all():
        return
    elif column.str.contains(r"^\d{4}-\d\d-\d\d").all():
        seconds = as_moments(column)
        moments = pl.from_epoch(seconds.cast(pl.Int64))
        for part in (seconds, moments.dt.month(), moments.dt.weekday(), moments.dt.hour()):
            yield from _of_numbers(part.cast(float))
    elif is_prose(column):
        yield _of_prose(column.fill_null(""))
    else:
        counts = column.alias("value").value_counts().filter(pl.col("count") > 1)
        for value in counts.sort("count", "value", descending=True)["value"][:_MOST_CATEGORIES]:
            yield column.eq_missing(value).to_numpy()


def is_prose(column: pl.Series) -> bool:
    if column.n_unique() <= _MOST_CATEGORIES:
        return False
    return bool(np.mean(column.drop_nulls().str.count_matches(" ").to_numpy()) > 1.5)


def many_categories(table: pl.DataFrame) -> list[NDArray[np.integer]]:
    """The codes of each column that has more recurring values than `feature_matrix` gives columns to."""
    words = (column.fill_null("") for column in table.iter_columns() if as_floats(column) is None)
    return [each.rank("dense").to_numpy() for each in words if _MOST_CATEGORIES < each.n_unique() < len(each) / 2]


def _of_numbers(numbers: pl.Series) -> Iterator[Matrix]:
    # Trees work in float32.
    numbers = numbers.set(~(numbers.abs() < 1e30).fill_null(False), None)
    yield numbers.fill_null(numbers.median() or 0.0).to_numpy()
    if numbers.has_nulls():
        yield numbers.is_null().to_numpy()


def _of_prose(texts: pl.Series) -> Matrix:
    from sklearn.decomposition import TruncatedSVD
    from sklearn.feature_extraction.text import TfidfVectorizer

    words = TfidfVectorizer(token_pattern=r"\w+|\S", max_features=20_000, sublinear_tf=True).fit_transform(
        texts.str.head(5_000)
    )
    return np.asarray(TruncatedSVD(min(_TEXT_COMPONENTS, *words.shape), random_state=0).fit_transform(words))


def _of_files(files: Sequence[Path]) -> Iterator[Matrix]:
    """A file that is of another kind, or damaged, gives zeros."""
    if not files:
        return
    pixels = np.zeros((len(files), 3 * _THUMBNAIL[0] * _THUMBNAIL[1]))
    spectra = np.zeros((len(files), 2 * _SPECTRUM_BANDS))
    for row, file in enumerate(files):
        block, describe = (spectra, _spectrum) if file.name.lower().endswith(".wav") else (pixels, _pixels)
        try:
            block[row] = describe(file.read_bytes())
        except Exception:  # Decoders raise many kinds.
            continue
    channels = pixels.reshape(len(files), -1, 3)
    yield channels[..., 0] if (channels == channels[..., :1]).all() else pixels
    yield spectra


def _pixels(content: bytes) -> Matrix:
    from PIL import Image

    with Image.open(io.BytesIO(content)) as image:
        image.draft("RGB", _THUMBNAIL)
        return np.asarray(image.convert("RGB").resize(_THUMBNAIL)).ravel()


def _spectrum(content: bytes) -> Matrix:
    """The mean and the spread over time of each band's loudness, in the first half minute."""
    from scipy import signal
    from scipy.io import wavfile

    with warnings.catch_warnings(action="ignore"):
        rate, samples = wavfile.read(io.BytesIO(content))
    mono = samples[: 30 * rate].reshape(min(len(samples), 30 * rate), -1).mean(axis=1)
    power = signal.spectrogram(np.pad(mono, (0, max(0, 512 - len(mono)))), nperseg=512)[2]
    edges = np.arange(_SPECTRUM_BANDS) + np.geomspace(1, len(power) - _SPECTRUM_BANDS, _SPECTRUM_BANDS).astype(int)
    loudness = np.log(np.add.reduceat(power, edges) + 1e-12)
    return np.concatenate([loudness.mean(axis=1), loudness.std(axis=1)])
