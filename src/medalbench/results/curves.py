"""The medal rate had every attempt been stopped early, at a time or at a cost."""

from collections import Counter
from collections.abc import Callable

import msgspec

from medalbench.results.evaluation import Evaluation, GradedAttempt
from medalbench.store.records import Snapshot


class Step(msgspec.Struct, frozen=True):
    """From `at` (seconds or dollars an attempt) to the next step, the rate is `any_medal` percent."""

    at: float
    any_medal: float


Curve = tuple[Step, ...]
Moment = GradedAttempt | Snapshot


def by_time(evaluation: Evaluation) -> Curve:
    return _curve(evaluation, lambda moment: moment.seconds or 0.0)


def by_cost(evaluation: Evaluation) -> Curve:
    """There is no curve if any tokens had no price."""
    if any(attempt.tokens and attempt.cost is None for attempt in evaluation.attempts):
        return ()
    return _curve(evaluation, lambda moment: moment.cost or 0.0)


def rate_at(curve: Curve, limit: float) -> float:
    return next(step.any_medal for step in reversed(curve) if step.at <= limit)


def _curve(evaluation: Evaluation, spent: Callable[[Moment], float]) -> Curve:
    """An attempt stands at its latest snapshot, not its best, and from its end on at its final grade."""
    end = max(map(spent, evaluation.attempts), default=0.0)
    if not end or not any(attempt.snapshots for attempt in evaluation.attempts):
        return ()
    changes: Counter[float] = Counter()
    for attempt in (attempt for attempt in evaluation.attempts if not attempt.disqualified):
        held = False
        moments: list[Moment] = [*attempt.snapshots, attempt]
        for moment in moments:
            if moment.any_medal != held:
                held = moment.any_medal
                changes[min(spent(moment), spent(attempt))] += 1 if held else -1
    steps, medals = [], 0
    for at in sorted({0.0, end, *(at for at, change in changes.items() if change)}):
        medals += changes[at]
        steps.append(Step(at, round(100 * medals / (len(evaluation.competitions) * evaluation.seeds), 2)))
    return tuple(steps)
