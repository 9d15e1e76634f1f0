import numpy as np

from medalbench.competitions._flaws import MISSING_WORDS_ERASED, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MEAN_ROW_F1, MICRO_F1_OF_KNOWN_LABELS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.spool import Spool, read_in_parts
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Tokens

COMMON_TAGS = "javascript c# python php java"


def prepare(ctx: Context) -> None:
    from pandas.util import hash_pandas_object

    questions, digests = Spool(ctx), []
    source = (ctx.download / "Train.zip").unpack() / "Train.csv"
    for part in read_in_parts(source, dtype=str, keep_default_na=not ctx.corrected):
        questions.append(part)
        if ctx.corrected:
            digests.append(hash_pandas_object(part[["Title", "Body"]], index=False).to_numpy())
    train_rows, test_rows = ctx.split(questions.row_numbers(), 0.1)
    if ctx.corrected:
        content = np.concatenate(digests)
        test_rows = test_rows[~np.isin(content[test_rows], content[train_rows])]

    questions.write(ctx.public, "train.csv", train_rows)
    questions.write(ctx.private, "test.csv", test_rows)
    shown = ["Id", "Title", "Body"]
    ctx.public.write_parts("test.csv", (part[shown] for part in questions.parts(test_rows)))
    sample = (part[["Id"] if ctx.corrected else shown].assign(Tags=COMMON_TAGS) for part in questions.parts(test_rows))
    ctx.public.write_parts("sample_submission.csv", sample)


V1 = Competition(
    id="facebook-recruiting-iii-keyword-extraction",
    task="""Each row is a question from a question-and-answer site, with a title and a body in HTML. For each question
    in test.csv, predict its tags, separated by spaces and spelled exactly as in train.csv.""",
    contract=Contract(NumberKey("Id"), {"Tags": Tokens()}),
    metric=MICRO_F1_OF_KNOWN_LABELS,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "F1 is computed from the counts of all questions together, while Kaggle averaged each question's own.",
            mended="The score is the mean F1 of a question.",
        ),
        Flaw(
            "metric",
            "A predicted tag that no test question has costs nothing.",
            mended="It counts as a false positive.",
        ),
        Flaw(
            "split",
            "Questions recur under other ids, so their tags can be copied from training, as reportedly on Kaggle too.",
            mended="A test question whose title and body occur in training is dropped.",
            strains_thresholds=True,
        ),
        MISSING_WORDS_ERASED,
        Flaw("sample", "The sample submission repeats every title and body.", mended="It has `Id` and `Tags` alone."),
        published("The questions are on Stack Exchange, with their tags."),
    ),
)

CORRECTED = V1.corrected(contract=Contract(NumberKey("Id"), {"Tags": Tokens(literal=True)}), metric=MEAN_ROW_F1)
