"""The records that grading, runs, audits and reports share."""

from typing import Literal

import msgspec

from medalbench.core.errors import unknown_name

Edition = Literal["v1", "corrected"]
EDITIONS: tuple[Edition, ...] = ("v1", "corrected")
DEFAULT_EDITION: Edition = "corrected"
# A corrected competition's revision rises whenever a further correction could change a result.
FIRST_REVISION = "1"

# `error` is our fault (no answers, a crashed metric); `invalid` and `missing` are the agent's.
Status = Literal["graded", "invalid", "missing", "error"]

# Whose scores the medal thresholds come from. Only `kaggle` is the benchmark's human teams.
MedalSource = Literal["kaggle", "ladder", "leaderboard", "stated", "generated"]


def parse_edition(name: str) -> Edition:
    for edition in EDITIONS:
        if name.strip().lower() == edition:
            return edition
    raise unknown_name("edition", name, EDITIONS)


class Verdict(msgspec.Struct, frozen=True):
    """Whether a submission can be scored. It never holds the score."""

    valid: bool
    message: str
    repairs: tuple[str, ...] = ()


class Grade(msgspec.Struct, frozen=True, kw_only=True):
    """A submission's score and medals. The fields up to `submission_path` are the reference's competition report."""

    competition_id: str
    score: float | None = None
    gold_threshold: float | None = None
    silver_threshold: float | None = None
    bronze_threshold: float | None = None
    median_threshold: float | None = None
    any_medal: bool = False
    gold_medal: bool = False
    silver_medal: bool = False
    bronze_medal: bool = False
    above_median: bool = False
    submission_exists: bool = False
    valid_submission: bool = False
    is_lower_better: bool = False
    created_at: str = ""
    submission_path: str = "None"
    status: Status
    message: str = ""
    repairs: tuple[str, ...] = ()
    # A stored grade that names no edition is the reference's.
    edition: Edition = "v1"
    # The corrected competition's revision, or the digest of an own competition's settings. Revisions never mix.
    revision: str | None = None
    # The data is not known to come from the benchmark's download, as after `prepare --skip-verification`.
    unverified: bool = False
    medal_source: MedalSource = "kaggle"
    split_key_digest: str | None = None
    # What the leak scan found in a user's competition. With any, a medal is no evidence of skill.
    known_leaks: tuple[str, ...] = ()
    # The place among the leaderboard's teams, and the share of them that is beaten. None without a leaderboard.
    rank: int | None = None
    teams: int | None = None
    percentile: float | None = None


class AttemptId(msgspec.Struct, frozen=True, order=True):
    """One competition and one seed."""

    competition_id: str
    seed: int

    @property
    def name(self) -> str:
        return f"{self.competition_id}/seed-{self.seed}"
