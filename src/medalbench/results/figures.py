"""The figures of an evaluation: the paper's rates, a row for each competition, and the scaling curves."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection

import msgspec
import numpy as np
from numpy.typing import NDArray

from medalbench.catalog import Catalog
from medalbench.competitions.facts import Facts
from medalbench.core.records import Grade, MedalSource
from medalbench.episode.records import Snapshot
from medalbench.results.evaluation import Evaluation, GradedAttempt, known_competition, thresholds_in
from medalbench.results.statistics import Outcomes, Rate, bootstrap_interval, rate
from medalbench.store.reader import read_if_whole
from medalbench.store.records import Progress, Result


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
    percentile: Rate | None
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
        percentile=mean_percentile(evaluation),
        interval=(round(interval[0], 2), round(interval[1], 2)) if interval else None,
        without_repairs=None if unrepaired == rates else unrepaired,
        without_leaks=None if leak_free == rates.any_medal else leak_free,
    )


def mean_percentile(evaluation: Evaluation) -> Rate | None:
    """Over the competitions that have a leaderboard. An attempt without a result counts 0."""
    shares = evaluation.percentiles()
    return rounded_rate(shares) if shares.size else None


def rounded_rate(won: Outcomes | NDArray[np.float64]) -> Rate:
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


class CompetitionRow(msgspec.Struct, frozen=True, kw_only=True):
    """`less_comparable` has the corrections that the human thresholds were set without."""

    id: str
    complexity: str | None
    category: str
    metric: str | None
    lower_is_better: bool
    gold_threshold: float | None
    silver_threshold: float | None
    bronze_threshold: float | None
    median_threshold: float | None
    medal_source: MedalSource
    teams: int | None
    any_medal: Rate
    percentile: Rate | None
    leaks: tuple[str, ...]
    less_comparable: tuple[str, ...]


def competition_rows(evaluation: Evaluation, catalog: Catalog) -> list[CompetitionRow]:
    """Thresholds are those that the attempts were graded by, so an unknown competition has a row too."""
    graded = grades_with_thresholds(evaluation)
    found_leaks: dict[str, list[str]] = defaultdict(list)
    for attempt in evaluation.attempts:
        found_leaks[attempt.competition_id] += attempt.known_leaks
    ranked = [name for name in evaluation.competitions if name in evaluation.with_leaderboard]
    shares = dict(zip(ranked, evaluation.percentiles(), strict=True))
    rows = []
    for name, won in zip(evaluation.competitions, evaluation.medals(), strict=True):
        competition = known_competition(catalog, name, evaluation.setup.edition)
        facts = competition.facts if competition else Facts()
        grade = graded.get(name)
        bars = thresholds_in(grade) if grade else facts.thresholds
        flaws = competition.open_flaws if competition else ()
        corrections = competition.flaws if competition and competition.edition != "v1" else ()
        sources = [(grade or facts).medal_source, facts.medal_source, evaluation.data.get(name, facts).medal_source]
        rows.append(
            CompetitionRow(
                id=name,
                complexity=facts.complexity,
                category=facts.category or "Other",
                metric=competition.metric.name if competition else None,
                lower_is_better=bool(bars and bars.lower_is_better),
                gold_threshold=bars.gold if bars else None,
                silver_threshold=bars.silver if bars else None,
                bronze_threshold=bars.bronze if bars else None,
                median_threshold=bars.median if bars else None,
                medal_source=next((source for source in sources if source != "kaggle"), "kaggle"),
                teams=grade.teams if grade else None,
                any_medal=rounded_rate(won[None, :]),
                percentile=rounded_rate(shares[name][None, :]) if name in shares else None,
                leaks=tuple(dict.fromkeys([*(flaw.text for flaw in flaws if flaw.kind == "leak"), *found_leaks[name]])),
                less_comparable=tuple(flaw.mended for flaw in corrections if flaw.mended and flaw.strains_thresholds),
            )
        )
    return rows


def grades_with_thresholds(evaluation: Evaluation) -> dict[str, Grade]:
    return {attempt.competition_id: attempt for attempt in evaluation.attempts if attempt.gold_threshold is not None}


class Used(msgspec.Struct, frozen=True, kw_only=True):
    """What all tries took, also those that were repeated. `cost` is None if any tokens had no price."""

    attempts: int
    tries: int
    seconds: float
    tokens: int
    cost: float | None


def used_by(evaluation: Evaluation) -> Used:
    chosen = set(evaluation.competitions)
    started = [one for one in evaluation.stored.values() if one.tries and one.competition_id in chosen]
    records: list[Result | Progress] = []
    for attempt in started:
        for number in range(1, attempt.tries + 1):
            if attempt.result and attempt.result.try_number == number:
                records.append(attempt.result)
                continue
            files = attempt.directory.try_dir(number)
            if record := read_if_whole(files.end, Result) or read_if_whole(files.progress, Progress):
                records.append(record)
    costs = [record.usage.cost for record in records if record.usage.tokens]
    return Used(
        attempts=len(started),
        tries=sum(attempt.tries for attempt in started),
        seconds=round(sum(record.seconds for record in records), 3),
        tokens=sum(record.usage.tokens for record in records),
        cost=None if None in costs else round(sum(cost or 0 for cost in costs), 10),
    )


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
