from dataclasses import dataclass, replace
from datetime import date, timedelta

import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.csv_writer import write_csv
from medalbench.competitions.steps.spool import read_in_parts
from medalbench.competitions.steps.tables import Table, read_table
from medalbench.metrics.lists import mean_average_precision
from medalbench.submissions.cells import Cells
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Tokens

TRANSACTIONS = "transactions_train.csv"
RANKS = 12


def prepare(ctx: Context) -> None:
    bought = _split_transactions(ctx).groupby("customer_id")["article_id"].agg(lambda ids: " ".join(map(str, ids)))
    if ctx.corrected:
        customers = read_table(ctx.download / "sample_submission.csv", dtype=str, usecols=["customer_id"])
        bought = bought.reindex(customers["customer_id"])
    ctx.private.write_table("answers.csv", bought.rename("prediction").reset_index())
    for name in ("articles.csv", "customers.csv", "sample_submission.csv"):
        ctx.public.write(name, ctx.download / name)
    ctx.public.copy_folders({"images": ctx.download / "images"})


def _split_transactions(ctx: Context) -> Table:
    """Publish the earlier purchases, and return those of the last days."""
    import pandas as pd

    source = ctx.download / TRANSACTIONS
    last_day = date.fromisoformat(max(part["t_dat"].max() for part in read_in_parts(source, usecols=["t_dat"])))
    first_hidden = (last_day - timedelta(days=6 if ctx.corrected else 7)).isoformat()
    types = {"customer_id": str, "article_id": str if ctx.corrected else int, "price": float}
    held_out = []
    with ctx.public.open(TRANSACTIONS) as file:
        for number, part in enumerate(read_in_parts(source, dtype=types)):
            hidden = part["t_dat"] >= first_hidden
            held_out.append(part[hidden])
            if ctx.public.kept:
                write_csv(part[~hidden], file, header=number == 0)
    return pd.concat(held_out)


@dataclass(frozen=True)
class SpelledArticles(Tokens):
    """Ids compared as text, unless the file has just one in every row: the reference then reads them as integers."""

    def parse(self, cells: Cells) -> pl.Series:
        whole_file = cells.table.cells[cells.text.name] if cells.table else cells.text
        if whole_file.str.contains(r"^\s*\+?[0-9]{1,18}\s*$").fill_null(False).all():
            cells = replace(cells, text=cells.text.str.strip_chars().cast(pl.Int64).cast(pl.String))
        return super().parse(cells)


@dataclass(frozen=True)
class NumberedArticles(Tokens):
    """Ids compared without their leading zeros."""

    def _cut(self, text: pl.Series) -> pl.Series:
        return super()._cut(text).list.eval(pl.element().str.strip_chars_start("0"))


def precision_among_buyers(bought: pl.Series, predicted: pl.Series) -> float:
    buyers = bought.list.len() > 0
    return mean_average_precision(bought.filter(buyers), predicted.filter(buyers), RANKS)


V1 = Competition(
    id="h-and-m-personalized-fashion-recommendations",
    task="""transactions_train.csv lists what the customers of a clothes retailer bought; the other files describe the
    customers and the articles. For each customer in sample_submission.csv, list up to 12 articles that they will buy in
    the week or so after the last transaction, the likeliest first, with ids spelled as in transactions_train.csv.
    Customers who buy nothing are not scored.""",
    contract=Contract(TextKey("customer_id"), {"prediction": SpelledArticles("single spaces")}, rows="superset"),
    metric=Metric("map-at-12", precision_among_buyers),
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "The answers lack the leading zero of article ids, so the documented spelling scores 0.",
            mended="Leading zeros do not matter, and the transactions keep theirs.",
        ),
        Flaw("split", "Eight days are held out, not the seven of the description.", mended="Seven days are held out."),
        Flaw(
            "validity",
            "Only a customer who bought something must have a row, so validation tells who did.",
            mended="A submission must have exactly the customers of the sample.",
        ),
    ),
)

CORRECTED = V1.corrected(contract=Contract(TextKey("customer_id"), {"prediction": NumberedArticles()}))
