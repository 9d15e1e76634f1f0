"""A sweep's file: one RunConfig, and a matrix of values that makes several from it."""

import hashlib
import itertools
import math
import re
from collections.abc import Mapping
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.runner.config import RunConfig, field_named, read_options

MOST_RUNS = 1000


def read_sweep(path: Path, overrides: RunConfig) -> dict[str, RunConfig]:
    """Each run's options, by the name of its folder. The last key of the matrix changes fastest."""
    options = {"matrix" if key.lower() == "matrix" else key: value for key, value in read_options(path).items()}
    try:
        matrix = _checked(options.pop("matrix", None), overrides)
        base = RunConfig.from_mapping(options).overridden_by(overrides)
        cells = [dict(zip(matrix, values, strict=True)) for values in itertools.product(*matrix.values())]
        configs = {_folder_name(cell): base.overridden_by(_as_config(cell)) for cell in cells}
    except UsageError as error:
        raise UsageError(f"{path}: {error.cause}", error.next_step) from error
    if len(set(configs.values())) < len(cells):
        raise UsageError(f"{path}: The matrix has a value twice.", "List each once; `seeds` repeats attempts.")
    return configs


def _checked(matrix: object, overrides: RunConfig) -> dict[str, list[object]]:
    example = "Write `matrix:`, and below it a list for each key that varies, like `  model: [small, large]`."
    if not isinstance(matrix, dict) or not matrix or None in matrix:
        raise UsageError("There is no matrix.", example)
    # `set: {lr: [1, 2]}` is another way to write `set.lr: [1, 2]`.
    nested = matrix.pop("set") if isinstance(matrix.get("set"), Mapping) else {}
    matrix |= {f"set.{name}": values for name, values in nested.items()}
    for key, values in matrix.items():
        if not isinstance(values, list) or not values:
            raise UsageError(f"The matrix gives no list of values for {key}.", example)
        name = key if key.startswith("set.") else field_named(key)
        if name in ("out", *overrides.given(), *(f"set.{pair.partition('=')[0]}" for pair in overrides.settings)):
            raise UsageError(f"{key} is set by a flag, so the matrix cannot vary it.", "Leave one of them out.")
    if (count := math.prod(map(len, matrix.values()))) > MOST_RUNS:
        raise UsageError(f"The matrix makes {count:,} runs, and a sweep holds {MOST_RUNS:,}.", "List fewer values.")
    return matrix


def _as_config(cell: Mapping[str, object]) -> RunConfig:
    settings = {key.removeprefix("set."): value for key, value in cell.items() if key.startswith("set.")}
    others = {key: value for key, value in cell.items() if not key.startswith("set.")}
    return RunConfig.from_mapping(others).overridden_by(RunConfig.from_mapping({"set": settings}))


def _folder_name(cell: Mapping[str, object]) -> str:
    """It follows from the values alone, so that a matrix can gain values and keep its runs."""
    exact = ",".join(f"{key.removeprefix('set.')}={'default' if v is None else v}" for key, v in sorted(cell.items()))
    plain = re.sub(r"[^A-Za-z0-9.,=+_-]+", "-", exact)[:100]
    return plain if plain == exact else f"{plain.strip('-')}-{hashlib.sha256(exact.encode()).hexdigest()[:6]}"
