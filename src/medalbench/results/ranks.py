"""Each attempt's rank and percentile: on the competition's leaderboard, or among other runs' solutions."""

from collections import defaultdict
from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import replace

import msgspec

from medalbench.catalog import Catalog
from medalbench.competitions.medals import Leaderboard
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.data.layout import DataDir
from medalbench.results.evaluation import Evaluation, GradedAttempt, known_competition, refuse_mixed
from medalbench.results.figures import grades_with_thresholds


def with_ranks(evaluation: Evaluation, catalog: Catalog, data_dir: DataDir) -> Evaluation:
    """Rank each score anew where the leaderboard that set its thresholds is at hand, unless that has been done."""
    if evaluation.against or evaluation.with_leaderboard:
        return evaluation
    graded, leaderboards = grades_with_thresholds(evaluation), {}
    for name in evaluation.competitions:
        competition, grade = known_competition(catalog, name, evaluation.setup.edition), graded.get(name)
        with suppress(MedalbenchError):
            if competition and (leaderboard := competition.load_leaderboard(data_dir.locate(competition).private)):
                bars = competition.medal_rule(leaderboard.scores, competition.metric.lower_is_better)
                if not grade or (bars.gold, bars.bronze) == (grade.gold_threshold, grade.bronze_threshold):
                    leaderboards[name] = leaderboard
    return _on(evaluation, leaderboards)


def ranked_against(evaluation: Evaluation, others: Sequence[Evaluation]) -> Evaluation:
    """Rank among the valid solutions of the others. The evaluation's own are left out, if it is among them."""
    own = {_identity(evaluation, attempt) for attempt in evaluation.attempts}
    solutions: dict[str, list[float]] = defaultdict(list)
    lower_is_better, names = {}, []
    for other in (other.on(set(other.competitions) & set(evaluation.competitions)) for other in others):
        _refuse_other_test(evaluation, other)
        for attempt in other.attempts:
            if attempt.score is not None and not attempt.disqualified and _identity(other, attempt) not in own:
                solutions[attempt.competition_id].append(attempt.score)
                lower_is_better[attempt.competition_id] = attempt.is_lower_better
                names.append(other.setup.name)
    if not solutions:
        raise UsageError(
            f"--against holds no other valid solution of any competition in {evaluation.setup.name}.",
            "Name other runs on the same competitions.",
        )
    unranked = (msgspec.structs.replace(one, rank=None, teams=None, percentile=None) for one in evaluation.attempts)
    evaluation = replace(evaluation, attempts=tuple(unranked), against=tuple(dict.fromkeys(names)))
    return _on(evaluation, {name: Leaderboard(scores, lower_is_better[name]) for name, scores in solutions.items()})


def _identity(evaluation: Evaluation, attempt: GradedAttempt) -> Hashable:
    """The same for one attempt, also in a copy or an export of its run. A grade's time is exact to the microsecond."""
    stored = evaluation.stored.get(attempt.id)
    place = stored.directory.path.resolve() if stored else (evaluation.setup.sources, attempt.seed)
    has_exact_time = "." in attempt.created_at
    return attempt.competition_id, attempt.score, attempt.created_at if has_exact_time else place


def _refuse_other_test(evaluation: Evaluation, other: Evaluation) -> None:
    refuse_mixed([evaluation, other])
    names = f"{evaluation.setup.name} and {other.setup.name}"
    if evaluation.setup.scored_submissions != other.setup.scored_submissions:
        raise UsageError(f"{names} had different numbers of scored submissions.", "Leave one of them out.")
    for name in other.competitions:
        if len({side.data[name].data_digest for side in (evaluation, other) if name in side.data} - {None}) > 1:
            raise UsageError(f"{names} had different answers for {name}.", "Leave it out with a selection.")


def _on(evaluation: Evaluation, leaderboards: dict[str, Leaderboard]) -> Evaluation:
    """Without a leaderboard, a competition keeps its stored percentiles, if every score has one."""
    attempts = tuple(_ranked(attempt, leaderboards.get(attempt.competition_id)) for attempt in evaluation.attempts)
    ranked = {attempt.competition_id for attempt in attempts if attempt.percentile is not None}
    ranked -= {one.competition_id for one in attempts if one.percentile is None and one.score is not None}
    return replace(evaluation, attempts=attempts, with_leaderboard=frozenset([*leaderboards, *ranked]))


def _ranked(attempt: GradedAttempt, leaderboard: Leaderboard | None) -> GradedAttempt:
    if leaderboard:
        score = attempt.score
        rank, percentile = (None, 0.0) if score is None else (leaderboard.rank(score), leaderboard.percentile(score))
        attempt = msgspec.structs.replace(attempt, rank=rank, teams=leaderboard.teams, percentile=percentile)
    if attempt.disqualified:
        return msgspec.structs.replace(attempt, rank=None, percentile=None if attempt.percentile is None else 0.0)
    return attempt
