from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import KAPPA, KAPPA_BY_VALUE
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import content_groups, copy_examples, paths_of
from medalbench.competitions.steps.tables import publish_split, read_table, split_by_group
from medalbench.competitions.vision._flaws import NO_HIDDEN_TEST_ERRATUM, misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Label

IMAGE = "{side}_images/{id_code}.png"


def prepare(ctx: Context) -> None:
    eyes = read_table(ctx.download / "train.csv", text=["id_code"])
    if ctx.corrected:
        groups = content_groups([ctx.download / path for path in paths_of(eyes, IMAGE)])
        train, test = split_by_group(ctx, eyes, groups, 0.1)
    else:
        train, test = ctx.split(eyes, 0.1)
    publish_split(ctx, train, test, key="id_code", hidden=["diagnosis"], sample={"diagnosis": 0})
    copy_examples(ctx, train, test, IMAGE)


V1 = Competition(
    id="aptos2019-blindness-detection",
    task="""Each photograph in train_images/ and test_images/ shows a retina, graded for diabetic retinopathy from 0
    (none) to 4 (proliferative). Give the grade of each row of test.csv. The metric measures agreement beyond chance,
    and weighs an error by the square of its size.""",
    contract=Contract(TextKey("id_code"), {"diagnosis": Label()}),
    metric=KAPPA,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "Grades outside 0 to 4 are scored, by their place among those that occur, so 40 costs no more than 5.",
            mended="They are refused, and distances are taken on the scale itself.",
        ),
        Flaw(
            "split",
            "The photographs are said to include duplicates, which a random split puts on both sides.",
            mended="Files with the same bytes stay together.",
        ),
        Flaw(
            "leaderboard",
            "The test set has 367 photographs from the training pool; Kaggle's was separate and far larger.",
            why_not="Only the training pool has labels.",
        ),
        misdescribed("The description names zip files and a hidden test set, neither of which exists."),
    ),
)

CORRECTED = V1.corrected(
    contract=Contract(TextKey("id_code"), {"diagnosis": Label(range(5))}),
    metric=KAPPA_BY_VALUE,
    errata=(
        "The images lie in the folders `train_images/` and `test_images/`, not in zip files.",
        NO_HIDDEN_TEST_ERRATUM,
    ),
)
