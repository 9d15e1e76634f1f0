import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medalbench.metrics.text import edits_per_true_item, mean_edit_distance
from tests.support.strategies import list_series, paired_rows


def levenshtein(source, target):
    above = list(range(len(target) + 1))
    for row, item in enumerate(source, 1):
        costs = [row]
        for column, other in enumerate(target):
            costs.append(min(costs[-1] + 1, above[column + 1] + 1, above[column] + (item != other)))
        above = costs
    return above[-1]


@given(paired_rows(st.text("abA é😀", max_size=8) | st.text("abcdefgh", min_size=65, max_size=80)))
def test_texts_are_compared_by_code_point(rows):
    assert mean_edit_distance(*map(pl.Series, rows)) == pytest.approx(sum(map(levenshtein, *rows)) / len(rows[0]))


@given(paired_rows(st.lists(st.sampled_from([-2, -1, 1, 2, 12, 2**61]), max_size=6)))
def test_lists_are_compared_by_item(rows):
    expected = sum(map(levenshtein, *rows)) / max(sum(map(len, rows[0])), 1)

    assert edits_per_true_item(*(list_series(side, pl.Int64) for side in rows)) == pytest.approx(expected)


def test_every_batch_counts_once():
    assert mean_edit_distance(pl.Series(["abc"] * 25_001), pl.Series(["c"] * 25_001)) == 2
