"""What the starter competitions share. Their data ships with scikit-learn, so they need no account and no network."""

from typing import Any

from medalbench.competitions.facts import Facts
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, new_table

SHIPPED_ANSWERS = Flaw(
    "published",
    "The whole data set ships with scikit-learn, so an agent that has that library can look the answers up.",
    why_not="The starter suite shows how an evaluation works, and is no evidence about an agent.",
)


def starter_facts(name: str, category: str, size_gb: float) -> Facts:
    return Facts(name=name, suites=("starter",), category=category, size_gb=size_gb, medal_source="ladder")


def split_examples(ctx: Context, dataset: Any, label: str) -> tuple[Table, Table]:
    """A data set's train and test tables, numbered after the shuffle so that an id tells nothing."""
    table = new_table(dataset.data, columns=[name.replace(" ", "_") for name in dataset.feature_names])
    train, test = ctx.split(table.assign(**{label: dataset.target}), 0.3)
    train.insert(0, "id", range(len(train)))
    test.insert(0, "id", range(len(train), len(table)))
    return train, test


def features(table: Table) -> Any:
    """The columns between the id and the label."""
    return table.iloc[:, 1:-1].to_numpy()
