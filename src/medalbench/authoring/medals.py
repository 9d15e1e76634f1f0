"""Medal thresholds that a user states, or that follow from a leaderboard or from the ladder."""

import math
import re
import statistics
from collections.abc import Sequence
from dataclasses import astuple, dataclass, fields
from pathlib import Path

from medalbench.authoring.metrics import SCORINGS, find_scoring
from medalbench.competitions.medals import Thresholds
from medalbench.competitions.metric import Metric
from medalbench.core.errors import UsageError
from medalbench.core.text import fold, listed
from medalbench.data.tables.reading import read_sheet
from medalbench.data.tables.sheet import Sheet
from medalbench.data.tables.spelling import Decimal, looks_numeric, respell_numbers

_EXAMPLE = "Write them like gold=0.95,silver=0.9,bronze=0.85,median=0.8."
# Scores are rounded to this.
_SCORE_STEP = 1e-5
_NOT_SCORES = re.compile(r"(?i)rank|place|position|entries|count|(^|[^a-z])id$|teamid|^#$|^no\.?$")


@dataclass(frozen=True)
class Medals:
    """The score that wins each medal, and the one that an attempt must beat to be above the median."""

    gold: float
    silver: float
    bronze: float
    median: float


def parse_medals(text: str) -> Medals:
    """From `gold=0.9, silver=0.8, bronze=0.7, median=0.6` in any order, or those four numbers in this one."""
    names = [field.name for field in fields(Medals)]
    words = re.sub(r"\s*[=:]\s*", "=", text.lower()).replace(",", " ").replace(";", " ").split()
    pairs = [word.partition("=")[::2] for word in words] if "=" in "".join(words) else zip(names, words, strict=False)
    try:
        scores = {name: float(number) for name, number in pairs}
    except ValueError:
        scores = {}
    if len(words) != len(names) or scores.keys() != set(names):
        raise UsageError(f"The thresholds {text!r} are not a gold, silver, bronze and median score.", _EXAMPLE)
    return Medals(**scores)


def thresholds_from(medals: Medals, metric: Metric) -> Thresholds:
    scores = list(astuple(medals))
    lowest, highest = _bounds(metric)
    for score in scores:
        if not math.isfinite(score) or not lowest <= score <= highest:
            raise UsageError(f"The threshold {score:g} is not a score that {metric.name} can give.", _EXAMPLE)
    if scores != sorted(scores, reverse=not metric.lower_is_better):
        better = "lower" if metric.lower_is_better else "higher"
        raise UsageError(
            f"The thresholds {', '.join(f'{score:g}' for score in scores)} are out of order: "
            f"for {metric.name}, {better} is better.",
            "Gold must be at least as good as silver, silver as bronze, and bronze as the median.",
        )
    return Thresholds(medals.gold, medals.silver, medals.bronze, medals.median, metric.lower_is_better)


def read_leaderboard(
    path: Path, metric: Metric, decimal: Decimal | None = None, encoding: str | None = None
) -> list[float]:
    """The scores of a table with a row for each team, best first."""
    return sorted(leaderboard_rows(path, metric, decimal, encoding), reverse=not metric.lower_is_better)


def leaderboard_rows(path: Path, metric: Metric, decimal: Decimal | None, encoding: str | None) -> list[float]:
    """The scores in the file's own order."""
    sheet = read_sheet(path, "score", encoding=encoding)
    name = _score_column(sheet, metric)
    if "hasScore" in sheet.cells.columns:  # Kaggle lists the teams without one too.
        sheet = sheet.without_rows(sheet.cells["hasScore"].eq_missing("False"), "without a score")
    sheet = respell_numbers(sheet, decimal, kept_as_text=set(sheet.cells.columns) - {name})
    scores = sheet.cells[name].cast(float, strict=False)
    sheet.refuse(
        name,
        ~looks_numeric(sheet.cells[name]).fill_null(False),
        "is not a number",
        "Fix that score, or remove its row.",
    )
    sheet.refuse(name, scores.is_null(), "is spelled unlike the other scores", "Write them all with a decimal point.")
    sheet.refuse(
        name,
        ~scores.is_between(*_bounds(metric)),
        f"is not a score that {metric.name} can give",
        "Check the metric, and write a percentage as a fraction: 0.95 for 95%.",
    )
    if scores.is_empty():
        raise UsageError(f"The leaderboard {path} has no scores.", "It needs a row for each team.")
    return scores.to_list()


def _score_column(sheet: Sheet, metric: Metric) -> str:
    names = sheet.cells.columns
    scoring = find_scoring(metric.name)
    titles = set(map(fold, ("score", metric.name, *(scoring.other_names if scoring else ()))))
    numeric = [name for name in names if not _NOT_SCORES.search(name) and looks_numeric(sheet.cells[name]).any()]
    found = [name for name in names if fold(name) in titles] or numeric
    # Without a header, the first score would pass for the column's name.
    if len(found) != 1 or re.fullmatch(r"[\d.,%+-]+", found[0]):
        raise UsageError(
            f"It is not clear which column of {sheet.name} has the scores: it has {listed(names)}.",
            "Give that column the heading `score`.",
        )
    return found[0]


def _bounds(metric: Metric) -> tuple[float, float]:
    known = (each for each in SCORINGS if metric.name in (each.metric.name, each.over(2).name))
    scoring = next((each for each in known if metric == each.metric or metric.name != each.metric.name), None)
    return scoring.bounds if scoring else (-math.inf, math.inf)


def ladder_thresholds(scores: Sequence[float], lower_is_better: bool, bounds: tuple[float, float]) -> Thresholds:
    """Gold beats the whole ladder. Silver reaches its second place, and bronze its fourth: past three ensembles.

    The last place is the better of a constant and the sample submission, and every medal must beat that.
    """
    step = -_SCORE_STEP if lower_is_better else _SCORE_STEP
    gold, least = (min(max(round(score + step, 5), bounds[0]), bounds[1]) for score in (scores[0], scores[-1]))
    harder = min if lower_is_better else max
    silver, bronze = (harder(scores[:place][-1], least) for place in (2, 4))
    return Thresholds(gold, silver, bronze, statistics.median(scores), lower_is_better, len(scores))
