"""Medals by Kaggle's progression table, as the MLE-bench paper applies it."""

from collections.abc import Sequence
from typing import Literal

import msgspec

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
