import sys

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jaccard

from medalbench.metrics.text import mean_word_jaccard, split_words
from tests.support.strategies import paired_rows

texts = st.text("aAbéÉİΣ,क  \t\n\xa0\x1c", max_size=10)


@given(st.lists(texts | st.text("ab ", max_size=5), min_size=1, max_size=3))
def test_words_are_pythons(rows):
    assert split_words(pl.Series(rows)).to_list() == [row.split() for row in rows]


def test_each_of_pythons_spaces_separates_words():
    for space in filter(str.isspace, map(chr, range(sys.maxunicode))):
        assert split_words(pl.Series([f"a{space}b"])).to_list() == [["a", "b"]], repr(space)


@given(paired_rows(texts))
def test_word_jaccard_is_scipys(rows):
    def similarity(*sides):
        true, guessed = (set(text.lower().split()) for text in sides)
        words = list(true | guessed)
        return 1 - jaccard([word in true for word in words], [word in guessed for word in words]) if words else 0

    assert mean_word_jaccard(*map(pl.Series, rows)) == pytest.approx(sum(map(similarity, *rows)) / len(rows[0]))
