from medalbench.competitions._flaws import BOUNDED_AUC, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY, Number


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv"), 0.19)
    publish_split(ctx, train, test, key="id", hidden=None, sample={"has_cactus": 0.5})
    if ctx.public.kept:
        images = (ctx.download / "train.zip").unpack() / "train"
        for side, rows in (("train", train), ("test", test)):
            folder = f"{side}/" if ctx.corrected else ""
            ctx.public.pack(f"{side}.zip", {folder + name: images / name for name in rows["id"]})


V1 = Competition(
    id="aerial-cactus-identification",
    task="""train.zip and test.zip hold aerial photographs of 32 by 32 pixels, and train.csv labels the former.
    For each test photograph, give the probability that a columnar cactus is in it. Its id is its file name.""",
    contract=Contract(TextKey("id"), {"has_cactus": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "data",
            "The archives lack the folders `train/` and `test/` of the description, so unpacking both mixes them.",
            mended="Each archive has its folder.",
        ),
        BOUNDED_AUC,
        published("The images are from the open Cactus Aerial Photos data set."),
    ),
)

CORRECTED = V1.corrected(contract=Contract(TextKey("id"), {"has_cactus": Number()}))
