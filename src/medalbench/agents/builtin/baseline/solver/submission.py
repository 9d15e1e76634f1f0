"""Writing the submission, whole or not at all."""

import os
import shutil
import subprocess
from pathlib import Path
from typing import Any

import pandas as pd

from .tables import read_test_rows
from .task import Column, Task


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
