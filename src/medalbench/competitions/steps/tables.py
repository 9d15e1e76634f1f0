"""Steps on tables. They go through pandas, whose spelling of every cell the published checksums depend on."""

from collections.abc import Mapping, Sequence
from typing import Any

from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath

# A pandas DataFrame. Grading imports every recipe's module, and must not pay for importing pandas.
Table = Any


def read_table(source: RawPath, *, text: Sequence[str] = (), **options: Any) -> Table:
    """Read CSV with exact floats. The `text` columns stay as written even if every cell looks like a number."""
    import pandas as pd

    with source.open() as file:
        return pd.read_csv(file, **{"float_precision": "round_trip", "dtype": dict.fromkeys(text, str), **options})


def new_table(content: Any, **options: Any) -> Table:
    import pandas as pd

    return pd.DataFrame(content, **options)


def split_by_group(ctx: Context, table: Table, groups: Any, test: float, seed: int = 0) -> tuple[Table, Table]:
    """Split the distinct `groups` (a column's name, or a value per row) in order of first appearance.

    Rows go where their group goes, and keep the table's order.
    """
    import pandas as pd

    codes, distinct = pd.factorize(
        table[groups] if isinstance(groups, str) else pd.Series(groups), use_na_sentinel=False
    )
    _, test_codes = ctx.split(range(len(distinct)), test, seed)
    is_test = pd.Series(codes).isin(test_codes).to_numpy()
    return table[~is_test], table[is_test]


def one_hot(table: Table, key: str, label: str, classes: Sequence[str]) -> Table:
    """The key, and for each class a column that is 1 in its rows and 0 in the others."""
    return new_table({key: table[key], **{name: (table[label] == name).astype(int) for name in classes}})


def sample_submission(test: Table, key: str, values: Mapping[str, Any]) -> Table:
    """The test keys, and for each predicted column a constant or a value per row."""
    return new_table({key: test[key], **values})


def publish_split(
    ctx: Context,
    train: Table,
    test: Table,
    *,
    key: str,
    sample: Mapping[str, Any],
    hidden: Sequence[str] | None,
    train_name: str = "train.csv",
    answers_name: str = "test.csv",
    answers: Table | None = None,
) -> None:
    """Write the usual four tables: train, test less the `hidden` columns, the sample and the answers.

    With `hidden=None` there is no public test table. The answers are the test rows unless they are given.
    """
    ctx.public.write_table(train_name, train)
    if hidden is not None:
        ctx.public.write_table("test.csv", test.drop(columns=list(hidden)))
    ctx.public.write_table("sample_submission.csv", sample_submission(test, key, sample))
    ctx.private.write_table(answers_name, test if answers is None else answers)
