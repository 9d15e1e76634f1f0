from medalbench.competitions._flaws import EPSILON_CLIP, ROWS_NOT_RESCALED, published, rescaled_rows
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import KAGGLE_MULTICLASS_LOG_LOSS, MULTICLASS_LOG_LOSS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import one_hot, publish_split, read_table
from medalbench.submissions.checks import RowsSumToOne
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY

SHARES = {"EAP": 0.403493538995863, "HPL": 0.287808366106543, "MWS": 0.308698094897594}


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table((ctx.download / "train.zip").unpack() / "train.csv"), 0.1)
    answers = one_hot(test, "id", "author", list(SHARES))
    publish_split(ctx, train, test, key="id", hidden=["author"], sample=SHARES, answers=answers)


V1 = Competition(
    id="spooky-author-identification",
    task="""Each row is a sentence by one of three writers, labelled EAP, HPL and MWS.
    For each sentence in test.csv, give the probability that each of them wrote it.""",
    contract=Contract(TextKey("id"), dict.fromkeys(SHARES, PROBABILITY), checks=(RowsSumToOne(),)),
    metric=MULTICLASS_LOG_LOSS,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        ROWS_NOT_RESCALED,
        EPSILON_CLIP,
        published("The sentences are from books in the public domain, so a search names their author."),
    ),
)

CORRECTED = V1.corrected(
    same_files=True, contract=rescaled_rows(TextKey("id"), *SHARES), metric=KAGGLE_MULTICLASS_LOG_LOSS
)
