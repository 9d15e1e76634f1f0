"""`mlebench.grade_helpers`."""

import json
import logging
import tempfile
from dataclasses import asdict, dataclass, fields
from datetime import datetime
from pathlib import Path
from typing import Any

from medalbench.api.grading import as_file
from medalbench.competitions.competition import Competition
from medalbench.competitions.medals import thresholds_of
from medalbench.core.errors import InvalidSubmissionError as InvalidSubmissionError
from medalbench.grading.grader import SCORE_DECIMALS, score_of

_log = logging.getLogger(__name__)


@dataclass(frozen=True)
class CompetitionReport:
    competition_id: str
    score: float | None
    gold_threshold: float
    silver_threshold: float
    bronze_threshold: float
    median_threshold: float
    any_medal: bool
    gold_medal: bool
    silver_medal: bool
    bronze_medal: bool
    above_median: bool
    submission_exists: bool
    valid_submission: bool
    is_lower_better: bool
    created_at: datetime
    submission_path: str

    def to_dict(self) -> dict[str, Any]:
        return asdict(self) | {"created_at": self.created_at.isoformat()}

    @classmethod
    def from_dict(cls, data: dict[str, Any]) -> "CompetitionReport":
        values = {field.name: data[field.name] for field in fields(cls)}
        values["created_at"] = datetime.fromisoformat(data["created_at"])
        return cls(**values)


class Grader:
    """A competition's metric over data frames. Get it as `competition.grader`."""

    def __init__(self, competition: Competition) -> None:
        self._competition = competition
        self.name = competition.metric.name

    def grade_fn(self, submission: Any, answers: Any) -> float:
        """The unrounded score against these answers. Raises InvalidSubmissionError."""
        with tempfile.TemporaryDirectory() as private, as_file(submission) as path:
            file = Path(private, self._competition.answers.file)
            if isinstance(answers, list):
                file.write_text("".join(json.dumps(record) + "\n" for record in answers))
            else:
                answers.to_csv(file, index=False)
            return score_of(path, self._competition, self._competition.load_answers(Path(private)))[0]

    def __call__(self, submission: Any, answers: Any) -> float | None:
        try:
            return round(self.grade_fn(submission, answers), SCORE_DECIMALS)
        except InvalidSubmissionError as error:
            _log.warning("Invalid submission: %s", error)
            return None

    def is_lower_better(self, leaderboard: Any) -> bool:
        scores = list(leaderboard["score"])
        return bool(scores[0] < scores[-1])

    def rank_score(self, score: float | None, leaderboard: Any) -> dict[str, Any]:
        bars = thresholds_of(list(map(float, leaderboard["score"])), self.is_lower_better(leaderboard))
        won = None if score is None else bars.medal_for(score)
        return {
            **{f"{medal}_medal": medal == won for medal in ("gold", "silver", "bronze")},
            "above_median": score is not None and bool(bars.is_above_median(score)),
            **{f"{name}_threshold": getattr(bars, name) for name in ("gold", "silver", "bronze", "median")},
        }
