import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medalbench.core.errors import InvalidSubmissionError
from medalbench.submissions.boxes import Boxes
from tests.support.shapes import cells_of


def parse(*texts, **options):
    return Boxes(("class", "confidence", "x"), **options).parse(cells_of(texts))


def test_groups_keep_their_row_and_order():
    objects = parse(" a 0.5\t1  b -2 1e1 ", None, "NA", "  ", "007 1 .5")

    assert (objects.row_count, objects.rows.tolist(), objects.labels.to_list()) == (5, [0, 0, 4], ["a", "b", "007"])
    assert (objects.confidences.tolist(), objects.coordinates.tolist()) == ([0.5, -2, 1], [[1], [10], [0.5]])


def test_a_numbered_class_loses_its_fraction():
    assert parse("3.9 1 1 -0.5 1 1", numbered_classes=True).labels.to_list() == [3, 0]


@pytest.mark.parametrize(
    ("text", "options", "reason"),
    [
        ("a 1", {}, "groups of 3"),
        ("a 1 1 ", {"cut_at": "single spaces"}, "trailing or doubled space"),
        ("a 1 left", {}, "`x` is not a number"),
        ("a nan 1", {}, "confidence that is not a number"),
        ("inf 1 1", {"numbered_classes": True}, "class that is not finite"),
        (None, {"allow_blank": False}, "is blank"),
    ],
)
def test_a_bad_cell_is_refused_with_its_line_and_reason(text, options, reason):
    with pytest.raises(InvalidSubmissionError, match=f"line 3: .*{reason}"):
        parse("1 1 1", text, **options)


@pytest.mark.parametrize(("boxes", "rows", "limit"), [(10**6, 1, "50,000"), (50_000, 5, "210,000")])
def test_too_many_boxes_are_refused(boxes, rows, limit):
    with pytest.raises(InvalidSubmissionError, match=f"more predictions than the limit of {limit}"):
        parse(*[" ".join(["a 1 1"] * boxes)] * rows)


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from(["1", "-.5", "1e999", "nan", "a", "", "\t2", "\x1c", "\0"]), max_size=6).map(" ".join),
    st.sampled_from(["whitespace", "single spaces"]),
)
def test_any_text_is_refused_or_read_as_python_reads_it(text, cut_at):
    try:
        objects = parse(text, cut_at=cut_at)
    except InvalidSubmissionError:
        return
    pieces = text.split(None if cut_at == "whitespace" else " ")
    np.testing.assert_array_equal(objects.coordinates.ravel(), [float(piece) for piece in pieces[2::3]])
