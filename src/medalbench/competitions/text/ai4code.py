import json
from collections import Counter
from dataclasses import dataclass

import numpy as np
import polars as pl

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.groups import groups_that_fit
from medalbench.competitions.steps.tables import read_table, sample_submission
from medalbench.metrics.arrays import Integers
from medalbench.metrics.lists import items_by_row, pooled_kendall_tau
from medalbench.metrics.text import split_words
from medalbench.submissions.cells import Cells
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Kind, Tokens


def prepare(ctx: Context) -> None:
    ancestors = read_table(ctx.download / "train_ancestors.csv", dtype=str)
    ancestors = ancestors.sample(frac=1, random_state=ctx.random_state())
    sizes = Counter(ancestors["ancestor_id"])
    if ctx.corrected:
        sizes = Counter({family: sizes[family] for family in ctx.random_state().permutation(sorted(sizes))})
    held_out = ancestors["ancestor_id"].isin(groups_that_fit(sizes, ctx.size("test", 20_000)))

    orders = read_table(ctx.download / "train_orders.csv", dtype=str)
    train, test = (orders[orders["id"].isin(ancestors["id"][side])] for side in (~held_out, held_out))
    ctx.private.write_table("test_orders.csv", test)
    if not ctx.public.kept:
        return
    notebooks = ctx.download / "train"
    ctx.public.write_table("train_orders.csv", train)
    ctx.public.write_table("train_ancestors.csv", ancestors[~held_out])
    ctx.public.copy_files(notebooks, ancestors["id"][~held_out] + ".json", "train")
    ctx.public.copy_files(notebooks, ancestors["id"][held_out] + ".json", "test")
    as_given = [" ".join(json.loads((notebooks / f"{name}.json").read_bytes())["cell_type"]) for name in test["id"]]
    ctx.public.write_table("sample_submission.csv", sample_submission(test, "id", {"cell_order": as_given}))


@dataclass(frozen=True)
class CellOrder(Kind):
    """An ordering of a notebook's cells, parsed to each cell's true place. Which cells it has is public."""

    family = "tokens"

    @property
    def expects(self) -> str:
        return "every cell id of the notebook exactly once, separated by spaces"

    def parse(self, cells: Cells) -> Integers:
        true, given = cells.context["true_order"], Tokens().parse(cells)
        sizes = true.list.len().to_numpy().astype(np.int64)
        problem, next_step = "is not an ordering of its notebook's cells", f"Write {self.expects}."
        cells.refuse(given.list.len().to_numpy() != sizes, problem, next_step)

        rows = np.repeat(np.arange(len(sizes)), sizes)
        true_ids, given_ids = (items_by_row(lists)["item"] for lists in (true, given))
        places = np.empty(len(rows), np.int64)
        places[_sorted_within(rows, given_ids)] = _sorted_within(rows, true_ids)
        strays = rows[(true_ids.gather(places) != given_ids).to_numpy()]
        cells.refuse(np.bincount(strays, minlength=len(sizes)) > 0, problem, next_step)
        places -= (np.cumsum(sizes) - sizes)[rows]
        return places

    def parse_answers(self, cells: Cells) -> Integers:
        return np.asarray(cells.context["true_order"].list.len().to_numpy(), dtype=np.int64)


def _sorted_within(rows: Integers, ids: pl.Series) -> Integers:
    """An order that keeps rows together, and is the same for any two rows that hold the same ids."""
    # Sorting one integer, the row above a hash of the id, is several times quicker than a join on both.
    row_bits = int(rows[-1]).bit_length() + 1
    return np.argsort(rows.astype(np.uint64) << (64 - row_bits) | ids.hash().to_numpy() >> row_bits)


def kendall_tau(sizes: Integers, places: Integers, **_: pl.Series) -> float:
    return pooled_kendall_tau(sizes, places)


V1 = Competition(
    id="AI4Code",
    task="""Each JSON file is a Python notebook. It lists the code cells in their true order, and then the markdown
    cells in a random one. For each notebook in test/, give the true order of all its cells; train_orders.csv has it for
    those in train/, and train_ancestors.csv tells which of them are forks of one notebook. The score is 1 minus twice
    the share of pairs of cells that are the wrong way round, counted over all notebooks together.""",
    contract=Contract(TextKey("id"), {"cell_order": CellOrder()}),
    metric=Metric("kendall-tau", kendall_tau),
    answers=AnswerTable(
        "test_orders.csv", context={"true_order": pl.col("cell_order").map_batches(split_words, pl.List(pl.String))}
    ),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Large families of forks are drawn first, so the test set has more than its share of near-copies.",
            mended="Every family is as likely to be drawn as any other.",
        ),
        published("The notebooks are public, with their cells in the right order."),
    ),
)

CORRECTED = V1.corrected()
