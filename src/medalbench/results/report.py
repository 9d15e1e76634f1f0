"""A report: every figure of the paper for one evaluation."""

from bisect import bisect_left
from collections.abc import Collection, Iterator, Mapping, Sequence

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.text import counted
from medalbench.results.competitions import CompetitionRow, competition_rows
from medalbench.results.curves import Curve, by_cost, by_time
from medalbench.results.evaluation import Evaluation, GradedAttempt
from medalbench.results.notes import Note, notes_on
from medalbench.results.published import PUBLISHED, PublishedRow
from medalbench.results.rates import Figures, figures_of
from medalbench.results.setup import Setup
from medalbench.results.statistics import pass_at_k

FORMAT_VERSION = 1
PAPER_SUITES = {"low": "Low", "medium": "Medium", "high": "High", "split75": "All"}
_OTHER_SUITES = {"dev": "Dev", "systemcard": "System card", "starter": "Starter suite"}

Leaderboards = Mapping[str, Sequence[float]]


class Gap(msgspec.Struct, frozen=True):
    competition_id: str
    seed: int


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """What `report --json` prints. Rates are percentages.

    `suites["all"]` covers every competition of the report. A suite's own name is a key only where the suite is whole;
    otherwise its key is `part-of-NAME`. `beside` has the reports of further runs that were named.
    """

    format_version: int = FORMAT_VERSION
    setup: Setup
    seeds: int
    suites: dict[str, Figures]
    categories: dict[str, Figures]
    pass_at_k: dict[str, float]
    by_time: Curve
    by_cost: Curve
    notes: tuple[Note, ...]
    published: tuple[PublishedRow, ...]
    competitions: tuple[CompetitionRow, ...]
    missing_attempts: tuple[Gap, ...]
    attempts: tuple[GradedAttempt, ...]
    beside: tuple["Report", ...] = ()


def summarise(evaluation: Evaluation, catalog: Catalog, leaderboards: Leaderboards | None = None) -> Report:
    """`leaderboards` has every team's score, for the competitions whose attempts should get a rank."""
    leaderboards = leaderboards or {}
    rows = competition_rows(evaluation, catalog, {name: len(scores) for name, scores in leaderboards.items()})
    leaking = {row.id for row in rows if row.leaks}
    suites = {
        key: figures_of(evaluation.on(ids), label, leaking)
        for key, label, ids in _suites(evaluation.competitions, catalog)
    }
    categories = {
        name: figures_of(evaluation.on(row.id for row in rows if row.category == name), name, leaking)
        for name in sorted({row.category for row in rows})
    }
    comparable = evaluation.setup.edition == "v1" and not evaluation.setup.split_key_digests
    medals = evaluation.medals()
    ranked = (_ranked(attempt, leaderboards.get(attempt.competition_id)) for attempt in evaluation.attempts)
    return Report(
        setup=evaluation.setup,
        seeds=evaluation.seeds,
        suites=suites,
        categories=categories,
        pass_at_k={str(k): round(pass_at_k(medals, k), 2) for k in range(1, evaluation.seeds + 1)},
        by_time=by_time(evaluation),
        by_cost=by_cost(evaluation),
        notes=tuple(notes_on(evaluation, rows)),
        published=PUBLISHED if comparable and suites.keys() & PAPER_SUITES else (),
        competitions=tuple(rows),
        missing_attempts=tuple(Gap(*place) for place in evaluation.gaps()),
        attempts=tuple(sorted(ranked, key=lambda attempt: attempt.place)),
    )


def _suites(competitions: Collection[str], catalog: Catalog) -> Iterator[tuple[str, str, Collection[str]]]:
    """The key, label and competitions of each set that gets figures."""
    here, whole_label = set(competitions), counted(len(competitions), "competition")
    for name, label in (PAPER_SUITES | _OTHER_SUITES).items():
        suite = set(catalog.suite(name))
        if suite == here:
            whole_label = label
        if suite == here or (suite <= here and name != "systemcard"):
            yield name, label, suite
        elif name in ("low", "medium", "high") and (part := suite & here):
            yield f"part-of-{name}", f"{len(part)} of {label}'s {len(suite)}", part
    yield "all", whole_label, here


def _ranked(attempt: GradedAttempt, scores: Sequence[float] | None) -> GradedAttempt:
    """The place that the score would have taken. It shares a place with teams of the same score."""
    if attempt.disqualified:
        return msgspec.structs.replace(attempt, rank=None)
    if not scores or attempt.score is None:
        return attempt
    sign = -1 if attempt.is_lower_better else 1
    ahead = bisect_left(scores, -sign * attempt.score, key=lambda score: -sign * score)
    return msgspec.structs.replace(attempt, rank=ahead + 1)
