"""A leaderboard file: CSV with a column `score`, best first."""

import csv
from pathlib import Path

from medalbench.core.errors import MedalbenchError


def read_scores(path: Path) -> list[float]:
    try:
        with path.open(encoding="utf-8", newline="") as file:
            scores = [float(row["score"]) for row in csv.DictReader(file)]
    except (OSError, KeyError, ValueError, TypeError) as error:
        raise MedalbenchError(
            f"The leaderboard {path} cannot be read ({error}).", "It needs a column `score` of numbers, best first."
        ) from error
    if not scores:
        raise MedalbenchError(f"The leaderboard {path} has no rows.", "It needs at least one score.")
    return scores
