"""Whether a run's grades hold: in themselves, against the recorded thresholds, and when graded again."""

import math
from collections.abc import Callable, Iterator, Sequence

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.errors import MedalbenchError
from medalbench.core.records import Grade
from medalbench.data.layout import DataDir
from medalbench.episode.grading import grade_snapshots
from medalbench.episode.spec import CompetitionRecord
from medalbench.exports.bundles.unpacking import Inspection, Remark
from medalbench.grading import Grader
from medalbench.results.evaluation import revision_of, thresholds_in, with_medals
from medalbench.store.layout import TryDir
from medalbench.store.reader import Attempt, Run
from medalbench.submissions.repairs import beyond_the_reference

_BARS = ("gold_threshold", "silver_threshold", "bronze_threshold", "median_threshold", "is_lower_better")
_FLAGS = ("any_medal", "gold_medal", "silver_medal", "bronze_medal", "above_median", "valid_submission")


class GradeCheck:
    """The grades of one competition. Its id is only looked up among those that the verifier has."""

    def __init__(self, bundle: Inspection, run: Run, competition_id: str, catalog: Catalog, data_dir: DataDir) -> None:
        self._bundle, self._id, self._edition = bundle, competition_id, run.identity.edition
        self._data = run.record.competitions.get(competition_id, CompetitionRecord())
        self._grader = (
            Grader(catalog.get(competition_id, self._edition), data_dir) if competition_id in catalog else None
        )
        self._other_answers = False
        self._obstacle = self._find_obstacle(data_dir)

    def check(self, attempts: Sequence[Attempt], advance: Callable[[], None]) -> None:
        for attempt in attempts:
            if (grade := attempt.grade) and (files := attempt.files):
                with self._bundle.reading(attempt.name):
                    for text in self._faults_without_answers(grade, files):
                        self._bundle.problem(attempt.name, text)
                    self._compare_snapshots(attempt, grade, files)
                    self._grade_again(attempt, grade, files)
            advance()
        self._compare_seeds(attempts)
        if self._obstacle and self._data.split_key_digest:
            self._bundle.unchecked(self._id, "Its private split is the author's word: no data here has that key.")

    def _find_obstacle(self, data_dir: DataDir) -> str | None:
        if self._grader is None:
            return "This competition is not known here. If you trust its definition, give --competitions-dir."
        try:
            manifest = data_dir.require(self._grader.competition, public=False).manifest
        except MedalbenchError as error:
            return f"{error}{' --split-key KEY' if self._data.split_key_digest else ''}"
        if manifest.split_key_digest == self._data.split_key_digest:
            self._other_answers = manifest.digest != self._data.data_digest
            if self._other_answers:
                self._bundle.unchecked(self._id, "The answers here are not those whose digest the run recorded.")
            return None
        if manifest.digest == self._data.data_digest:
            self._bundle.problem(self._id, "It states another split than the one here, and records the same answers.")
        if self._data.split_key_digest:
            return "The run used a private split. Prepare another data directory with its author's --split-key."
        return "The data here has a private split, and the run had none. Prepare another data directory."

    def _faults_without_answers(self, grade: Grade, files: TryDir) -> Iterator[str]:
        """What can be seen without the answers."""
        if (grade.competition_id, grade.edition) != (self._id, self._edition):
            yield f"Its grade is for {grade.competition_id} in edition {grade.edition}."
        if (grade.status == "graded") != (grade.score is not None):
            yield f"Its status is {grade.status}, and its score is {grade.score}."
        if grade.valid_submission != (grade.score is not None):
            yield f"Its valid_submission is {grade.valid_submission}, and its score is {grade.score}."
        if grade.status != "error" and grade.submission_exists != (grade.status != "missing"):
            yield f"Its status is {grade.status}, and its submission_exists is {grade.submission_exists}."
        if grade.status == "graded" and not files.submission.is_file():
            yield "It has a score and no submission."
        if grade.status == "graded" and grade.split_key_digest != self._data.split_key_digest:
            yield "Its grade is for another split than the run's."
        if wrong := _differences(grade, with_medals(grade, thresholds_in(grade)), _FLAGS):
            yield f"Its medal flags do not follow from its score and thresholds: {wrong}."
        if self._grader and self._grader.competition.facts.thresholds and grade.status == "graded":
            recorded = self._grader.ungraded("missing", "")
            if wrong := _differences(grade, recorded, (*_BARS, "medal_source")):
                yield f"Its thresholds are not the competition's: {wrong}."

    def _grade_again(self, attempt: Attempt, stated: Grade, files: TryDir) -> None:
        bundle = self._bundle
        if not files.submission.is_file() and not attempt.snapshots:
            return
        if self._obstacle or self._grader is None:
            bundle.not_graded.append(Remark(attempt.name, self._obstacle or ""))
            return
        found = self._grader.grade(files.submission) if files.submission.is_file() else stated
        if found.status == "error":
            bundle.not_graded.append(Remark(attempt.name, found.message))
            return
        if len({revision_of(stated), revision_of(found)} - {None}) > 1:
            text = f"It was graded in revision {revision_of(stated)}, and this is revision {revision_of(found)}."
            bundle.not_graded.append(Remark(attempt.name, text))
            return
        bundle.graded_again += 1
        if found.unverified or stated.unverified:
            bundle.note(self._id, "Its data is unverified, here or in the run, and may not be the benchmark's.")
        hint = " The answers here are not those that the run recorded." if self._other_answers else ""
        bars = () if self._grader.competition.facts.thresholds else (*_BARS, "medal_source")
        if stated.status == "error":
            bundle.note(
                attempt.name, f"It counts as a grading error. Here it is {found.status}, with score {found.score}."
            )
        elif wrong := _differences(stated, found, ("status", "score", *bars, *_FLAGS)):
            bundle.problem(attempt.name, f"Grading its submission again gives another result: {wrong}.{hint}")
        elif beyond_the_reference(stated.repairs) != beyond_the_reference(found.repairs):
            bundle.problem(attempt.name, "Its grade misstates whether the file needed repairs.")
        elif stated.percentile is not None and (wrong := _differences(stated, found, ("rank", "teams", "percentile"))):
            bundle.problem(attempt.name, f"Its place on the leaderboard is misstated: {wrong}.")
        elif found.known_leaks and not stated.known_leaks:
            bundle.unchecked(attempt.name, "The competition has a known leak here, and its grade names none.")
        self._grade_snapshots_again(self._grader, attempt, files, hint)

    def _grade_snapshots_again(self, grader: Grader, attempt: Attempt, files: TryDir, hint: str) -> None:
        bundle = self._bundle
        # A digest becomes a file's name, so one that is not plain is never opened.
        snapshots = [one for one in attempt.snapshots if one.status != "error" and (one.digest or "none").isalnum()]
        for claimed, graded in zip(snapshots, grade_snapshots(grader, files, snapshots), strict=True):
            due = graded if claimed.digest else msgspec.structs.replace(claimed, score=None, any_medal=False)
            if wrong := _differences(claimed, due, ("score", "any_medal")):
                bundle.problem(attempt.name, f"Its snapshot at {claimed.seconds:g} s is misgraded: {wrong}.{hint}")

    def _compare_snapshots(self, attempt: Attempt, grade: Grade, files: TryDir) -> None:
        digest = self._bundle.digest_of(files.submission)
        scores = {one.score for one in attempt.snapshots if digest and one.digest == digest and one.status != "error"}
        if any(one.any_medal and one.status != "graded" for one in attempt.snapshots):
            self._bundle.problem(attempt.name, "A snapshot that was not graded has a medal.")
        if grade.status != "error" and scores - {grade.score}:
            self._bundle.problem(attempt.name, "A snapshot of the very same file has another score.")

    def _compare_seeds(self, attempts: Sequence[Attempt]) -> None:
        """One file has one score, and one competition one set of thresholds."""
        scored = [
            (attempt.name, self._bundle.digest_of(attempt.files.submission), attempt.grade)
            for attempt in attempts
            if attempt.files and attempt.grade and attempt.grade.status == "graded"
        ]
        by_file = {digest: (name, grade) for name, digest, grade in reversed(scored)}
        for name, digest, grade in scored:
            twin, twins_grade = by_file[digest]
            if digest and twins_grade.score != grade.score:
                self._bundle.problem(name, f"It has the same submission as {twin}, and another score.")
            if _differences(grade, scored[0][2], _BARS):
                self._bundle.problem(name, f"It was ranked by other thresholds than {scored[0][0]}.")


def _differences(stated: object, due: object, fields: Sequence[str]) -> str:
    pairs = ((name, getattr(stated, name), getattr(due, name)) for name in fields)
    return "; ".join(
        f"{name} is stated as {one}, and should be {other}" for name, one, other in pairs if not _same(one, other)
    )


def _same(one: object, other: object) -> bool:
    return math.isclose(one, other) if isinstance(one, float) and isinstance(other, float) else one == other
