import numpy as np

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, publish_split, read_table, split_by_group
from medalbench.core.errors import MedalbenchError
from medalbench.metrics.regression import mean_column_spearman
from medalbench.submissions.checks import ColumnsVary
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number

RATINGS = 30
RAREST = "question_type_spelling"


def prepare(ctx: Context) -> None:
    pairs = read_table(ctx.download / "train.csv", text=["question_user_name", "answer_user_name"])
    ratings = list(pairs.columns[-RATINGS:])
    pairs = pairs.astype(dict.fromkeys(ratings, float))
    train, test = _split_by_question(ctx, pairs, ratings) if ctx.corrected else _split_by_row(ctx, pairs)
    if constant := [rating for rating in ratings if test[rating].nunique() < 2]:
        raise MedalbenchError(
            f"{constant[0]} has one value throughout the test set, so it has no correlation.",
            "Check that the download is complete, or use another split key.",
        )
    sample = dict.fromkeys(ratings, np.linspace(0, 1, len(test)))
    publish_split(ctx, train, test, key="qa_id", hidden=ratings, sample=sample, answers=test[["qa_id", *ratings]])


def _split_by_row(ctx: Context, pairs: Table) -> tuple[Table, Table]:
    """If the rarest rating is constant in the test set, its first row changes places with a row that has it."""
    train, test = ctx.split(np.arange(len(pairs)), 0.1)
    rarest = pairs[RAREST].to_numpy()
    if np.ptp(rarest[test]) == 0:
        donor = np.argmax(rarest[train] != 0)
        train[donor], test[0] = test[0], train[donor]
    return pairs.iloc[train], pairs.iloc[test]


def _split_by_question(ctx: Context, pairs: Table, ratings: list[str]) -> tuple[Table, Table]:
    """For each rating that is constant in the test set, a random question that differs joins it."""
    questions = pairs["question_title"]
    held_out = questions.isin(split_by_group(ctx, pairs, "question_title", 0.1)[1]["question_title"])
    for rating in ratings:
        seen = pairs[rating][held_out].unique()
        if len(seen) == 1 and len(others := questions[pairs[rating] != seen[0]]):
            held_out |= questions == ctx.generator(1).choice(others.to_numpy())
    return pairs[~held_out], pairs[held_out]


V1 = Competition(
    id="google-quest-challenge",
    task="""Each row is a question from a question-and-answer site, with one answer to it. Raters judged 30 qualities of
    the two, each from 0 to 1. Predict all 30 for each row of test.csv. The score is the mean of the columns' rank
    correlations with the true ratings.""",
    contract=Contract(NumberKey("qa_id"), each_class=Number(), checks=(ColumnsVary(),)),
    metric=Metric("column-wise-spearman", mean_column_spearman),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "leak",
            "If no test row has `question_type_spelling`, one that does is put first: 1/30 of the score for free.",
            mended="Test rows keep the download's order, and the draw cannot be replayed.",
        ),
        Flaw(
            "split",
            "A question with several answers can be on both sides, with its ratings.",
            mended="The split is by question.",
        ),
    ),
)

CORRECTED = V1.corrected(unguessable=True)
