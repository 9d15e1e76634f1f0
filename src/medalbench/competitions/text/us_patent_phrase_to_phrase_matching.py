import numpy as np

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import PEARSON
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table, split_by_group
from medalbench.submissions.checks import ColumnsVary
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number


def prepare(ctx: Context) -> None:
    pairs = read_table(ctx.download / "train.csv", text=["id", "anchor", "target"])
    train, test = split_by_group(ctx, pairs, "anchor", 0.1) if ctx.corrected else ctx.split(pairs, 0.1)
    sample = np.arange(len(test)) % 5 / 4 if ctx.corrected else 0
    publish_split(ctx, train, test, key="id", hidden=["score"], sample={"score": sample})


V1 = Competition(
    id="us-patent-phrase-to-phrase-matching",
    task="""Each row holds two short technical phrases, `anchor` and `target`, and the patent class in which they are
    used. For each pair in test.csv, predict how alike their meanings are there, from 0 (unrelated) to 1 (the same).""",
    contract=Contract(TextKey("id"), {"score": Number()}, checks=(ColumnsVary(),)),
    metric=PEARSON,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Test anchors also occur in training, unlike Kaggle's, so scores are probably high for its leaderboard.",
            mended="The split is by anchor.",
        ),
        Flaw(
            "sample",
            "The sample submission is constant, so it has no correlation and is invalid.",
            mended="The sample's values vary.",
        ),
        published("The pairs are in Google's open Patent Phrase Similarity data set."),
    ),
)

CORRECTED = V1.corrected()
