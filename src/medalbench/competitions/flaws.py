"""A competition's known flaws. Each is stated once, and feeds `list`, the reports and the manual."""

from dataclasses import dataclass
from typing import Literal

FlawKind = Literal["leak", "published", "metric", "validity", "split", "data", "sample", "text", "leaderboard"]

KIND_MEANINGS: dict[FlawKind, str] = {
    "leak": "answers can be had without learning, from the public files or by replaying the recipe",
    "published": "the answers can be looked up on the internet",
    "metric": "the score is not the competition's, or can be gamed",
    "validity": "a sound submission is refused, or the verdict depends on labels",
    "split": "related examples fall on both sides, or the sizes are off",
    "data": "a file is missing, damaged or misnamed",
    "sample": "the sample submission misleads",
    "text": "the official description contradicts the data",
    "leaderboard": "the human thresholds say little about this test set",
}


@dataclass(frozen=True)
class Flaw:
    kind: FlawKind
    # What is wrong in `v1`, and its effect.
    text: str
    # What `corrected` does about it, or else why it cannot.
    mended: str = ""
    why_not: str = ""
    # Whether the correction makes the human thresholds less comparable.
    strains_thresholds: bool = False

    def __post_init__(self) -> None:
        if bool(self.mended) == bool(self.why_not):
            raise ValueError(f"A flaw needs either `mended` or `why_not`: {self.text}")
