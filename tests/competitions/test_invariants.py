"""What holds for the grading of every competition in both editions. A new one is tested by being registered.

Where a competition's own rules differ, it is named here, so that no declaration vouches for itself.
"""

import math
import random
import shutil
from dataclasses import replace

import msgspec
import pytest

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.task import task_of
from medalbench.core.files import write_record
from medalbench.data.layout import DataDir
from medalbench.grading import Grader
from tests.support.specimens import EDITIONS, SPECIMENS, for_each_specimen, read_rows, write_rows

H_AND_M = "h-and-m-personalized-fashion-recommendations"
OSIC = "osic-pulmonary-fibrosis-progression"
VERDICT_DEPENDS_ON_LABELS = {
    "3d-object-detection-for-autonomous-vehicles",
    "jigsaw-toxic-comment-classification-challenge",
    H_AND_M,
    OSIC,
}
# The score of the answers themselves, where it is not 1, or 0 for a metric on which lower is better.
PERFECT_SCORES = {
    **{("champs-scalar-coupling", edition): math.log(1e-9) for edition in EDITIONS},
    # The answers come with a Confidence of 100.
    **{(OSIC, edition): -math.log(100 * math.sqrt(2)) for edition in EDITIONS},
    # Its first true box can never be hit.
    ("vinbigdata-chest-xray-abnormalities-detection", "v1"): 0.92032,
}
# What a column of numbers accepts beside finite ones.
NOT_FINITE = {
    (OSIC, "v1"): {"nan", "inf"},
    **{("rsna-breast-cancer-detection", edition): {"inf"} for edition in EDITIONS},
}


def perfect_rows(specimen):
    if specimen.id == OSIC:
        # Its answers are blank in the weeks without a visit.
        return [row | {"FVC": row["FVC"] or "0"} for row in specimen.perfect]
    if specimen.id == H_AND_M:
        # Its answers repeat an article that was bought twice, and a repeat wastes a rank.
        return [row | {"prediction": " ".join(dict.fromkeys(row["prediction"].split()))} for row in specimen.perfect]
    return specimen.perfect


def with_labels_moved(specimen, rows, names):
    """Each row with the next one's labels."""
    if specimen.id == "AI4Code":
        # Which cells a notebook has is public; their order is the label.
        return [row | {name: " ".join(row[name].split()[::-1]) for name in names} for row in rows]
    return [row | {name: after[name] for name in names} for row, after in zip(rows, rows[1:] + rows[:1], strict=True)]


def half_right(specimen):
    rows = perfect_rows(specimen)
    moved = with_labels_moved(specimen, rows, specimen.contract.columns)
    return rows[: len(rows) // 2] + moved[len(rows) // 2 :]


def with_cell(specimen, rows, text):
    """The rows with this text in the first column of predictions, in all rows, since some are not scored."""
    return [row | {next(iter(specimen.contract.columns)): text} for row in rows]


@for_each_specimen()
def test_the_answers_score_best(specimen):
    lower_is_better = specimen.competition.metric.lower_is_better
    best = PERFECT_SCORES.get((specimen.id, specimen.edition), 0 if lower_is_better else 1)

    perfect, worse = specimen.grade(perfect_rows(specimen)), specimen.grade(half_right(specimen))

    assert perfect.score == pytest.approx(best, abs=1e-5), perfect.message
    assert worse.score >= perfect.score if lower_is_better else worse.score <= perfect.score


@for_each_specimen()
def test_the_order_of_rows_and_columns_does_not_matter(specimen):
    rows = half_right(specimen)
    keys = [tuple(row[name] for name in specimen.contract.key_names) for row in rows]
    places = {key: random.Random(repr(key)).random() for key in keys}
    # Rows that share a key keep their order, by which they are paired.
    shuffled = [
        dict(reversed(row.items())) for _, row in sorted(zip(keys, rows, strict=True), key=lambda pair: places[pair[0]])
    ]

    grade = specimen.grade(shuffled)

    assert grade.status == "graded", grade.message
    assert grade.score == specimen.grade(rows).score


@for_each_specimen()
def test_a_dropped_repeated_or_unknown_key_is_refused(specimen):
    rows = perfect_rows(specimen)
    stranger = rows[-1] | {specimen.contract.key_names[0]: "987654321"}

    assert specimen.grade([*rows[:-1], stranger]).status == "invalid"
    assert specimen.grade([*rows, rows[-1]]).status == "invalid"
    drops_strangers = (specimen.id, specimen.edition) == (H_AND_M, "v1")
    assert specimen.grade([*rows, stranger]).status == ("graded" if drops_strangers else "invalid")
    assert len(rows) == 1 or specimen.grade(rows[:-1]).status == "invalid"


@for_each_specimen(
    lambda specimen: {kind.family for kind in specimen.competition.contract.columns.values()} <= {"number"}
)
def test_a_number_that_is_not_finite_is_refused(specimen):
    rows = perfect_rows(specimen)
    statuses = {text: specimen.grade(with_cell(specimen, rows[:1], text) + rows[1:]).status for text in ("nan", "inf")}

    accepted = NOT_FINITE.get((specimen.id, specimen.edition), set())
    assert statuses == {text: "graded" if text in accepted else "invalid" for text in statuses}


@for_each_specimen()
def test_validation_agrees_with_grading_and_not_with_the_labels(specimen, tmp_path):
    rows = perfect_rows(specimen)
    odd_cells = (with_cell(specimen, rows[:1], text) + rows[1:] for text in ("", "-1 x"))
    files = [specimen.file_of(content) for content in (rows, *odd_cells)]
    relabelled = grader_with_other_labels(specimen, tmp_path)

    for file in files:
        grade, verdict = specimen.grader.grade(file), relabelled.validate(file)
        assert grade.status in ("graded", "invalid"), grade.message
        assert (verdict.valid, verdict.message) == (grade.score is not None, grade.message)


def grader_with_other_labels(specimen, folder):
    competition = specimen.competition
    if specimen.edition == "v1" and specimen.id in VERDICT_DEPENDS_ON_LABELS:
        return specimen.grader
    if not isinstance(competition.answers, AnswerTable):
        # Nothing here knows how to relabel such a file, so the truth is taken away instead.
        blind = Grader(
            replace(competition, metric=replace(competition.metric, function=lambda *_, **__: 0)),
            specimen.prepared.folder.parents[1],
        )
        blind.answers = replace(specimen.grader.answers, truth=None)
        return blind
    copy = DataDir(folder).locate(competition)
    shutil.copytree(specimen.prepared.private, copy.private)
    names = [competition.answers.names.get(name, name) for name in specimen.contract.columns]
    write_rows(copy.answers_file, with_labels_moved(specimen, read_rows(copy.answers_file), names))
    digest = copy.digest_of_answers(competition.revision)
    write_record(copy.folder / "manifest.json", msgspec.structs.replace(specimen.prepared.manifest, digest=digest))
    return Grader(competition, folder)


def test_only_four_competitions_declare_a_verdict_that_depends_on_labels():
    declared = {(one.id, one.edition) for one in SPECIMENS if one.competition.contract.depends_on_labels}

    assert declared == {(name, "v1") for name in VERDICT_DEPENDS_ON_LABELS}


@for_each_specimen()
def test_the_columns_that_the_agent_is_told_are_the_required_ones(specimen):
    task = task_of(specimen.competition, specimen.prepared.public)
    told = [*task.key, *(column.name for column in task.columns)]
    description = (specimen.prepared.public / "description.md").read_text()

    grade = specimen.grade([{name: row[name] for name in told} for row in perfect_rows(specimen)])

    assert grade.status == "graded", grade.message
    assert [name for name in told if f"`{name}`" not in description] == []


@for_each_specimen(lambda specimen: specimen.edition == "corrected")
def test_the_corrected_sample_submission_is_valid(specimen):
    grade = specimen.grader.grade(specimen.sample)

    assert grade.status == "graded", grade.message
