import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medalbench.core.errors import InvalidSubmissionError
from medalbench.submissions.masks import Runs
from tests.support.shapes import cells_of

PIXELS = 20


def parse(*texts, **options):
    masks = Runs(**options).parse(cells_of(texts, pixels=np.full(len(texts), PIXELS)))
    return np.column_stack([masks.rows, masks.starts, masks.ends]).tolist()


def test_runs_may_touch_and_any_white_space_separates():
    assert parse(" 1 2\t+3\u00a001\n", None, "NA", " ", "2 1") == [[0, 0, 2], [0, 2, 3], [4, 1, 2]]


def test_what_lies_beyond_the_last_pixel_is_dropped_even_if_it_overlaps():
    assert parse("19 99999999999 21 5 21 5") == [[0, 18, 20]]


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("1 2 5", "odd count"),
        ("1.0 2", "other than whole numbers"),
        ("[1, 2]", "other than whole numbers"),
        ("0 2", "below 1"),
        ("1 -2", "below 1"),
        ("5 1 2 1", "not in ascending order"),
        ("30 1 25 1", "not in ascending order"),
        ("1 3 3 1", "overlap"),
        (f"1 {10**12}", "over the limit of 99,999,999,999"),
        (f"{10**40} 1", "over the limit"),
    ],
)
def test_a_bad_cell_is_refused_with_its_line_and_reason(text, reason):
    with pytest.raises(InvalidSubmissionError, match=f"line 3: .*{reason}"):
        parse("9 1", text)


def test_a_cell_over_the_length_limit_is_refused(monkeypatch):
    monkeypatch.setattr(Runs, "longest_cell", 6)

    with pytest.raises(InvalidSubmissionError, match="longer than the limit"):
        parse("1 1 3 1")


def test_where_a_blank_is_refused_the_message_says_how_to_write_an_empty_mask():
    assert parse("-", " ", allow_blank=False, empty="-") == []
    with pytest.raises(InvalidSubmissionError, match="- for an empty mask"):
        parse(None, allow_blank=False, empty="-")


@settings(max_examples=100)
@given(
    st.lists(st.sampled_from([*"1239 ", " ", " ", "0", "-", "+", "\t", "\x1c", "\x85", "\0", "e", "9" * 19])).map(
        "".join
    )
)
def test_any_text_is_refused_or_read_as_python_reads_it(text):
    try:
        runs = parse(text)
    except InvalidSubmissionError:
        return
    numbers = [int(piece) for piece in text.split()]
    pairs = zip(numbers[::2], numbers[1::2], strict=True)
    assert runs == [[0, start - 1, min(start - 1 + length, PIXELS)] for start, length in pairs if start <= PIXELS]
