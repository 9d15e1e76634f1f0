"""The training and test rows as matrices. No label is used here, so cross-validation sees no leak."""

import logging
import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from PIL import Image
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from .tables import Tables
from .task import Task

_MISSING = ["na", "n/a", "nan", "null", "none", "?", "-", ""]
_DATE = (
    r"\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.]\d\d?[-/.]\d{2,4}|\d\d? ?[A-Za-z]{3,9},? ?\d{4}|[A-Za-z]{3,9} \d\d?, \d{4}"
)
_CODE_SEPARATORS = r"[/_|:-]"
LARGEST_SIDE = 16
_ENDINGS = (".png", ".jpg", ".jpeg", ".bmp", ".gif", ".tif", ".tiff", ".webp")
Array = NDArray[Any]

# Beside more columns than this, thumbnails add mostly noise.
MOST_COLUMNS_BESIDE_PIXELS = 20
COMMON_CATEGORIES = 24
TEXT_TOPICS = 40

log = logging.getLogger("baseline")


@dataclass
class Columns:
    """Training and test rows together, sorted by what each column holds: numbers, dates, categories or text."""

    numbers: dict[str, pd.Series] = field(default_factory=dict)
    categories: dict[str, pd.Series] = field(default_factory=dict)
    texts: dict[str, pd.Series] = field(default_factory=dict)

    def add(self, name: str, values: pd.Series) -> None:
        if values.nunique(dropna=False) < 2:
            return
        if pd.api.types.is_numeric_dtype(values):
            self._add_numbers(name, values)
            return
        text = values.astype(str).str.strip().where(values.notna())
        present = text[~text.str.lower().isin(_MISSING)].dropna()
        sample = present.iloc[:: len(present) // 1000 + 1]
        if _as_numbers(sample).notna().mean() > 0.95:
            self._add_numbers(name, _as_numbers(text))
        elif sample.str.match(_DATE).mean() > 0.95:
            self._add_dates(name, text)
        elif _is_prose(sample):
            self.texts[name] = text.fillna("")
            self._add_numbers(f"{name} length", text.str.len())
        else:
            self._add_codes(name, text, sample)

    def _add_numbers(self, name: str, values: pd.Series) -> None:
        numbers = values.astype(float).where(lambda number: np.abs(number) < 1e30)
        if numbers.nunique(dropna=False) > 1:
            self.numbers[name] = numbers

    def _add_dates(self, name: str, text: pd.Series) -> None:
        leading = pd.to_numeric(text.str.extract(r"^(\d\d?)[-/.]")[0])
        moments = pd.to_datetime(text, errors="coerce", utc=True, format="mixed", dayfirst=bool(leading.max() > 12))
        self._add_numbers(name, (moments - moments.min()).dt.total_seconds())
        self._add_numbers(f"{name} day", moments.dt.day)
        self._add_numbers(f"{name} day of year", moments.dt.dayofyear)
        for part in ("month", "weekday", "hour"):
            values = getattr(moments.dt, part)
            if values.nunique() > 1:
                self._add_numbers(f"{name} {part}", values)
                self.categories[f"{name} {part}"] = values.astype(str).fillna("")

    def _add_codes(self, name: str, text: pd.Series, sample: pd.Series) -> None:
        """A category. A code of regular parts, such as `B/12/P`, also gives each part."""
        if text.nunique() < 0.9 * text.count():
            self.categories[name] = text.fillna("")
        separators = sample.str.count(_CODE_SEPARATORS)
        if text.nunique() > 20 and separators.nunique() == 1 and 0 < separators.iloc[0] < 5:
            for place, part in text.str.split(_CODE_SEPARATORS, expand=True, regex=True).items():
                self.add(f"{name} part {place}", part)


def _as_numbers(text: pd.Series) -> pd.Series:
    return pd.to_numeric(text.str.replace(r"[$€£%]|,(?=\d{3}\b)", "", regex=True), errors="coerce")


def _is_prose(sample: pd.Series) -> bool:
    wordy = sample.str.count(r"\s+").mean() >= 1.5 or sample.str.len().mean() > 40
    return bool(wordy and sample.nunique() > min(50, len(sample) / 2))


class ImageFolders:
    """The images one or two folders below the data."""

    def __init__(self, data: Path) -> None:
        self._by_folder: dict[str, dict[str, str]] = {}
        # Without a sandbox, the data folder holds links.
        for folder, folders, files in os.walk(data, followlinks=True):
            inside = Path(folder).relative_to(data)
            folders[:] = sorted(folders) if len(inside.parts) < 2 and len(folders) < 20 else []
            if images := [file for file in files if file.lower().endswith(_ENDINGS)]:
                self._by_folder[str(inside)] = {
                    name: f"{folder}/{file}" for file in images for name in (file, file.rpartition(".")[0])
                }

    def named_by(self, column: pd.Series, part: str) -> list[str] | None:
        """Each row's file. Training and test rows may share names, so a folder named for the `part` comes first."""
        names = [str(name).rpartition("/")[2] for name in column] if self._by_folder else []
        for folder in sorted(self._by_folder, key=lambda folder: part not in folder.lower()):
            files = self._by_folder[folder]
            if all(name in files for name in names):
                return [files[name] for name in names]
        return None


def read_pixels(paths: list[str]) -> NDArray[Any] | None:
    """A row per image, scaled to a thumbnail. An unreadable image is black; with none readable there are no pixels."""
    pixels, size, mode = None, (0, 0), ""
    for row, path in enumerate(paths):
        try:
            with Image.open(path) as image:
                if pixels is None:
                    size = (min(image.width, LARGEST_SIDE), min(image.height, LARGEST_SIDE))
                    mode = "L" if image.mode in ("L", "1") else "RGB"
                    pixels = np.zeros((len(paths), size[0] * size[1] * len(mode)), np.float32)
                image.draft(mode, size)
                pixels[row] = np.asarray(image.convert(mode).resize(size)).ravel()
        except OSError:
            continue
    return pixels


@dataclass(frozen=True)
class Features:
    """Training rows come first in each matrix. `wide` adds every word and rare category, where there are any."""

    training_rows: int
    dense: Array
    wide: Any | None
    words: Any | None
    mostly_pixels: bool


def make_features(task: Task, tables: Tables, seed: int) -> Features:
    rows = len(tables.train) + len(tables.test)
    pixels, naming_images = _pixels(task, tables)
    columns = Columns()
    for name in tables.inputs:
        if name != naming_images:
            columns.add(name, pd.concat([tables.train[name], tables.test[name]], ignore_index=True))
    sizes = len(columns.numbers), len(columns.categories), len(columns.texts), 0 if pixels is None else pixels.shape[1]
    log.info("Inputs: %d numbers, %d categories, %d texts, %d pixels.", *sizes)

    dense = [np.empty((rows, 0)), *map(_scaled, columns.numbers.values())]
    wide = []
    if pixels is not None:
        dense.append((pixels - pixels.mean(axis=0)) / (pixels.std() or 1))
    for values in columns.categories.values():
        dense.append(_one_hot(values, max_categories=COMMON_CATEGORIES).toarray())
        if values.nunique() > COMMON_CATEGORIES:
            dense.append(_scaled(values.map(values.value_counts()).astype(float)))
            wide.append(_one_hot(values, min_frequency=2))
    words = sparse.hstack([_words(text) for text in columns.texts.values()], format="csr") if columns.texts else None
    if words is not None:
        wide.append(words)
    # Words and categories weigh at most 1 in a row. Numbers of that size keep the solver quick.
    table = np.hstack(dense, dtype=np.float32)
    everything = sparse.hstack([sparse.csr_matrix(table * 0.3), *wide], format="csr") if wide else None
    if words is not None and len(tables.inputs) > len(columns.texts):
        topics = TruncatedSVD(min(TEXT_TOPICS, *words.shape), n_iter=2, random_state=seed).fit_transform(words)
        table = np.hstack([table, topics / (2 * topics.std() or 1)], dtype=np.float32)
    return Features(len(tables.train), table, everything, words, mostly_pixels=pixels is not None)


def _pixels(task: Task, tables: Tables) -> tuple[Array | None, str | None]:
    if len(tables.inputs) > MOST_COLUMNS_BESIDE_PIXELS:
        return None, None
    folders = ImageFolders(task.data)
    for name in [name for name in task.key if name in tables.train] + tables.inputs:
        train, test = folders.named_by(tables.train[name], "train"), folders.named_by(tables.test[name], "test")
        if train and test and (name in task.key or not pd.api.types.is_numeric_dtype(tables.train[name])):
            return read_pixels(train + test), name
    return None, None


def _scaled(values: pd.Series) -> Array:
    """The column standardised, its long tail drawn in, and beside it a flag where values are missing."""
    if abs(values.skew()) > 2 and values.nunique() > 2:
        spread = (values - values.median()).abs()
        values = np.arcsinh((values - values.median()) / spread[spread > 0].median())
    standard = ((values - values.mean()) / (values.std() or 1)).fillna(0)
    return np.column_stack([standard, values.isna()] if values.hasnans else [standard])


def _one_hot(values: pd.Series, **limits: int) -> Any:
    return OneHotEncoder(dtype=np.float32, **limits).fit_transform(values.factorize(sort=True)[0][:, None])


def _words(text: pd.Series) -> Any:
    """TF-IDF of words and their pairs, and of letter groups where the text is not too long for that."""
    settings = {"sublinear_tf": True, "max_features": 200_000, "dtype": np.float32}
    parts = [TfidfVectorizer(ngram_range=(1, 2), token_pattern=r"\w+|[^\w\s]", **settings)]
    if text.str.len().sum() < 20_000_000:
        parts.append(TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 5), **settings))
    return sparse.hstack([part.fit_transform(text) for part in parts])
