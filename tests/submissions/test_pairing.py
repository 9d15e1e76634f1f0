import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from medalbench.submissions.keys import pair_rows


def table(keys):
    return pl.DataFrame({"name": [f"k{key // 3}" for key in keys], "part": [key % 3 for key in keys]})


@pytest.mark.parametrize("colliding", [False, True])
@settings(max_examples=40)
@given(st.permutations(range(9)), st.none() | st.integers(0, 10))
def test_rows_are_paired_exactly_even_if_hashes_collide(colliding, keys, first):
    keys = keys if first is None else [first, *keys[1:]]
    with pytest.MonkeyPatch.context() as patch:
        if colliding:
            patch.setattr(pl.DataFrame, "hash_rows", lambda frame: frame["part"].hash())
        rows = pair_rows(table(keys), table(range(9)))

    if sorted(keys) == list(range(9)):
        assert [keys[row] for row in rows] == list(range(9))
    else:
        assert rows is None
