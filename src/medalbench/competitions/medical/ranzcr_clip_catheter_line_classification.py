from functools import partial

from medalbench.competitions._flaws import BOUNDED_AUC
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MEAN_COLUMN_ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples, with_both_classes
from medalbench.competitions.steps.tables import publish_split, read_table, split_by_group
from medalbench.competitions.vision._flaws import misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY, Number

KEY = "StudyInstanceUID"
LABELS = (
    *("ETT - Abnormal", "ETT - Borderline", "ETT - Normal"),
    *("NGT - Abnormal", "NGT - Borderline", "NGT - Incompletely Imaged", "NGT - Normal"),
    *("CVC - Abnormal", "CVC - Borderline", "CVC - Normal"),
    "Swan Ganz Catheter Present",
)
SCORED_IN_V1 = LABELS[:9]


def prepare(ctx: Context) -> None:
    studies = read_table(ctx.download / "train.csv", text=[KEY, "PatientID"])
    scored = LABELS if ctx.corrected else SCORED_IN_V1
    draw = (
        partial(split_by_group, ctx, studies, "PatientID", 0.1) if ctx.corrected else partial(ctx.split, studies, 0.1)
    )
    train, test = with_both_classes(ctx, draw, scored)
    publish_split(ctx, train, test, key=KEY, hidden=None, sample=dict.fromkeys(scored, 0))
    traces = read_table(ctx.download / "train_annotations.csv", text=[KEY])
    ctx.public.write_table("train_annotations.csv", traces[traces[KEY].isin(train[KEY])])
    copy_examples(ctx, train, test, "{side}/{StudyInstanceUID}.jpg")


V1 = Competition(
    id="ranzcr-clip-catheter-line-classification",
    task="""Each chest X-ray is labelled for the presence and placement of endotracheal tubes (ETT), nasogastric
    tubes (NGT) and catheters (CVC, Swan Ganz); several labels can hold. train_annotations.csv traces some of the
    lines. For each X-ray in test/, give the probability of each label that the sample submission has.""",
    contract=Contract(TextKey(KEY), dict.fromkeys(SCORED_IN_V1, PROBABILITY)),
    metric=MEAN_COLUMN_ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric", "Nine labels are scored, where Kaggle and the description have eleven.", mended="All eleven are."
        ),
        Flaw("split", "X-rays of one patient fall on both sides.", mended="The split is by patient."),
        BOUNDED_AUC,
        misdescribed("The description promises TFRecord files."),
    ),
)

CORRECTED = V1.corrected(
    contract=Contract(TextKey(KEY), dict.fromkeys(LABELS, Number())),
    errata=("There are no TFRecord files: the images are JPEG files in `train/` and `test/`.",),
)
