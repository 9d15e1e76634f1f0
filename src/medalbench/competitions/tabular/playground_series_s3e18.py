from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import MEAN_COLUMN_ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number

SAMPLE = {"EC1": 0.5, "EC2": 0.5}


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv"), 0.1)
    publish_split(ctx, train, test, key="id", hidden=[f"EC{number}" for number in range(1, 7)], sample=SAMPLE)


V1 = Competition(
    id="playground-series-s3e18",
    task="""Each row holds 31 numbers that describe a molecule. For each molecule in test.csv, give the probability that
    enzymes of class EC1 act on it, and the same for EC2. The labels EC3 to EC6 are given for training only.""",
    contract=Contract(NumberKey("id"), dict.fromkeys(SAMPLE, Number())),
    metric=MEAN_COLUMN_ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
)
