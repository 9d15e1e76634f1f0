from typing import Any

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.ladder import standard_classifiers, write_ladder
from medalbench.competitions.metric import KAGGLE_LOG_LOSS
from medalbench.competitions.starter._shared import SHIPPED_ANSWERS, features, split_examples, starter_facts
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY


def prepare(ctx: Context) -> None:
    from sklearn.datasets import load_breast_cancer

    train, test = split_examples(ctx, load_breast_cancer(), "benign")
    publish_split(ctx, train, test, key="id", hidden=["benign"], sample={"benign": 0.5})

    def fit_predict(model: Any) -> Any:
        return model.fit(features(train), train["benign"]).predict_proba(features(test))[:, 1]

    write_ladder(ctx, KAGGLE_LOG_LOSS, test["benign"].to_numpy(), standard_classifiers(), fit_predict)


V1 = Competition(
    id="starter-breast-cancer",
    task="""Each row has 30 measurements of the cell nuclei in a sample from a breast mass.
    For each row of test.csv, give the probability that the mass is benign.""",
    contract=Contract(NumberKey("id"), {"benign": PROBABILITY}),
    metric=KAGGLE_LOG_LOSS,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(SHIPPED_ANSWERS,),
    facts=starter_facts("Breast Cancer Wisconsin (Diagnostic)", "Tabular", 0.00012),
)
