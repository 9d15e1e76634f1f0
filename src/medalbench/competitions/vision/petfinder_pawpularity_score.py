import numpy as np

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import RMSE
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.competitions.vision._flaws import misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv", text=["Id"]), 0.1)
    guesses = np.random.default_rng(0).uniform(1, 100, len(test)).round(2)
    publish_split(ctx, train, test, key="Id", hidden=["Pawpularity"], sample={"Pawpularity": guesses})
    copy_examples(ctx, train, test, "{side}/{Id}.jpg")


V1 = Competition(
    id="petfinder-pawpularity-score",
    task="""Each example is the profile photograph of a cat or dog in a shelter, in train/ or test/, with twelve
    yes-or-no facts about the picture. For each row of test.csv, predict how much attention the profile gets, on a scale
    from 1 to 100.""",
    contract=Contract(TextKey("Id"), {"Pawpularity": Number(minimum=1, maximum=100)}),
    metric=RMSE,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "validity",
            "One prediction outside 1 to 100 voids a submission, and the description does not say so.",
            mended="Any finite number is accepted.",
        ),
        misdescribed("The description asks for a probability, and calls the test images random stand-ins."),
    ),
)

CORRECTED = V1.corrected(
    same_files=True,
    contract=Contract(TextKey("Id"), {"Pawpularity": Number()}),
    errata=(
        "Predict the score itself, not a probability. Put no space after a comma.",
        "The test images and their rows are real, and are the ones that are scored.",
    ),
)
