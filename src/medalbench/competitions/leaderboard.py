"""A competition's leaderboard, and the place that a score would take on it."""

import csv
from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError


class Leaderboard:
    def __init__(self, scores: Iterable[float], lower_is_better: bool) -> None:
        # Best first.
        self.scores = sorted(scores, reverse=not lower_is_better)
        self._sign = 1 if lower_is_better else -1

    @property
    def teams(self) -> int:
        return len(self.scores)

    def rank(self, score: float) -> int:
        """The place that the score would take. It shares a place with teams of the same score."""
        return bisect_left(self.scores, self._cost(score), key=self._cost) + 1

    def percentile(self, score: float) -> float:
        """The share of the scores that are worse, ties counting half, from 0 to 100."""
        better, not_worse = self.rank(score) - 1, bisect_right(self.scores, self._cost(score), key=self._cost)
        return 100 * (2 * self.teams - better - not_worse) / (2 * self.teams)

    def _cost(self, score: float) -> float:
        return self._sign * score


def kaggle_scores(competition_id: str) -> list[float]:
    """The scores of a Kaggle competition's private leaderboard, best first. They ship with the package."""
    path = Path(__file__).with_name("leaderboards") / f"{competition_id}.json"
    return msgspec.json.decode(path.read_bytes(), type=list[float])


def read_scores(path: Path) -> list[float]:
    """The column `score` of a CSV file."""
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
