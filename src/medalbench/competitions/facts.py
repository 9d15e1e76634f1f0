"""What is on record about a competition, as opposed to what its module declares."""

from functools import cache
from pathlib import Path

import msgspec

from medalbench.competitions.medals import Thresholds
from medalbench.core.records import MedalSource

# Where a recipe writes the leaderboard of a competition that has no recorded thresholds.
PRIVATE_LEADERBOARD = "leaderboard.csv"
# Where a user's competition keeps a copy of its definition, so that its prepared data can be graded after an edit.
PRIVATE_DEFINITION = "definition"
# The commit of openai/mle-bench from which the facts, and the official texts, are taken.
REFERENCE_COMMIT = "783b15af77404fbaffe7255b0c4a934b46153389"


class Checksums(msgspec.Struct, frozen=True):
    """The reference's published MD5s: of the download, and of the top-level tables that `v1` makes from it."""

    zip: str
    public: dict[str, str] = {}
    private: dict[str, str] = {}


class Facts(msgspec.Struct, frozen=True, kw_only=True):
    name: str = ""
    suites: tuple[str, ...] = ()
    category: str | None = None
    size_gb: float | None = None
    # The day on which it closed, as YYYY-MM-DD. For a built-in one, that of its leaderboard's last submission.
    ended: str | None = None
    # Whether the human teams handed in code, which ran under limits, and not predictions.
    code_competition: bool = False
    medal_source: MedalSource = "kaggle"
    # None: they follow from the prepared PRIVATE_LEADERBOARD.
    thresholds: Thresholds | None = None
    md5: Checksums | None = None
    # The SHA-256 of each official text, by file name.
    texts: dict[str, str] = {}
    # For a generated competition: its complexity, which puts it in no suite, and the score of its true process.
    stated_complexity: str | None = None
    ceiling: float | None = None

    @property
    def complexity(self) -> str | None:
        return next((suite for suite in self.suites if suite in ("low", "medium", "high")), self.stated_complexity)


@cache
def recorded_facts() -> dict[str, Facts]:
    """Those of the Kaggle competitions: suites, sizes, medal thresholds and checksums."""
    return msgspec.json.decode(Path(__file__).with_name("facts.json").read_bytes(), type=dict[str, Facts])
