import numpy as np

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import KAPPA, KAPPA_BY_VALUE
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Label

MARKS = range(1, 7)


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv", text=["essay_id"]), 0.1)
    sample = {"score": np.random.RandomState(42).randint(MARKS.start, MARKS.stop, len(test))}
    publish_split(ctx, train, test, key="essay_id", hidden=["score"], sample=sample, answers_name="answers.csv")


V1 = Competition(
    id="learning-agency-lab-automated-essay-scoring-2",
    task="""Each row is an essay in which a student argues a case. For each essay in test.csv, predict the mark that its
    graders gave it, a whole number from 1 to 6.""",
    contract=Contract(TextKey("essay_id"), {"score": Label()}),
    metric=KAPPA,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "Errors are weighed by position among the values that occur, so predicting 100 costs no more than 7.",
            mended="The scale is fixed at 1 to 6, and other values are refused.",
        ),
        published("Many of the essays are in the open PERSUADE corpus, with their marks."),
    ),
)

CORRECTED = V1.corrected(
    same_files=True, contract=Contract(TextKey("essay_id"), {"score": Label(MARKS)}), metric=KAPPA_BY_VALUE
)
