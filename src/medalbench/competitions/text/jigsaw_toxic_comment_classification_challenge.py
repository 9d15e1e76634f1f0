import numpy as np

from medalbench.competitions._flaws import CROWDED_LEADERBOARD, IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MEAN_COLUMN_ROC_AUC, Metric
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, read_table
from medalbench.core.errors import InvalidSubmissionError
from medalbench.metrics.arrays import Floats, Mask
from medalbench.metrics.probabilities import mean_column_roc_auc
from medalbench.submissions.contract import Answers, Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

LABELS = ("toxic", "severe_toxic", "obscene", "threat", "insult", "identity_hate")


def prepare(ctx: Context) -> None:
    def read(name: str) -> Table:
        return read_table((ctx.download / f"{name}.zip").unpack() / name, text=["id", "comment_text"])

    answers, test, sample = map(read, ("test_labels.csv", "test.csv", "sample_submission.csv"))
    if ctx.corrected:
        answers, test, sample = (Aliases(ctx).replace(table, "id") for table in (answers, test, sample))
    ctx.private.write_table("test.csv", answers)
    ctx.public.write_table("train.csv", read("train.csv"))
    ctx.public.write_table("test.csv", test)
    ctx.public.write_table("sample_submission.csv", sample.assign(**dict.fromkeys(LABELS, 0.5)))


def _scored(truth: Floats) -> Mask:
    return np.asarray(truth @ np.ones(truth.shape[1]) >= 0)


def auc_of_scored_rows(truth: Floats, scores: Floats) -> float:
    scored = _scored(truth)
    return mean_column_roc_auc(truth.compress(scored, axis=0), scores.compress(scored, axis=0))


def require_scored_rows(answers: Answers, scores: Floats) -> None:
    if not np.isfinite(scores).all() and not np.isfinite(scores[_scored(answers.truth)]).all():
        raise InvalidSubmissionError("A prediction is blank or infinite.", "Write a finite number in every cell.")


V1 = Competition(
    id="jigsaw-toxic-comment-classification-challenge",
    task="""Each row is a comment from an encyclopedia's discussion pages, which can be abusive in any number of six
    ways. For each comment in test.csv, give the probability of each. Only some comments are scored; which ones is
    secret.""",
    contract=Contract(
        TextKey("id"),
        dict.fromkeys(LABELS, Number(allow_blank=True, allow_infinite=True)),
        check_against_answers=require_scored_rows,
    ),
    metric=Metric(MEAN_COLUMN_ROC_AUC.name, auc_of_scored_rows),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "validity",
            "A blank is refused only in a scored row, so validation tells which rows are scored.",
            mended="Every cell must hold a finite number.",
        ),
        CROWDED_LEADERBOARD,
        IDS_JOIN_TO_LABELS,
        published("The test comments were released with their labels after the competition."),
    ),
)

CORRECTED = V1.corrected(revision="2", contract=Contract(TextKey("id"), dict.fromkeys(LABELS, Number())))
