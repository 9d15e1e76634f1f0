from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MEAN_ROW_F1, MICRO_F1_OF_KNOWN_LABELS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.competitions.vision._flaws import NO_HIDDEN_TEST_ERRATUM, UNKNOWN_LABELS_FREE, misdescribed
from medalbench.submissions.checks import NamesNotNumbers
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Tokens


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv"), 0.2)
    publish_split(ctx, train, test, key="image", hidden=None, sample={"labels": "healthy"}, answers_name="answers.csv")
    copy_examples(ctx, train, test, "{side}_images/{image}")


TASK = """Each photograph shows an apple leaf. For each file in test_images/, list all that apply of `healthy`, `scab`,
`rust`, `frog_eye_leaf_spot`, `powdery_mildew` and `complex`, which means too many diseases to tell apart."""

V1 = Competition(
    id="plant-pathology-2021-fgvc8",
    task=f"{TASK} The score is F1 over all pairs of photograph and label together.",
    contract=Contract(TextKey("image"), {"labels": Tokens()}, checks=(NamesNotNumbers(allow_all_blank=True),)),
    metric=MICRO_F1_OF_KNOWN_LABELS,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "The description asks for the mean F1, but the counts of all images are pooled.",
            mended="Each image has its own F1, and the score is their mean.",
        ),
        UNKNOWN_LABELS_FREE,
        misdescribed("The description's example has a space in its header, and it promises a hidden test set."),
    ),
)

CORRECTED = V1.corrected(
    same_files=True,
    task=f"{TASK} The score is the mean of each photograph's F1.",
    metric=MEAN_ROW_F1,
    errata=("The header is `image,labels`, with no space.", NO_HIDDEN_TEST_ERRATUM),
)
