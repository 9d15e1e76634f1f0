from typing import Any

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.ladder import standard_regressors, write_ladder
from medalbench.competitions.metric import RMSE
from medalbench.competitions.starter._shared import SHIPPED_ANSWERS, features, split_examples, starter_facts
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number


def prepare(ctx: Context) -> None:
    from sklearn.datasets import load_diabetes

    train, test = split_examples(ctx, load_diabetes(scaled=False), "progression")
    publish_split(ctx, train, test, key="id", hidden=["progression"], sample={"progression": 100.0})

    def fit_predict(model: Any) -> Any:
        return model.fit(features(train), train["progression"]).predict(features(test))

    write_ladder(ctx, RMSE, test["progression"].to_numpy(), standard_regressors(), fit_predict)


V1 = Competition(
    id="starter-diabetes",
    task="""Each row has a patient's age, sex, body mass index, blood pressure and six blood serum measurements.
    For each row of test.csv, predict the measure of the disease's progression one year later.""",
    contract=Contract(NumberKey("id"), {"progression": Number()}),
    metric=RMSE,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(SHIPPED_ANSWERS,),
    facts=starter_facts("Diabetes Progression", "Tabular", 0.00002),
)
