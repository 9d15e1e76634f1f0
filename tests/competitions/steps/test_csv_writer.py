import csv

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from medalbench.competitions.steps.csv_writer import csv_bytes

TEXT = st.none() | st.text('a1 ,"\n\t\\#é\0', max_size=4)


def as_pandas(table):
    return table.to_csv(index=False, lineterminator="\n").encode()


@pytest.mark.parametrize("text_type", [object, None])
@given(rows=st.lists(st.tuples(st.integers(-(2**63), 2**63 - 1), st.floats(), TEXT), max_size=20))
def test_a_plain_table_is_spelled_as_pandas_spells_it(text_type, rows):
    table = pd.DataFrame(rows, columns=["n", "x,y", "text"]).astype({"text": text_type} if text_type else {})

    assert csv_bytes(table) == as_pandas(table)


def test_doubles_of_every_size_are_spelled_as_pandas_spells_them():
    rng = np.random.default_rng(0)
    numbers = rng.normal(size=5000) * 10.0 ** rng.integers(-8, 20, 5000)
    edges = np.resize([0, -0.0, 1e-4, 9.999e-5, 1e15, 1e16, 999999999999999.9, np.inf, -np.inf, np.nan], 5000)
    table = pd.DataFrame(
        {"long": numbers, "short": numbers.round(2), "single": np.float32(numbers) * 1.0, "edge": edges}
    )
    table = table.astype(float)

    assert csv_bytes(table) == as_pandas(table)


@pytest.mark.parametrize("options", [{}, {"sep": ","}, {"quoting": csv.QUOTE_MINIMAL}])
def test_a_lone_carriage_return_is_quoted_on_every_python(options):
    table = pd.DataFrame({"id": [1, 2, 3], "text": ["a\rb", "c\r\nd", "e\r"]})

    assert csv_bytes(table, **options) == b'id,text\n1,"a\rb"\n2,"c\r\nd"\n3,"e\r"\n'
