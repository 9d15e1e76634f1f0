import numpy as np
import polars as pl
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from sklearn import metrics as sklearn

from medalbench.metrics import classification
from tests.support.strategies import paired_rows

numbers = paired_rows(st.integers(1, 6), st.sampled_from([-3, 1, 2, 3, 6, 100]))
names = paired_rows(st.sampled_from(["cat", "Cat", "dog", "", "é"]))


def as_columns(rows):
    return [pl.Series(side) if isinstance(side[0], str) else np.array(side) for side in rows]


@given(numbers | names)
def test_accuracy_is_scikit_learns(rows):
    assert classification.accuracy(*as_columns(rows)) == pytest.approx(sklearn.accuracy_score(*rows))


@given(numbers | names)
def test_macro_f1_is_scikit_learns(rows):
    assert classification.macro_f1(*as_columns(rows)) == pytest.approx(sklearn.f1_score(*rows, average="macro"))


@given(numbers)
def test_kappa_is_scikit_learns(rows):
    assume(len({*rows[0], *rows[1]}) > 1)
    expected = sklearn.cohen_kappa_score(*rows, weights="quadratic")

    assert classification.quadratic_weighted_kappa(*as_columns(rows)) == pytest.approx(expected)


@given(paired_rows(st.integers(1, 6)))
def test_kappa_by_value_is_scikit_learns_on_a_fixed_scale(rows):
    assume(len({*rows[0], *rows[1]}) > 1)
    expected = sklearn.cohen_kappa_score(*rows, weights="quadratic", labels=range(1, 7))

    assert classification.quadratic_weighted_kappa_by_value(*as_columns(rows)) == pytest.approx(expected)


def test_kappa_of_two_equal_constants_is_perfect():
    assert classification.quadratic_weighted_kappa(np.array([3, 3]), np.array([3, 3])) == 1
