"""The training and test rows as matrices. No label is used here, so cross-validation sees no leak."""

import logging
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from sklearn.decomposition import TruncatedSVD
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.preprocessing import OneHotEncoder

from .columns import Columns
from .images import ImageFolders, read_pixels
from .tables import Tables
from .task import Task

Array = NDArray[Any]

# Beside more columns than this, thumbnails add mostly noise.
MOST_COLUMNS_BESIDE_PIXELS = 20
COMMON_CATEGORIES = 24
TEXT_TOPICS = 40

log = logging.getLogger("baseline")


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
