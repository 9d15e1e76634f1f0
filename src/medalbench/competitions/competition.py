"""A competition in one of its editions."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medalbench.competitions.answers import AnswerFile, AnswerTable
from medalbench.competitions.facts import PRIVATE_LEADERBOARD, Facts
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.medals import Leaderboard, Thresholds, kaggle_scores, read_scores, thresholds_of
from medalbench.competitions.metric import Metric
from medalbench.core.records import FIRST_REVISION, Edition
from medalbench.submissions.contract import Answers, Contract

if TYPE_CHECKING:
    from medalbench.competitions.steps.context import Context


@dataclass(frozen=True, kw_only=True)
class Competition:
    id: str
    # A few sentences for the agent, which name neither the competition nor where it was held.
    task: str
    contract: Contract
    metric: Metric
    answers: AnswerTable | AnswerFile
    prepare: Callable[["Context"], None]
    # A last step, given the folder that the recipe wrote. It returns the leaks that it found there.
    finish: Callable[["Competition", Path], tuple[str, ...]] | None = None
    # The public file that is a sample submission, or an archive of one.
    sample: str | None = "sample_submission.csv"
    flaws: tuple[Flaw, ...] = ()
    edition: Edition = "v1"
    # Sentences for the agent that overrule the official description.
    errata: tuple[str, ...] = ()
    # The official description, for a competition that brings its own.
    description: str = ""
    # How thresholds follow from the prepared leaderboard's scores, best first, and whether lower is better.
    medal_rule: Callable[[Sequence[float], bool], Thresholds] = thresholds_of
    # Seed every draw from the download's content, which no agent sees whole, so that none can be replayed.
    unguessable: bool = False
    # The folder that the recipe reads, for a competition that brings its own data.
    source: Path | None = None
    # For such a competition, a digest of the settings that its results depend on. Else the corrected edition's number.
    revision: str | None = None
    # Whether both editions have the same files, so that one prepared copy serves both.
    same_files: bool = False
    # Further files for the recipe, by name, with the URL of each. One that the download holds is not fetched.
    extra_downloads: Mapping[str, str] = field(default_factory=dict)
    # For a Parquet file with a published checksum: whether its table is right, given the prepared folder.
    parquet_checks: Mapping[str, Callable[[Path], bool]] = field(default_factory=dict)
    facts: Facts = field(default_factory=Facts)

    def corrected(self, **changes: Any) -> "Competition":
        """The corrected edition, as a difference from this one."""
        return replace(self, edition="corrected", **{"revision": self.revision or FIRST_REVISION, **changes})

    @property
    def open_flaws(self) -> tuple[Flaw, ...]:
        """The flaws that this edition has."""
        return tuple(flaw for flaw in self.flaws if self.edition == "v1" or not flaw.mended)

    @property
    def has_files_of_v1(self) -> bool:
        return self.edition == "v1" or self.same_files

    @property
    def grading_differs(self) -> bool:
        """Whether one file can get another score or verdict in the other edition, on the same answers."""
        return any(flaw.mended and flaw.kind in ("metric", "validity") for flaw in self.flaws)

    def load_answers(self, private: Path) -> Answers:
        return self.answers.load(private, self.contract)

    def load_leaderboard(self, private: Path) -> Leaderboard | None:
        """None where the author stated the thresholds. Kaggle's needs no prepared data."""
        if self.facts.thresholds and not self.from_kaggle:
            return None
        scores = kaggle_scores(self.id) if self.from_kaggle else read_scores(private / PRIVATE_LEADERBOARD)
        return Leaderboard(scores, self.metric.lower_is_better)

    @property
    def from_kaggle(self) -> bool:
        return self.facts.md5 is not None
