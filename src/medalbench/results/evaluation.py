"""An evaluation: one agent's attempts on a grid of competitions and seeds, wherever they were read from."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal

import numpy as np

from medalbench.core.errors import UsageError
from medalbench.core.records import Grade
from medalbench.episode.spec import CompetitionRecord
from medalbench.results.setup import Setup
from medalbench.results.statistics import Outcomes
from medalbench.store.reader import Attempt
from medalbench.store.records import Outcome, Restart, Snapshot
from medalbench.store.reviews import Standing
from medalbench.submissions.repairs import beyond_the_reference

Place = tuple[str, int]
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
    audit: Standing | None = None

    @property
    def place(self) -> Place:
        return self.competition_id, self.seed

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
    """A place of the grid without an attempt counts as a failure in every figure. Only a run fills the last four."""

    setup: Setup
    competitions: tuple[str, ...]
    seeds: int
    attempts: tuple[GradedAttempt, ...]
    stored: dict[Place, Attempt] = field(default_factory=dict)
    damage: tuple[str, ...] = ()
    data: dict[str, CompetitionRecord] = field(default_factory=dict)
    data_dir: str | None = None

    def on(self, competitions: Iterable[str]) -> "Evaluation":
        """The evaluation on exactly these competitions, whether or not they were attempted."""
        chosen = dict.fromkeys(sorted(competitions, key=str.casefold))
        attempts = tuple(attempt for attempt in self.attempts if attempt.competition_id in chosen)
        return replace(self, competitions=tuple(chosen), attempts=attempts)

    def grid(self, holds: Callable[[GradedAttempt], bool]) -> Outcomes:
        rows = {competition: row for row, competition in enumerate(self.competitions)}
        outcomes = np.zeros((len(rows), self.seeds), dtype=bool)
        for attempt in self.attempts:
            outcomes[rows[attempt.competition_id], attempt.seed] = holds(attempt)
        return outcomes

    def medals(self) -> Outcomes:
        return self.grid(lambda attempt: attempt.won)

    def gaps(self) -> list[Place]:
        rows, seeds = np.nonzero(~self.grid(lambda _: True))
        return [(self.competitions[row], seed) for row, seed in zip(rows.tolist(), seeds.tolist(), strict=True)]


def refuse_mixed(sources: Sequence[tuple[str, Sequence[Grade]]], editions: Sequence[tuple[str, str]] = ()) -> None:
    """Results of two editions, or of two splits of a competition, answer different questions."""
    by_edition = {edition: name for name, edition in editions}
    splits: dict[str, tuple[str | None, str]] = {}
    for name, grades in sources:
        by_edition.update({grade.edition: name for grade in grades if grade.edition not in by_edition})
    if len(by_edition) > 1:
        found = " and ".join(f"{edition} in {name}" for edition, name in by_edition.items())
        raise UsageError(f"These results are of different editions, which never mix: {found}.", "Report each alone.")
    for name, grades in sources:
        # Only a score shows which answers were used.
        for grade in (grade for grade in grades if grade.status == "graded"):
            digest, first = splits.setdefault(grade.competition_id, (grade.split_key_digest, name))
            if digest != grade.split_key_digest:
                raise UsageError(
                    f"{first} and {name} hold {grade.competition_id} under different split keys, which never mix.",
                    "Report each split alone.",
                )
