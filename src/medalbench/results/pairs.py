"""Several results tested in pairs, with a correction for the number of tests."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations
from math import comb

import msgspec

from medalbench.results.evaluation import Evaluation
from medalbench.results.statistics import PairedTest, holm, paired_difference, paired_shares

# With more results than this, each is tested only against the best.
MOST_IN_ALL_PAIRS = 8


class Pair(msgspec.Struct, frozen=True, kw_only=True):
    """B minus A on the competitions that both have. Each test stands alone; the two `_p` are corrected."""

    a: str
    b: str
    competitions: int
    any_medal: PairedTest
    any_medal_p: float
    percentile: PairedTest | None
    percentile_p: float | None


def tested_pairs(evaluations: Sequence[Evaluation]) -> list[Pair]:
    """Results on different variants of the task are not tested."""
    chosen: Iterable[tuple[Evaluation, ...]] = combinations(evaluations, 2)
    tests = 0
    if len(evaluations) > MOST_IN_ALL_PAIRS:
        # The data chose the best, so the correction is still for all pairs.
        best = max(evaluations, key=lambda one: (not one.setup.variant, one.medals().mean(), one.percentiles().sum()))
        chosen = [(best, other) for other in evaluations if other is not best]
        tests = comb(len(evaluations), 2) * (2 if best.with_leaderboard else 1)
    found = []
    for a, b in (paired(*pair) for pair in chosen):
        if a.competitions and a.setup.variant == b.setup.variant:
            percentile = rounded(paired_shares(a.percentiles(), b.percentiles())) if a.with_leaderboard else None
            found.append((a, b, rounded(paired_difference(a.medals(), b.medals())), percentile))
    corrected = iter(holm([test.p_value for _, _, *both in found for test in both if test], tests))
    return [
        Pair(
            a=a.setup.name,
            b=b.setup.name,
            competitions=len(a.competitions),
            any_medal=medal,
            any_medal_p=next(corrected),
            percentile=percentile,
            percentile_p=next(corrected) if percentile else None,
        )
        for a, b, medal, percentile in found
    ]


def paired(a: Evaluation, b: Evaluation) -> tuple[Evaluation, Evaluation]:
    """Both on the competitions that they share. A competition has percentiles only if every score in it has one."""
    shared = set(a.competitions) & set(b.competitions)
    unranked = {
        one.competition_id for one in a.attempts + b.attempts if one.score is not None and one.percentile is None
    }
    ranked = (a.with_leaderboard | b.with_leaderboard) & shared - unranked
    return replace(a.on(shared), with_leaderboard=ranked), replace(b.on(shared), with_leaderboard=ranked)


def rounded(test: PairedTest) -> PairedTest:
    return PairedTest(
        difference=round(test.difference, 2),
        interval=(round(test.interval[0], 2), round(test.interval[1], 2)),
        p_value=test.p_value,
        significant=test.significant,
    )
