from functools import partial

from medalbench.competitions._flaws import BOUNDED_AUC, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples, with_both_classes
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY, Number

KEY = "BraTS21ID"
FAULTY = ["00109", "00123", "00709"]


def prepare(ctx: Context) -> None:
    cases = read_table(ctx.download / "train_labels.csv", text=[KEY])
    eligible, share = (cases[~cases[KEY].isin(FAULTY)], 0.25) if ctx.corrected else (cases, 0.1)
    train, test = with_both_classes(ctx, partial(ctx.split, eligible, share), ["MGMT_value"])
    if ctx.corrected:
        train = cases.drop(test.index)
    publish_split(ctx, train, test, key=KEY, hidden=None, sample={"MGMT_value": 0.5}, train_name="train_labels.csv")
    copy_examples(ctx, train, test, "{side}/{BraTS21ID}/")


V1 = Competition(
    id="rsna-miccai-brain-tumor-radiogenomic-classification",
    task="""Each folder in train/ and test/ is a patient with a brain tumour, and holds four kinds of MRI scan as DICOM
    slices. For each test patient, give the probability that the tumour's MGMT promoter is methylated.""",
    contract=Contract(NumberKey(KEY), {"MGMT_value": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Only about 60 cases are tested, and three that the description calls faulty can be among them.",
            mended="A quarter of the cases are tested, never the faulty three.",
            strains_thresholds=True,
        ),
        Flaw(
            "leaderboard",
            "The best teams scored little above 0.6, and random guesses scatter around 0.5 by about 0.075 (0.05 on a "
            "quarter of the cases), so luck alone earns medals.",
            why_not="There are too few labelled cases to tell skill from luck.",
        ),
        BOUNDED_AUC,
        published("BraTS 2021 has each label under the case's number, which its DICOM files hold too."),
    ),
)

CORRECTED = V1.corrected(contract=Contract(NumberKey(KEY), {"MGMT_value": Number()}))
