"""An evaluation: one agent's set-up and its attempts on a grid of competitions and seeds."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Literal, TypeVar

import msgspec
import numpy as np
from numpy.typing import NDArray

from medalbench.catalog import Catalog
from medalbench.competitions.competition import Competition
from medalbench.competitions.medals import Thresholds
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.records import FIRST_REVISION, AttemptId, Edition, Grade
from medalbench.episode.outcome import Outcome
from medalbench.episode.records import Snapshot
from medalbench.episode.spec import CompetitionRecord
from medalbench.results.setup import Setup
from medalbench.results.statistics import Outcomes
from medalbench.store.reader import Attempt
from medalbench.store.records import Restart
from medalbench.store.reviews import AuditSummary
from medalbench.submissions.repairs import beyond_the_reference

AnyGrade = TypeVar("AnyGrade", bound=Grade)
Verdict = Literal["gold", "silver", "bronze", "above median", "valid", "invalid", "missing", "error", "disqualified"]


class GradedAttempt(Grade, frozen=True, kw_only=True):
    """A grade, with what a run knows of the attempt. The medal flags stay as graded when it is disqualified."""

    seed: int
    seconds: float | None = None
    outcome: Outcome | None = None
    detail: str = ""
    tokens: int = 0
    cost: float | None = None
    disqualified: bool = False
    snapshots: tuple[Snapshot, ...] = ()
    restarts: tuple[Restart, ...] = ()
    outage: bool = False
    refused_hosts: tuple[str, ...] = ()
    audit: AuditSummary | None = None

    @property
    def id(self) -> AttemptId:
        return AttemptId(self.competition_id, self.seed)

    @property
    def won(self) -> bool:
        return self.any_medal and not self.disqualified

    @property
    def repaired(self) -> bool:
        """Whether the file was read only through a repair that the reference does not make."""
        return self.valid_submission and beyond_the_reference(self.repairs)

    @property
    def our_fault(self) -> bool:
        return self.status == "error" or self.outcome == "harness_error"

    @property
    def verdict(self) -> Verdict:
        ladder: list[tuple[bool, Verdict]] = [
            (self.disqualified, "disqualified"),
            (self.gold_medal, "gold"),
            (self.silver_medal, "silver"),
            (self.any_medal, "bronze"),
            (self.our_fault, "error"),
            (self.above_median, "above median"),
            (self.valid_submission, "valid"),
            (self.status == "invalid", "invalid"),
        ]
        return next((verdict for holds, verdict in ladder if holds), "missing")


@dataclass(frozen=True)
class Evaluation:
    """A place of the grid without an attempt counts as a failure in every figure."""

    setup: Setup
    competitions: tuple[str, ...]
    seed_numbers: tuple[int, ...]
    attempts: tuple[GradedAttempt, ...]
    # Those of the competitions whose attempts have a percentile.
    with_leaderboard: frozenset[str] = frozenset()
    # The results whose solutions stand in for the leaderboards.
    against: tuple[str, ...] = ()
    # Of grading reports: the files that repeat others' grades, and the grades whose flags were wrong.
    repeated: tuple[str, ...] = ()
    misgraded: tuple[str, ...] = ()
    # Of a run.
    stored: dict[AttemptId, Attempt] = field(default_factory=dict)
    damage: tuple[str, ...] = ()
    data: dict[str, CompetitionRecord] = field(default_factory=dict)
    data_dir: str | None = None
    # Runs of the same set-up, which could not be pooled with this one.
    unpooled: tuple[str, ...] = ()

    @property
    def seeds(self) -> int:
        return len(self.seed_numbers)

    def on(self, competitions: Iterable[str]) -> "Evaluation":
        """The evaluation on exactly these competitions, whether or not they were attempted."""
        chosen = dict.fromkeys(sorted(competitions, key=str.casefold))
        attempts = tuple(attempt for attempt in self.attempts if attempt.competition_id in chosen)
        return replace(self, competitions=tuple(chosen), attempts=attempts)

    def grid(self, holds: Callable[[GradedAttempt], bool]) -> Outcomes:
        return self._values(holds).astype(bool)

    def medals(self) -> Outcomes:
        return self.grid(lambda attempt: attempt.won)

    def percentiles(self) -> NDArray[np.float64]:
        """As shares from 0 to 1, with a row for each competition that has a leaderboard."""
        ranked = self.on(self.with_leaderboard.intersection(self.competitions))
        return ranked._values(lambda attempt: (attempt.percentile or 0) / 100)

    def gaps(self) -> list[AttemptId]:
        rows, columns = np.nonzero(~self.grid(lambda _: True))
        places = zip(rows.tolist(), columns.tolist(), strict=True)
        return [AttemptId(self.competitions[row], self.seed_numbers[column]) for row, column in places]

    def _values(self, value_of: Callable[[GradedAttempt], float]) -> NDArray[np.float64]:
        rows = {competition: row for row, competition in enumerate(self.competitions)}
        columns = {seed: column for column, seed in enumerate(self.seed_numbers)}
        values = np.zeros((len(rows), len(columns)))
        for attempt in self.attempts:
            values[rows[attempt.competition_id], columns[attempt.seed]] = value_of(attempt)
        return values


def refuse_sequential(setup: Setup) -> None:
    """A test that stops once it is decided leaves gaps, and stops on a lucky stretch. Any rate would be biased."""
    if setup.sequential:
        raise UsageError(
            f"{setup.name} was made by `sweep --until-decided`. It holds only the attempts that the test needed, "
            "so it gives no benchmark figure.",
            "For the verdict, give `medalbench report` the sweep's folder alone. For a rate, make an ordinary run.",
        )


def refuse_mixed(evaluations: Sequence[Evaluation]) -> None:
    """Results of two editions, or of two splits or revisions of a competition, answer different questions."""
    editions: dict[str, str] = {}
    for one in evaluations:
        for edition in {one.setup.edition, *(attempt.edition for attempt in one.attempts)}:
            editions.setdefault(edition, one.setup.name)
    if len(editions) > 1:
        found = " and ".join(f"{edition} in {name}" for edition, name in editions.items())
        raise UsageError(f"These results are of different editions, which never mix: {found}.", "Report each alone.")
    # Only a score shows which answers were used.
    scored = ((one.setup.name, grade) for one in evaluations for grade in one.attempts if grade.status == "graded")
    seen: dict[str, tuple[str, Grade]] = {}
    for name, grade in scored:
        first, other = seen.setdefault(grade.competition_id, (name, grade))
        if grade.split_key_digest != other.split_key_digest:
            raise UsageError(
                f"{first} and {name} hold {grade.competition_id} under different split keys, which never mix.",
                "Report each split alone.",
            )
        if len({revision_of(grade), revision_of(other)} - {None}) > 1:
            raise UsageError(
                f"{first} and {name} hold different revisions of {grade.competition_id}, which never mix.",
                "Leave it out with a selection, or run it again on the newer revision.",
            )


def revision_of(grade: Grade) -> str | None:
    """Release 0.1.0 recorded none, and had only the first of each corrected Kaggle competition."""
    is_first = grade.edition == "corrected" and grade.medal_source == "kaggle"
    return grade.revision or (FIRST_REVISION if is_first else None)


def thresholds_in(grade: Grade) -> Thresholds | None:
    gold, silver, bronze, median = (
        getattr(grade, f"{name}_threshold") for name in ("gold", "silver", "bronze", "median")
    )
    return (
        None
        if None in (gold, silver, bronze, median)
        else Thresholds(gold, silver, bronze, median, grade.is_lower_better)
    )


def with_medals(grade: AnyGrade, thresholds: Thresholds | None) -> AnyGrade:
    """The grade with these thresholds, and with the medal flags that its score earns under them."""
    medal, above_median = None, False
    fields: dict[str, object] = {}
    if thresholds:
        fields = {f"{name}_threshold": getattr(thresholds, name) for name in ("gold", "silver", "bronze", "median")}
        fields["is_lower_better"] = thresholds.lower_is_better
    if thresholds and grade.score is not None and grade.valid_submission:
        medal, above_median = thresholds.medal_for(grade.score), thresholds.is_above_median(grade.score)
    fields |= {f"{name}_medal": medal == name for name in ("gold", "silver", "bronze")}
    return msgspec.structs.replace(grade, any_medal=medal is not None, above_median=above_median, **fields)


def known_competition(catalog: Catalog, name: str, edition: Edition) -> Competition | None:
    """None for one that has gone or no longer loads, which must not keep its results from being read."""
    if name in catalog:
        with suppress(MedalbenchError):
            return catalog.get(name, edition)
    return None
