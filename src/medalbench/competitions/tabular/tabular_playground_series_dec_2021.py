from medalbench.competitions._flaws import CROWDED_LEADERBOARD
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv"), 0.1)
    publish_split(ctx, train, test, key="Id", hidden=["Cover_Type"], sample={"Cover_Type": 2})


V1 = Competition(
    id="tabular-playground-series-dec-2021",
    task="""Each row describes a patch of forest by its terrain, its wilderness area and its soil. For each patch in
    test.csv, predict which of seven kinds of tree cover it has, numbered 1 to 7.""",
    contract=Contract(NumberKey("Id"), {"Cover_Type": Label()}),
    metric=ACCURACY,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(CROWDED_LEADERBOARD,),
)
