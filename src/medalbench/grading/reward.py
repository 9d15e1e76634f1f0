"""A Grade as one number from 0 to 1, for training."""

from itertools import pairwise

from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Grade

# The share of a small Kaggle leaderboard that lies behind the median, bronze, silver and gold.
_SHARES = (0.5, 0.6, 0.8, 0.9)


def reward_of(grade: Grade) -> float:
    """The share of the leaderboard that the submission beats, and 0 without a valid file.

    Without a leaderboard it rises through the thresholds. A grading error raises: it is no verdict on the agent.
    """
    if grade.status == "error":
        raise MedalbenchError(grade.message)
    if grade.score is None:
        return 0.0
    if grade.percentile is not None:
        return grade.percentile / 100
    sign = -1 if grade.is_lower_better else 1
    thresholds = (grade.median_threshold, grade.bronze_threshold, grade.silver_threshold, grade.gold_threshold)
    return _between_thresholds(sign * grade.score, [sign * bar for bar in thresholds if bar is not None])


def _between_thresholds(score: float, thresholds: list[float]) -> float:
    """Linear between the rising thresholds. Outside them it nears 0 and 1, so a better score always earns more."""
    median, gold = thresholds[0], thresholds[-1]
    scale = gold - median or abs(gold) or 1.0
    if score < median:
        return _SHARES[0] / (1 + (median - score) / scale)
    for (low, low_share), (high, high_share) in pairwise(zip(thresholds, _SHARES, strict=True)):
        if score < high:
            return low_share + (high_share - low_share) * (score - low) / (high - low)
    return 1 - (1 - _SHARES[-1]) / (1 + (score - gold) / scale)
