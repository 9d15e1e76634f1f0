"""Finding and reading the training and test tables, and writing the submission, whole or not at all."""

import logging
import os
import shutil
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from .task import CannotModelError, Column, Task

MOST_TRAINING_BYTES = 200 * 2**20
_ENDINGS = (".csv", ".tsv", ".csv.zip", ".tsv.zip", ".csv.gz")

log = logging.getLogger("baseline")


@dataclass(frozen=True)
class Tables:
    """Keys and labels are text, as their files spell them."""

    train: pd.DataFrame
    test: pd.DataFrame
    inputs: list[str]


def read_tables(task: Task, seed: int) -> Tables:
    test = read_test_rows(task)
    path = next(_tables_named(task, "train", "label"), None)
    if test is None or path is None:
        raise CannotModelError("there is no training table, or no table of the test rows")
    names = _header(path)
    inputs = [name for name in names if name in test and name not in task.names + task.key]
    as_text = {name: str for name in names if name not in inputs}
    share = MOST_TRAINING_BYTES / max(path.stat().st_size, MOST_TRAINING_BYTES)
    if share == 1:
        train = read_table(path, dtype=as_text, low_memory=False)
    else:
        chunks = read_table(path, dtype=as_text, chunksize=100_000)
        train = pd.concat((chunk.sample(frac=share, random_state=seed) for chunk in chunks), ignore_index=True)
    log.info("Read %d training rows from %s, and %d test rows.", len(train), path.name, len(test))
    return Tables(train, test, inputs)


def read_test_rows(task: Task) -> pd.DataFrame | None:
    """The test table where it has the sample's keys, or else those keys alone."""
    keys = read_table(task.sample, dtype=str)[task.key] if task.sample else None
    for path in _tables_named(task, "test"):
        if set(task.key) <= set(_header(path)):
            test = read_table(path, dtype=dict.fromkeys(task.key, str), low_memory=False)
            if keys is None or _sorted_rows(test[task.key]) == _sorted_rows(keys):
                return test
    return keys


def read_table(path: Path, **options: Any) -> Any:
    # Only an empty cell is missing: "None" and "NA" may be labels.
    separator = "\t" if ".tsv" in path.suffixes else ","
    return pd.read_csv(path, sep=separator, keep_default_na=False, na_values=[""], **options)


def _header(path: Path) -> list[str]:
    return list(read_table(path, nrows=0))


def _sorted_rows(keys: pd.DataFrame) -> list[list[str]]:
    return sorted(keys.fillna("").to_numpy().tolist())


def _tables_named(task: Task, *words: str) -> Iterator[Path]:
    """The tables with one of the words in their name, the plainest name first."""
    tables = [path for path in task.data.iterdir() if path.name.lower().endswith(_ENDINGS) and path != task.sample]
    for word in words:
        yield from sorted((path for path in tables if word in path.name.lower()), key=lambda p: (len(p.name), p))


def write_predictions(task: Task, test: pd.DataFrame, predictions: list[dict[str, Any]], path: Path) -> None:
    cells = {name: values for prediction in predictions for name, values in prediction.items()}
    draft = path.with_suffix(".tmp")
    pd.concat([test[task.key], pd.DataFrame(cells, index=test.index)], axis=1).to_csv(draft, index=False)
    draft.replace(path)


def write_fallback(task: Task, path: Path) -> None:
    """The sample submission or, without one, a constant for each test row."""
    if task.sample is None:
        if (test := read_test_rows(task)) is not None:
            write_predictions(task, test, [{column.name: _constant(task, column) for column in task.columns}], path)
    elif task.sample.suffix == ".csv":
        shutil.copyfile(task.sample, path)
    else:
        pd.read_csv(task.sample, dtype=str, keep_default_na=False).to_csv(path, index=False)


def refusal_of(path: Path) -> str | None:
    """The validator's reply, if it refuses the file."""
    reply = subprocess.run(["bash", os.environ["VALIDATE_SCRIPT"], path], capture_output=True, text=True).stdout
    return reply.strip() if "Submission invalid" in reply else None


def _constant(task: Task, column: Column) -> object:
    if column.kind not in ("number", "label"):
        return ""
    if (column.minimum, column.maximum) == (0, 1) and column.kind == "number":
        return 1 / max(len(task.columns), 2)
    return column.minimum or 0
