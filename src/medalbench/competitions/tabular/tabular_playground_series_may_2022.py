from medalbench.competitions._flaws import BOUNDED_AUC, CROWDED_LEADERBOARD
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY, Number


def prepare(ctx: Context) -> None:
    readings = read_table(ctx.download / "train.csv")
    train, test = ctx.split(readings, ctx.size("test", 100_000))
    train, test = train.assign(id=range(len(train))), test.assign(id=range(len(train), len(readings)))
    publish_split(ctx, train, test, key="id", hidden=["target"], sample={"target": 0.5})
    ctx.private.write_table("gold_submission.csv", test[["id", "target"]])


V1 = Competition(
    id="tabular-playground-series-may-2022",
    task="""Each row holds 31 unnamed readings of a simulated machine: numbers, and one string of ten letters. For each
    row of test.csv, give the probability that the machine is in state 1 and not in state 0.""",
    contract=Contract(NumberKey("id"), {"target": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(BOUNDED_AUC, CROWDED_LEADERBOARD),
)

CORRECTED = V1.corrected(same_files=True, contract=Contract(NumberKey("id"), {"target": Number()}))
