import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import f1_score

from medalbench.metrics import lists
from tests.support.strategies import list_series, paired_rows

LABELS = "abcdeA"
label_lists = st.lists(st.sampled_from(LABELS), max_size=5)


def indicators(rows, labels=LABELS):
    # scikit-learn takes a single column for a binary task, so two empty ones are added.
    return [[[label in row for label in labels] + [False, False] for row in side] for side in rows]


@given(paired_rows(label_lists))
def test_micro_f1_is_scikit_learns(rows):
    expected = f1_score(*indicators(rows), average="micro", zero_division=0)

    assert lists.micro_f1(*map(list_series, rows)) == pytest.approx(expected)


@given(paired_rows(label_lists))
def test_micro_f1_of_known_labels_is_scikit_learns_on_the_truths_vocabulary(rows):
    expected = f1_score(*indicators(rows, sorted(set().union(*rows[0]))), average="micro", zero_division=0)

    assert lists.micro_f1_of_known_labels(*map(list_series, rows)) == pytest.approx(expected)


@given(paired_rows(label_lists))
def test_mean_row_f1_is_scikit_learns_average_over_samples(rows):
    expected = f1_score(*indicators(rows), average="samples", zero_division=1)

    assert lists.mean_row_f1(*map(list_series, rows)) == pytest.approx(expected)


@given(paired_rows(label_lists, st.sampled_from(["", "a", "b"])))
def test_one_answer_against_several_accepted_ones(rows):
    pairs = list(zip(*rows, strict=True))
    hits = sum(text in accepted for accepted, text in pairs)
    rightly_empty = sum(not text and not accepted for accepted, text in pairs)
    wrong = len(pairs) - hits - rightly_empty
    sides = list_series(rows[0]), pl.Series(rows[1])

    assert lists.accuracy_of_any(*sides) == pytest.approx((hits + rightly_empty) / len(pairs))
    assert lists.f1_of_any(*sides) == pytest.approx(2 * hits / (2 * hits + wrong) if hits else 0)
