"""The columns of the paper's results table, for a set of competitions."""

from collections.abc import Callable, Collection

import msgspec

from medalbench.results.evaluation import Evaluation, GradedAttempt
from medalbench.results.statistics import Outcomes, Rate, bootstrap_interval, rate


class Rates(msgspec.Struct, frozen=True, kw_only=True):
    submission_exists: Rate
    valid_submission: Rate
    above_median: Rate
    bronze_medal: Rate
    silver_medal: Rate
    gold_medal: Rate
    any_medal: Rate


class Figures(Rates, frozen=True, kw_only=True):
    """`interval` is the bootstrap over competitions for `any_medal`. The last two are None if they change nothing."""

    label: str
    competitions: int
    interval: tuple[float, float] | None
    without_repairs: Rates | None
    without_leaks: Rate | None


def figures_of(evaluation: Evaluation, label: str, leaking: Collection[str]) -> Figures:
    rates = _rates(evaluation, lambda _: True)
    repaired = any(attempt.repaired for attempt in evaluation.attempts)
    unrepaired = _rates(evaluation, lambda attempt: not attempt.repaired) if repaired else rates
    leak_free = rounded_rate(evaluation.grid(lambda attempt: attempt.won and attempt.competition_id not in leaking))
    interval = bootstrap_interval(evaluation.medals())
    return Figures(
        **msgspec.structs.asdict(rates),
        label=label,
        competitions=len(evaluation.competitions),
        interval=(round(interval[0], 2), round(interval[1], 2)) if interval else None,
        without_repairs=None if unrepaired == rates else unrepaired,
        without_leaks=None if leak_free == rates.any_medal else leak_free,
    )


def rounded_rate(won: Outcomes) -> Rate:
    exact = rate(won)
    return Rate(round(exact.mean, 2), None if exact.sem is None else round(exact.sem, 2))


def _rates(evaluation: Evaluation, readable: Callable[[GradedAttempt], bool]) -> Rates:
    """A disqualified attempt keeps its valid submission, and loses its place on the leaderboard."""
    valid = evaluation.grid(lambda attempt: attempt.valid_submission and readable(attempt))
    placed = evaluation.grid(lambda attempt: not attempt.disqualified and readable(attempt))
    return Rates(
        submission_exists=rounded_rate(evaluation.grid(lambda attempt: attempt.submission_exists)),
        valid_submission=rounded_rate(valid),
        above_median=rounded_rate(placed & evaluation.grid(lambda attempt: attempt.above_median)),
        bronze_medal=rounded_rate(placed & evaluation.grid(lambda attempt: attempt.bronze_medal)),
        silver_medal=rounded_rate(placed & evaluation.grid(lambda attempt: attempt.silver_medal)),
        gold_medal=rounded_rate(placed & evaluation.grid(lambda attempt: attempt.gold_medal)),
        any_medal=rounded_rate(placed & evaluation.grid(lambda attempt: attempt.any_medal)),
    )
