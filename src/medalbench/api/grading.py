"""Validating and grading files and data frames."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, Protocol

from medalbench import grading
from medalbench.api.arguments import AnyPath, Paths, as_path, catalog_of
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import expand_home
from medalbench.core.records import Edition, Grade, Verdict
from medalbench.data.layout import DataDir
from medalbench.grading.editions import competition_to_grade


class DataFrame(Protocol):
    """A table of pandas or of polars."""

    @property
    def columns(self) -> Any: ...


Submission = AnyPath | DataFrame


class Grader:
    """Grades one competition's submissions. It loads the answers once, when it is made.

    Without `edition` it takes the one that is prepared.
    """

    def __init__(
        self,
        competition_id: str,
        *,
        edition: Edition | None = None,
        data_dir: AnyPath | None = None,
        competitions_dir: Paths | None = None,
    ) -> None:
        data = DataDir.at(as_path(data_dir))
        competition = competition_to_grade(catalog_of(competitions_dir), competition_id, data, edition)
        self._grader = grading.Grader(competition, data)
        self._grader.load()

    def validate(self, submission: Submission) -> Verdict:
        """Whether the submission would get a score, and why not."""
        with as_file(submission) as path:
            return self._grader.validate(path)

    def grade(self, submission: Submission) -> Grade:
        """The score and medals. A bad submission is a Grade with that `status`; a fault of ours raises."""
        with as_file(submission) as path:
            result = self._grader.grade(path)
        if result.status == "error":
            raise MedalbenchError(result.message)
        return result


def validate(
    submission: Submission,
    competition_id: str,
    *,
    edition: Edition | None = None,
    data_dir: AnyPath | None = None,
    competitions_dir: Paths | None = None,
) -> Verdict:
    """Validate one submission. For many, keep a Grader."""
    grader = Grader(competition_id, edition=edition, data_dir=data_dir, competitions_dir=competitions_dir)
    return grader.validate(submission)


def grade(
    submission: Submission,
    competition_id: str,
    *,
    edition: Edition | None = None,
    data_dir: AnyPath | None = None,
    competitions_dir: Paths | None = None,
) -> Grade:
    """Grade one submission. For many, keep a Grader."""
    grader = Grader(competition_id, edition=edition, data_dir=data_dir, competitions_dir=competitions_dir)
    return grader.grade(submission)


@contextmanager
def as_file(submission: Any) -> Iterator[Path]:
    """A data frame goes through a file, so that it meets the same checks as an agent's submission."""
    if isinstance(submission, str | os.PathLike):
        yield expand_home(submission)
        return
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "submission.csv"
        if hasattr(type(submission), "write_csv"):
            submission.write_csv(path)
        elif hasattr(type(submission), "to_csv"):
            submission.to_csv(path, index=any(submission.index.names))
        else:
            raise UsageError(f"A {type(submission).__name__} is no submission.", "Give a path or a data frame.")
        yield path
