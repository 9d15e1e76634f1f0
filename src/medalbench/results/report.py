"""A report: every figure of the paper for one evaluation."""

from collections.abc import Collection, Iterator
from datetime import date

import msgspec

from medalbench.catalog import Catalog
from medalbench.catalog.lookup import GENERATED_STARTER
from medalbench.core.records import AttemptId
from medalbench.core.text import counted
from medalbench.data.layout import DataDir
from medalbench.results.evaluation import Evaluation, GradedAttempt, known_competition, refuse_sequential
from medalbench.results.figures import (
    CompetitionRow,
    Curve,
    Figures,
    Used,
    by_cost,
    by_time,
    competition_rows,
    figures_of,
    used_by,
)
from medalbench.results.notes import Note, notes_on
from medalbench.results.pairs import Pair
from medalbench.results.ranks import with_ranks
from medalbench.results.setup import Setup
from medalbench.results.statistics import Rate, pass_at_k

FORMAT_VERSION = 1
PAPER_SUITES = {"low": "Low", "medium": "Medium", "high": "High", "split75": "All"}
# The keys in `suites` of the sides of a cut-off, and their labels.
PERIODS = {"after": "Closed after {}", "before": "Closed by {}", "undated": "No end date"}
_OTHER_SUITES = {"dev": "Dev", "systemcard": "System card", "starter": "Starter suite"}

# The leaderboard's top rows of April 2026, and landmarks: the mean and standard error for each of the paper's suites.
_PUBLISHED = (
    ("Famou-Agent 2.0", "Gemini-3-Pro-Preview", "2026-02-23", (80.3, 64.04, 42.22, 64.44), (1.52, 2.32, 2.22, 1.18)),
    ("AIBuildAI", "Claude-Opus-4.6", "2026-03-06", (77.27, 61.4, 46.67, 63.11), (0.0, 0.88, 0.0, 0.44)),
    ("CAIR MARS+", "Gemini-3-Pro-Preview", "2026-02-17", (78.79, 60.53, 44.44, 62.67), (1.52, 1.52, 2.22, 0.77)),
    ("AIDE", "o1-preview", "2024-10-08", (35.91, 8.45, 11.67, 17.12), (1.86, 0.43, 1.27, 0.61)),
    ("AIDE", "gpt-4o-2024-08-06", "2024-10-08", (18.55, 3.06, 8.15, 8.63), (1.26, 0.33, 0.84, 0.54)),
    ("OpenHands", "gpt-4o-2024-08-06", "2024-10-08", (12.12, 1.75, 2.22, 4.89), (1.52, 0.88, 2.22, 0.44)),
    ("MLAB", "gpt-4o-2024-08-06", "2024-10-08", (4.55, 0.0, 0.0, 1.6), (0.86, 0.0, 0.0, 0.27)),
)


class PublishedRow(msgspec.Struct, frozen=True):
    """Any-medal rates from the leaderboard in openai/mle-bench's README, at 24 hours an attempt on edition v1."""

    agent: str
    model: str
    date: str
    suites: dict[str, Rate]


class Report(msgspec.Struct, frozen=True, kw_only=True):
    """What `report --json` prints. Rates are percentages.

    `suites["all"]` covers every competition of the report. A suite's own name is a key only where the suite is whole;
    otherwise its key is `part-of-NAME`. `beside` has the reports of further runs that were named, and `pairs` the
    tests between them all. `against` names the results among whose solutions the ranks and percentiles are.
    """

    format_version: int = FORMAT_VERSION
    setup: Setup
    seeds: int
    seed_numbers: tuple[int, ...]
    used: Used
    against: tuple[str, ...]
    suites: dict[str, Figures]
    categories: dict[str, Figures]
    pass_at_k: dict[str, float]
    by_time: Curve
    by_cost: Curve
    notes: tuple[Note, ...]
    published: tuple[PublishedRow, ...]
    competitions: tuple[CompetitionRow, ...]
    missing_attempts: tuple[AttemptId, ...]
    attempts: tuple[GradedAttempt, ...]
    beside: tuple["Report", ...] = ()
    pairs: tuple[Pair, ...] = ()


def summarise(
    evaluation: Evaluation, catalog: Catalog, data_dir: DataDir | None = None, after: date | None = None
) -> Report:
    """`data_dir` has the leaderboards of the user's own competitions. `after` is a model's cut-off."""
    refuse_sequential(evaluation.setup)
    evaluation = with_ranks(evaluation, catalog, data_dir or DataDir.at())
    rows = competition_rows(evaluation, catalog)
    leaking = {row.id for row in rows if row.leaks}
    suites = {
        key: figures_of(evaluation.on(ids), label, leaking)
        for key, label, ids in [*_periods(evaluation, catalog, after), *_suites(evaluation, catalog)]
    }
    categories = {
        name: figures_of(evaluation.on(row.id for row in rows if row.category == name), name, leaking)
        for name in sorted({row.category for row in rows})
    }
    comparable = evaluation.setup.edition == "v1" and not evaluation.setup.split_key_digests
    comparable = comparable and not evaluation.setup.variant
    comparable = comparable and not any(attempt.unverified for attempt in evaluation.attempts)
    medals = evaluation.medals()
    return Report(
        setup=evaluation.setup,
        seeds=evaluation.seeds,
        seed_numbers=evaluation.seed_numbers,
        used=used_by(evaluation),
        against=evaluation.against,
        suites=suites,
        categories=categories,
        pass_at_k={str(k): round(pass_at_k(medals, k), 2) for k in range(1, evaluation.seeds + 1)},
        by_time=by_time(evaluation),
        by_cost=by_cost(evaluation),
        notes=tuple(notes_on(evaluation, rows)),
        published=tuple(_published()) if comparable and suites.keys() & PAPER_SUITES else (),
        competitions=tuple(rows),
        missing_attempts=tuple(evaluation.gaps()),
        attempts=tuple(sorted(evaluation.attempts, key=lambda attempt: attempt.id)),
    )


def _suites(evaluation: Evaluation, catalog: Catalog) -> Iterator[tuple[str, str, Collection[str]]]:
    """The key, label and competitions of each set that gets figures."""
    here, whole_label = set(evaluation.competitions), counted(len(evaluation.competitions), "competition")
    of_first_release = evaluation.setup.versions.get("medalbench", "").startswith("0.1.")
    for name, label in (PAPER_SUITES | _OTHER_SUITES).items():
        suite = set(catalog.suite(name))
        if of_first_release and here.isdisjoint(GENERATED_STARTER):
            suite -= set(GENERATED_STARTER)  # Runs and bundles of 0.1.0 have the starter suite without them.
        if suite == here:
            whole_label = label
        if suite == here or (suite <= here and name != "systemcard"):
            yield name, label, suite
        elif name in ("low", "medium", "high") and (part := suite & here):
            yield f"part-of-{name}", f"{len(part)} of {label}'s {len(suite)}", part
    yield "all", whole_label, here


def _periods(evaluation: Evaluation, catalog: Catalog, after: date | None) -> Iterator[tuple[str, str, list[str]]]:
    """The key, label and competitions of each side of a cut-off. What was generated from a secret is after any."""

    def period_of(name: str) -> str:
        competition = known_competition(catalog, name, evaluation.setup.edition)
        if competition and competition.facts.medal_source == "generated" and name not in GENERATED_STARTER:
            return "after"
        if not competition or not competition.facts.ended:
            return "undated"
        return "after" if competition.facts.ended > str(after) else "before"

    periods = {name: period_of(name) for name in evaluation.competitions} if after else {}
    for key, label in PERIODS.items():
        if ids := [name for name, period in periods.items() if period == key]:
            yield key, f"{label.format(after)} ({len(ids)})", ids


def _published() -> Iterator[PublishedRow]:
    for agent, model, day, means, errors in _PUBLISHED:
        yield PublishedRow(agent, model, day, dict(zip(PAPER_SUITES, map(Rate, means, errors), strict=True)))
