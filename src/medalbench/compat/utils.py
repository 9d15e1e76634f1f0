"""`mlebench.utils`."""

import json
import logging
from pathlib import Path
from typing import Any

from medalbench.core.text import read_typed_lines
from medalbench.grading.reference_format import timestamp

get_timestamp = timestamp


def get_logger(name: str, level: int = logging.INFO) -> logging.Logger:
    logger = logging.getLogger(name)
    logger.setLevel(level)
    return logger


def read_csv(*args: Any, **kwargs: Any) -> Any:
    """pandas' read_csv with exact floats. An empty file is an empty table."""
    import pandas as pd

    try:
        return pd.read_csv(*args, **{"float_precision": "round_trip"} | kwargs)
    except pd.errors.EmptyDataError:
        return pd.DataFrame()


def read_jsonl(file_path: str | Path, skip_commented_out_lines: bool = False) -> list[Any]:
    if skip_commented_out_lines:
        return [json.loads(line) for _, line in read_typed_lines(Path(file_path), "file")]
    with Path(file_path).open("rb") as lines:
        return list(map(json.loads, lines))


def load_answers(path_to_answers: Path) -> Any:
    return read_jsonl(path_to_answers) if Path(path_to_answers).suffix == ".jsonl" else read_csv(path_to_answers)
