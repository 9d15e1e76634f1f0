"""What the catalog and the data directory add to the grades: flaws, categories and leaderboards."""

from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING

import msgspec

from medalbench.catalog import Catalog
from medalbench.competitions.facts import Facts
from medalbench.competitions.medals import thresholds_of
from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Grade, MedalSource
from medalbench.data.layout import DataDir
from medalbench.results.evaluation import Evaluation
from medalbench.results.rates import rounded_rate
from medalbench.results.statistics import Rate

if TYPE_CHECKING:
    from medalbench.competitions.competition import Competition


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
    leaks: tuple[str, ...]
    less_comparable: tuple[str, ...]


def competition_rows(evaluation: Evaluation, catalog: Catalog, teams: Mapping[str, int]) -> list[CompetitionRow]:
    """Thresholds are those that the attempts were graded by, so an unknown competition has a row too."""
    graded = _grades_with_thresholds(evaluation)
    rows = []
    for name, won in zip(evaluation.competitions, evaluation.medals(), strict=True):
        competition = _known(catalog, name, evaluation)
        facts = competition.facts if competition else Facts()
        grade = graded.get(name) or _ungraded(name, facts)
        corrections = competition.flaws if competition and competition.edition != "v1" else ()
        sources = [grade.medal_source, facts.medal_source, evaluation.data.get(name, facts).medal_source]
        rows.append(
            CompetitionRow(
                id=name,
                complexity=facts.complexity,
                category=facts.category or "Other",
                metric=competition.metric.name if competition else None,
                lower_is_better=grade.is_lower_better,
                gold_threshold=grade.gold_threshold,
                silver_threshold=grade.silver_threshold,
                bronze_threshold=grade.bronze_threshold,
                median_threshold=grade.median_threshold,
                medal_source=next((source for source in sources if source != "kaggle"), "kaggle"),
                teams=teams.get(name),
                any_medal=rounded_rate(won[None, :]),
                leaks=tuple(flaw.text for flaw in competition.open_flaws if flaw.kind == "leak") if competition else (),
                less_comparable=tuple(flaw.mended for flaw in corrections if flaw.mended and flaw.strains_thresholds),
            )
        )
    return rows


def leaderboards_at_hand(evaluation: Evaluation, catalog: Catalog, data_dir: DataDir) -> dict[str, list[float]]:
    """Each competition's scores, best first, where the leaderboard that it was graded by is at hand."""
    found = {}
    for name, grade in _grades_with_thresholds(evaluation).items():
        if competition := _known(catalog, name, evaluation):
            with suppress(MedalbenchError):
                if not (leaderboard := competition.load_leaderboard(data_dir.locate(competition).private)):
                    continue
                bars = thresholds_of(leaderboard.scores, grade.is_lower_better)
                if (bars.gold, bars.bronze) == (grade.gold_threshold, grade.bronze_threshold):
                    found[name] = leaderboard.scores
    return found


def _grades_with_thresholds(evaluation: Evaluation) -> dict[str, Grade]:
    return {attempt.competition_id: attempt for attempt in evaluation.attempts if attempt.gold_threshold is not None}


def _known(catalog: Catalog, name: str, evaluation: Evaluation) -> "Competition | None":
    """A user's competition that has gone, or no longer loads, must not keep its results from being read."""
    if name in catalog:
        with suppress(MedalbenchError):
            return catalog.get(name, evaluation.setup.edition)
    return None


def _ungraded(name: str, facts: Facts) -> Grade:
    bars = facts.thresholds
    return Grade(
        competition_id=name,
        status="missing",
        is_lower_better=bool(bars and bars.lower_is_better),
        gold_threshold=bars.gold if bars else None,
        silver_threshold=bars.silver if bars else None,
        bronze_threshold=bars.bronze if bars else None,
        median_threshold=bars.median if bars else None,
    )
