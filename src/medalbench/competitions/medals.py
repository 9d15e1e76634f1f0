"""A leaderboard, a score's place on it, and medals by Kaggle's progression table as the MLE-bench paper applies it."""

import csv
from bisect import bisect_left, bisect_right
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Literal

import msgspec

from medalbench.core.errors import MedalbenchError

Medal = Literal["gold", "silver", "bronze"]


class Thresholds(msgspec.Struct, frozen=True):
    gold: float
    silver: float
    bronze: float
    median: float
    lower_is_better: bool
    teams: int | None = None

    def medal_for(self, score: float) -> Medal | None:
        """The best medal whose threshold the score reaches; equalling one wins it."""
        bars: dict[Medal, float] = {"gold": self.gold, "silver": self.silver, "bronze": self.bronze}
        return next((medal for medal, bar in bars.items() if not self._beats(bar, score)), None)

    def is_above_median(self, score: float) -> bool:
        return self._beats(score, self.median)

    def _beats(self, score: float, other: float) -> bool:
        return score < other if self.lower_is_better else score > other


def medal_places(teams: int) -> tuple[int, int, int]:
    """The last place that wins gold, silver and bronze."""
    if teams < 100:
        places = teams // 10, teams // 5, teams * 2 // 5
    elif teams < 250:
        places = 10, teams // 5, teams * 2 // 5
    elif teams < 1000:
        places = 10 + teams // 500, 50, 100
    else:
        places = 10 + teams // 500, teams // 20, teams // 10
    gold, silver, bronze = (max(1, place) for place in places)
    return gold, silver, bronze


def thresholds_of(scores: Sequence[float], lower_is_better: bool) -> Thresholds:
    """The thresholds of a leaderboard whose scores are listed best first."""
    import statistics

    gold, silver, bronze = (scores[place - 1] for place in medal_places(len(scores)))
    return Thresholds(gold, silver, bronze, statistics.median(scores), lower_is_better, len(scores))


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
