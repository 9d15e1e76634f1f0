"""Grades an exported task inside Harbor's separate verifier, as an attempt of `run` is graded."""

import sys
import tempfile
from pathlib import Path

import msgspec

from medalbench.core.files import write_record
from medalbench.core.records import Grade
from medalbench.episode.episode import MAX_SUBMISSION_BYTES, SUBMISSION
from medalbench.episode.grading import GuardedGrader, grade_submission
from medalbench.episode.records import Artifacts
from medalbench.episode.spec import Spec
from medalbench.exports.attempts import scores_of
from medalbench.sandboxes.collect import RefusedFileError, take_file
from medalbench.sandboxes.home import HOME

# Where Harbor puts a task's `tests` folder, and where it looks for the reward.
TESTS, RESULTS = Path("/tests"), Path("/logs/verifier")
SPEC_FILE = "spec.json"


def main() -> None:
    """A fault of ours leaves no reward, which Harbor counts as an error and not against the agent."""
    grade = _grade(msgspec.json.decode((TESTS / SPEC_FILE).read_bytes(), type=Spec))
    write_record(RESULTS / "grade.json", grade)
    if grade.status == "error":
        sys.exit(grade.message)
    write_record(RESULTS / "reward.json", scores_of(grade))
    print(grade.message)


def _grade(spec: Spec) -> Grade:
    with tempfile.TemporaryDirectory() as folder:
        files, refusal = Artifacts(Path(folder)), ""
        try:
            # The answers lie in this container, so a link must not be followed.
            take_file(Path(HOME), SUBMISSION, files.submission, max_size=MAX_SUBMISSION_BYTES)
        except RefusedFileError as error:
            refusal = str(error)
        return grade_submission(GuardedGrader(spec, spec.identity.competitions[0]), files, files.path, refusal)


if __name__ == "__main__":
    main()
