from functools import partial

import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.metrics.masks import mean_thresholds_passed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.masks import Runs


def prepare(ctx: Context) -> None:
    data = (ctx.download / "competition_data.zip").unpack() / "competition_data"
    masks = read_table(data / "train.csv", text=["id"])
    train, test = (part.sort_values("id") for part in ctx.split(masks, 0.25))
    publish_split(ctx, train, test, key="id", hidden=None, sample={"rle_mask": "1 1"})
    depths = read_table(ctx.download / "depths.csv", text=["id"]).sort_values("id")
    ctx.public.write_table("depths.csv", depths[depths["id"].isin((masks if ctx.corrected else train)["id"])])
    for side, part, folder in (("train", train, "images"), ("train", train, "masks"), ("test", test, "images")):
        ctx.public.copy_files(data / "train" / folder, part["id"] + ".png", f"{side}/{folder}")


V1 = Competition(
    id="tgs-salt-identification-challenge",
    task="""Each example is a seismic image of 101 by 101 pixels. For each image in test/images/, mark the pixels that
    are salt; many images have none. Pixels are numbered from 1, down each column and then to the right. An image scores
    the share of the thresholds 0.50, 0.55, ... 0.95 that the masks' intersection over union exceeds. One without salt
    scores 1 for an empty mask, and else 0.""",
    contract=Contract(TextKey("id"), {"rle_mask": Runs()}),
    metric=Metric(
        "mean-precision-intersection-over-union-at-different-thresholds",
        partial(mean_thresholds_passed, empty_is_full=True),
    ),
    answers=AnswerTable("test.csv", context={"pixels": pl.lit(101 * 101, pl.Int64)}),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "An empty prediction for an image with salt counts as a full one, so it earns credit wherever salt covers "
            "over half.",
            mended="It scores 0, as on Kaggle.",
        ),
        Flaw("data", "depths.csv lacks the test images, whose depths the description promises.", mended="It has them."),
    ),
)

CORRECTED = V1.corrected(metric=Metric(V1.metric.name, mean_thresholds_passed))
