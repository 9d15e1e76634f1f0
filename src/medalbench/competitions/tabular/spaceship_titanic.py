from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Boolean


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv"), 0.1)
    publish_split(ctx, train, test, key="PassengerId", hidden=["Transported"], sample={"Transported": False})


V1 = Competition(
    id="spaceship-titanic",
    task="""Each row describes a passenger of a space liner: home planet, cabin, destination, age and spending on board.
    Predict for each passenger in test.csv whether an accident transported them to another dimension.""",
    contract=Contract(TextKey("PassengerId"), {"Transported": Boolean()}),
    metric=ACCURACY,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
)
