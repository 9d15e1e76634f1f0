import numpy as np
import polars as pl

from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import read_table, sample_submission
from medalbench.metrics.arrays import Floats, Mask
from medalbench.metrics.probabilities import bias_weighted_auc
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number

IDENTITIES = (
    *("male", "female", "homosexual_gay_or_lesbian", "christian", "jewish", "muslim", "black", "white"),
    "psychiatric_or_mental_illness",
)


def prepare(ctx: Context) -> None:
    solutions = ctx.download / "test_private_expanded.csv"
    test = read_table(solutions, text=["comment_text"])
    if ctx.corrected:
        test = Aliases(ctx).replace(test, "id", numeric=True)
        ctx.private.write_table("test.csv", test)
    else:
        ctx.private.write("test.csv", solutions)
    ctx.public.write("train.csv", ctx.download / "train.csv")
    ctx.public.write_table("test.csv", test[["id", "comment_text"]])
    ctx.public.write_table("sample_submission.csv", sample_submission(test, "id", {"prediction": 0.0}))


def auc_of_decisions(shares: Floats, scores: Floats, **identities: Mask) -> float:
    return bias_weighted_auc(shares, (scores >= 0.5).astype(np.float64), **identities)


TASK = f"""Each row is an online comment. In train.csv, `target` is the share of raters who found it toxic, and a
comment counts as toxic from 0.5. Predict the toxicity of each comment in test.csv, without being misled by the
identities that it mentions: {", ".join(IDENTITIES)}. For each identity, ROC AUC is taken on three subsets: the comments
that mention it; its harmless comments with the other toxic ones; its toxic comments with the other harmless ones. The
score is the mean of the overall AUC and, for each kind of subset, the power mean of the nine AUCs with exponent -5."""

V1 = Competition(
    id="jigsaw-unintended-bias-in-toxicity-classification",
    task=f"{TASK} Each prediction is first turned into 1 if it is at least 0.5, and into 0 otherwise.",
    contract=Contract(NumberKey("id"), {"prediction": Number()}, aliases={"prediction": "toxicity"}),
    metric=Metric("thresholded-bias-weighted-auc", auc_of_decisions),
    answers=AnswerTable(
        "test.csv",
        names={"prediction": "toxicity"},
        context={
            name: pl.col(name).cast(pl.Float64, strict=False).fill_nan(0).fill_null(0) >= 0.5 for name in IDENTITIES
        },
    ),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "Predictions are cut at 0.5 before the AUCs are taken, so scores fall far below the leaderboard's.",
            mended="Predictions are ranked as they are.",
        ),
        IDS_JOIN_TO_LABELS,
        published("The Civil Comments data set has the test comments with their ratings."),
    ),
)

CORRECTED = V1.corrected(revision="2", task=TASK, metric=Metric("bias-weighted-auc", bias_weighted_auc))
