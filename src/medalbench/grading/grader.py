"""Validating and grading the submissions of one competition."""

import math
import os
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime
from functools import cached_property
from pathlib import Path

import numpy as np
from msgspec.structs import replace

from medalbench.competitions.competition import Competition
from medalbench.competitions.medals import Leaderboard, Thresholds
from medalbench.core.errors import InvalidSubmissionError, MedalbenchError
from medalbench.core.files import is_absent
from medalbench.core.records import Grade, Status, Verdict
from medalbench.data.integrity import check_data, is_unverified
from medalbench.data.layout import DataDir, Prepared
from medalbench.submissions.contract import Answers, read_predictions

VALID = "Submission is valid."
# The reference ranks rounded scores against thresholds that are not.
SCORE_DECIMALS = 5


class Grader:
    """Loads the answers once, when they are first needed."""

    def __init__(self, competition: Competition, data_dir: DataDir | Path | str | None = None) -> None:
        self.competition = competition
        self._data_dir = data_dir if isinstance(data_dir, DataDir) else DataDir.at(data_dir)

    def load(self) -> None:
        """Load the answers and thresholds now. Raises MedalbenchError if they cannot be had."""
        _ = self.answers, self.thresholds, self.leaderboard

    def validate(self, path: Path) -> Verdict:
        """Whether `grade` would give a score. Raises MedalbenchError where `grade` would say `error`."""
        grade = self.grade(path)
        if grade.status == "error":
            raise MedalbenchError(grade.message)
        return Verdict(grade.valid_submission, grade.message, grade.repairs)

    def grade(self, path: Path | None) -> Grade:
        """Never raises: what goes wrong is the Grade's `status` and `message`."""
        try:
            answers = self.answers  # Unprepared or damaged data is our fault, even if the file is missing too.
            if path is None or is_absent(path):
                return self.ungraded("missing", f"There is no file at {path}." if path else "No submission.", path)
            exact, repairs = score_of(path, self.competition, answers)
            score = round(exact, SCORE_DECIMALS) or 0.0  # Never -0.0.
            medal, leaderboard = self.thresholds.medal_for(score), self.leaderboard
        except InvalidSubmissionError as error:
            return self.ungraded("invalid", str(error), path)
        except MedalbenchError as error:
            return self.ungraded("error", str(error), path)
        except (KeyboardInterrupt, SystemExit):
            raise
        except BaseException as error:  # A panic in polars is not an Exception.
            return self.ungraded("error", f"Grading failed with {type(error).__name__}: {error}", path)
        return replace(
            self.ungraded("graded", VALID, path),
            score=score,
            valid_submission=True,
            repairs=repairs,
            any_medal=medal is not None,
            gold_medal=medal == "gold",
            silver_medal=medal == "silver",
            bronze_medal=medal == "bronze",
            above_median=self.thresholds.is_above_median(score),
            rank=leaderboard.rank(score) if leaderboard else None,
            percentile=leaderboard.percentile(score) if leaderboard else None,
        )

    def ungraded(self, status: Status, message: str, path: Path | None = None) -> Grade:
        """A Grade without a score, with as much of the competition's record as can be had."""
        is_there = status == "error" and path is not None and os.path.exists(path)  # noqa: PTH110 (it never raises)
        grade = Grade(
            competition_id=self.competition.id,
            status=status,
            message=message,
            submission_exists=status in ("graded", "invalid") or is_there,
            submission_path=str(path),
            is_lower_better=self.competition.metric.lower_is_better,
            created_at=datetime.now().isoformat(),
            edition=self.competition.edition,
            revision=self.competition.revision,
            medal_source=self.competition.facts.medal_source,
        )
        try:
            bars, leaderboard = self.thresholds, self.leaderboard
            grade = replace(
                grade,
                gold_threshold=bars.gold,
                silver_threshold=bars.silver,
                bronze_threshold=bars.bronze,
                median_threshold=bars.median,
                teams=leaderboard.teams if leaderboard else None,
                percentile=0.0 if leaderboard else None,
            )
            grade = replace(grade, revision=self._prepared.revision, unverified=self._unverified)
            manifest = self._prepared.stored_manifest
        except (MedalbenchError, OSError):
            return grade
        if manifest is None:
            return grade
        return replace(grade, split_key_digest=manifest.split_key_digest, known_leaks=manifest.known_leaks)

    @cached_property
    def thresholds(self) -> Thresholds:
        if recorded := self.competition.facts.thresholds:
            return recorded
        assert self.leaderboard
        return self.competition.medal_rule(self.leaderboard.scores, self.competition.metric.lower_is_better)

    @cached_property
    def leaderboard(self) -> Leaderboard | None:
        return self.competition.load_leaderboard(self._data_dir.locate(self.competition).private)

    @cached_property
    def answers(self) -> Answers:
        """Checked against their digest while they are read."""
        prepared = self._prepared
        with ThreadPoolExecutor(1) as pool:
            checked = pool.submit(check_data, prepared)
            pool.submit(lambda: self._unverified)
            try:
                return self._read_answers(prepared)
            finally:
                checked.result()

    def _read_answers(self, prepared: Prepared) -> Answers:
        try:
            answers = self.competition.load_answers(prepared.private)
            if answers.keys.is_empty():
                raise ValueError("they have no rows")
        except Exception as error:
            # The cause is left out: it could quote an answer, and this message may reach an agent.
            raise MedalbenchError(
                f"The answers in {prepared.answers_file} cannot be read ({type(error).__name__}).",
                f"Remove {prepared.folder} and prepare the competition again.",
            ) from error
        return answers

    @cached_property
    def _prepared(self) -> Prepared:
        return self._data_dir.require(self.competition, public=False)

    @cached_property
    def _unverified(self) -> bool:
        return is_unverified(self._prepared)


def score_of(path: Path, competition: Competition, answers: Answers) -> tuple[float, tuple[str, ...]]:
    """A submission's unrounded score, and its repairs. Raises InvalidSubmissionError."""
    with np.errstate(all="ignore"):
        predictions, repairs = read_predictions(path, competition.contract, answers)
        score = float(competition.metric.function(answers.truth, predictions, **answers.context))
    if not math.isfinite(score):
        raise InvalidSubmissionError(
            "The metric has no finite value for these predictions.", "Look for huge values, or for none at all."
        )
    return score, repairs
