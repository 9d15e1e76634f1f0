from dataclasses import replace
from functools import partial

import numpy as np

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table, read_table
from medalbench.metrics.detection import lenient_mean_average_precision, voc_mean_average_precision
from medalbench.submissions.boxes import Boxes, BoxRule
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey

APPEARANCES = {
    "Negative for Pneumonia": "negative",
    "Typical Appearance": "typical",
    "Indeterminate Appearance": "indeterminate",
    "Atypical Appearance": "atypical",
}
BOXES = Boxes(("class", "confidence", "x_min", "y_min", "x_max", "y_max"))
# Below 0, a box would rank under the missed ones, which the metric of v1 counts as hits.
NO_NEGATIVE_CONFIDENCE = BoxRule(
    "has a confidence that is negative or infinite", lambda boxes: (boxes.confidences < 0) | np.isinf(boxes.confidences)
)


def prepare(ctx: Context) -> None:
    studies = read_table(ctx.download / "train_study_level.csv", text=["id"])
    images = read_table(ctx.download / "train_image_level.csv", text=["id", "StudyInstanceUID"]).sort_values("id")
    train, test = (part.sort_values("id") for part in ctx.split(studies, 0.1))
    train_images, test_images = (
        images[(images["StudyInstanceUID"] + "_study").isin(part["id"])] for part in (train, test)
    )
    ctx.public.write_table("train_study_level.csv", train)
    ctx.public.write_table("train_image_level.csv", train_images)

    ids = [*test["id"], *test_images["id"]]
    labels = test[list(APPEARANCES)].idxmax(axis=1).map(APPEARANCES) + " 1 0 0 1 1"
    sample = ["negative 1 0 0 1 1"] * len(test) + ["none 1 0 0 1 1"] * len(test_images)
    ctx.private.write_table("test.csv", new_table({"id": ids, "PredictionString": [*labels, *test_images["label"]]}))
    ctx.public.write_table("sample_submission.csv", new_table({"id": ids, "PredictionString": sample}))
    for side, part in (("train", train), ("test", test)):
        names = part["id"].str.removesuffix("_study")
        ctx.public.copy_folders({f"{side}/{study}": ctx.download / "train" / study for study in names})


V1 = Competition(
    id="siim-covid19-detection",
    task="""A study is one or more chest X-rays in DICOM format, under test/STUDY/SERIES/. The submission has a row for
    each study (STUDY_study) and for each image (IMAGE_image). For a study, rate how it appears for COVID-19 pneumonia
    with the classes negative, typical, indeterminate and atypical. For an image, give a box of class opacity round each
    lung opacity, or the class none. Every class but opacity takes the box 0 0 1 1, and a row may list several classes.
    Confidences are 0 or more. The score is the mean over the six classes of the average precision, where a hit needs an
    intersection over union above 0.5.""",
    contract=Contract(
        TextKey("id"), {"PredictionString": replace(BOXES, allow_blank=False, rules=(NO_NEGATIVE_CONFIDENCE,))}
    ),
    metric=Metric("mean-average-precision", partial(lenient_mean_average_precision, threshold=0.5)),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "A missed box counts as a hit at confidence 0, so recall always reaches 1 and predicting nothing earns "
            "credit.",
            mended="The metric is Kaggle's, PASCAL VOC 2010, in which a missed box is never recalled.",
        ),
        Flaw("validity", "A blank cell voids a submission.", mended="A blank predicts nothing."),
        Flaw("text", "The description spells the key column `Id`, and the files `id`.", mended="An erratum names it."),
    ),
)

CORRECTED = V1.corrected(
    same_files=True,
    contract=Contract(TextKey("id"), {"PredictionString": BOXES}),
    metric=Metric(V1.metric.name, partial(voc_mean_average_precision, threshold=0.5)),
    errata=("The key column is named `id`. A blank `PredictionString` predicts nothing.",),
)
