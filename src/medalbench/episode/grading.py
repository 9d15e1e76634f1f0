"""Grading an agent's files on the host, where none of them may bring the harness down."""

import logging
import os
import subprocess
import sys
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path

import msgspec
from msgspec.structs import replace

from medalbench.core.errors import MedalbenchError
from medalbench.core.quantities import format_size
from medalbench.core.records import Grade, Status
from medalbench.episode.records import Artifacts, Snapshot
from medalbench.episode.sources import Sources
from medalbench.episode.spec import Spec
from medalbench.grading import Grader

logger = logging.getLogger(__name__)

# Reading a plain file up to this size needs little memory, whatever it holds.
_SMALL_BYTES = 8 * 2**20
_ARCHIVE_STARTS = (b"\x1f\x8b", b"PK")
# No honest submission is this many times the size of the answers.
_OVERSIZE = 20


class GuardedGrader:
    """Grades small files in this process, with the answers loaded once, and any other in a child process."""

    def __init__(self, spec: Spec, competition_id: str, *, always_in_child: bool = False) -> None:
        self._spec, self._competition_id, self._always_in_child = spec, competition_id, always_in_child

    def grade(self, path: Path | None) -> Grade:
        """Never raises: a fault of ours is the status `error`."""
        try:
            if path and path.is_file() and (self._always_in_child or not _is_small(path)):
                return self._grade_in_child(path)
            return self._grader.grade(path)
        except (MedalbenchError, OSError) as error:
            return self.ungraded("error", str(error))

    def ungraded(self, status: Status, message: str) -> Grade:
        try:
            return self._grader.ungraded(status, message)
        except MedalbenchError:
            edition = self._spec.identity.edition
            return Grade(competition_id=self._competition_id, status=status, message=message, edition=edition)

    @cached_property
    def sources(self) -> Sources:
        return Sources(self._spec)

    @cached_property
    def _grader(self) -> Grader:
        return self.sources.grader(self._competition_id)

    def _grade_in_child(self, path: Path) -> Grade:
        request = msgspec.json.encode((self._spec, self._competition_id))
        command = [sys.executable, "-P", "-m", __name__, str(path)]
        child = subprocess.run(command, input=request, capture_output=True, start_new_session=True)
        grade = msgspec.json.decode(child.stdout, type=Grade) if child.returncode == 0 else None
        if grade and grade.status != "error":
            return grade
        logger.info("Grading %s failed: %s", path, grade.message if grade else child.stderr.decode(errors="replace"))
        answers = self.sources.prepared(self._competition_id, public=False).answers_file
        if _is_archive(path) or path.stat().st_size > _SMALL_BYTES + _OVERSIZE * answers.stat().st_size:
            self._grader.load()  # With damaged answers, the fault is ours whatever the file is.
            size = format_size(path.stat().st_size)
            message = f"The file ({size}) needs more memory to read than the grader has."
            return self._grader.ungraded("invalid", f"{message} Write only the required rows and columns.", path)
        return grade or self._grader.ungraded("error", f"The grader crashed with status {child.returncode}.", path)


def grade_submission(grader: Grader | GuardedGrader, files: Artifacts, root: Path, refusal: str = "") -> Grade:
    """The grade of the submission that was collected, with its path relative to `root`, which may move."""
    if refusal:
        return grader.ungraded("invalid", refusal)
    if not files.submission.is_file():
        return grader.grade(None)
    return replace(grader.grade(files.submission), submission_path=str(files.submission.relative_to(root)))


def grade_snapshots(
    grader: Grader | GuardedGrader,
    files: Artifacts,
    snapshots: Iterable[Snapshot],
    grades: dict[str, Grade] | None = None,
) -> tuple[Snapshot, ...]:
    """Each content is graded once. `grades` keeps them, by digest, from one call to the next."""
    grades = {} if grades is None else grades
    graded = []
    for snapshot in snapshots:
        if snapshot.digest:
            if snapshot.digest not in grades:
                grades[snapshot.digest] = grader.grade(files.snapshot(snapshot.digest))
            grade = grades[snapshot.digest]
            snapshot = replace(snapshot, status=grade.status, score=grade.score, any_medal=grade.any_medal)
        graded.append(snapshot)
    return tuple(graded)


def _is_small(path: Path) -> bool:
    return path.stat().st_size <= _SMALL_BYTES and not _is_archive(path)


def _is_archive(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) in _ARCHIVE_STARTS


def _serve_child() -> None:
    reply = os.dup(sys.stdout.fileno())
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # A user's metric may print.
    spec, competition_id = msgspec.json.decode(sys.stdin.buffer.read(), type=tuple[Spec, str])
    with os.fdopen(reply, "wb") as output:
        output.write(msgspec.json.encode(Sources(spec).grader(competition_id).grade(Path(sys.argv[1]))))


if __name__ == "__main__":
    _serve_child()
