from functools import partial
from pathlib import Path

import numpy as np
import polars as pl

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerFile, scan_text
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, new_table, read_table
from medalbench.metrics.arrays import Floats
from medalbench.metrics.detection import misread_coco_average_precision, voc_mean_average_precision
from medalbench.metrics.matching import Objects, corner_overlap
from medalbench.submissions.boxes import Boxes, BoxRule
from medalbench.submissions.contract import Answers, Contract
from medalbench.submissions.keys import TextKey

CORNERS = ["x_min", "y_min", "x_max", "y_max"]
NO_FINDING = 14
THRESHOLD = 0.4
ORDERED_CORNERS = BoxRule(
    "has a box with a NaN, or with a maximum below its minimum",
    lambda boxes: np.asarray(~(boxes.coordinates[:, :2] <= boxes.coordinates[:, 2:]).all(axis=1)),
)
BOXES = Boxes(
    ("class", "confidence", *CORNERS),
    "single spaces",
    allow_blank=False,
    numbered_classes=True,
    rules=(ORDERED_CORNERS,),
)


def prepare(ctx: Context) -> None:
    boxes = read_table(ctx.download / "train.csv", text=["image_id"])
    train, test = ctx.split(list(boxes["image_id"].unique()), 0.1)
    ctx.public.write_table("train.csv", boxes[boxes["image_id"].isin(train)])
    ctx.public.write_table("sample_submission.csv", new_table({"image_id": test, "PredictionString": "14 1 0 0 1 1"}))
    for side, images in (("train", train), ("test", test)):
        ctx.public.copy_files(ctx.download / "train", [f"{image}.dicom" for image in images], side)

    findings = boxes[boxes["image_id"].isin(test)]
    by_class = findings.groupby(["image_id", "class_id"], as_index=False)
    answers = _merge_readers(findings) if ctx.corrected else by_class.first()
    answers[CORNERS] = answers[CORNERS].fillna(0).astype(float)
    answers.loc[answers["class_id"] == NO_FINDING, ["x_max", "y_max"]] = 1.0
    ctx.private.write_table("answers.csv", answers)
    ctx.private.write_table("gold_submission.csv", _as_submission(answers))


def _merge_readers(findings: Table) -> Table:
    """One row for each lesion, with the mean of the boxes that the radiologists drew round it."""
    findings = findings.assign(lesion=0)
    for _, same_class in findings[findings["class_id"] != NO_FINDING].groupby(["image_id", "class_id"]):
        findings.loc[same_class.index, "lesion"] = _lesions(same_class[CORNERS].to_numpy(float))
    columns = {"class_name": "first", "rad_id": "first", **dict.fromkeys(CORNERS, "mean")}
    return findings.groupby(["image_id", "class_id", "lesion"], as_index=False).agg(columns).drop(columns="lesion")


def _lesions(boxes: Floats) -> list[int]:
    """For each box, the first box of its lesion: the one that it would hit best, or else itself."""
    firsts, lesions = [0], [0]
    for place in range(1, len(boxes)):
        overlaps = corner_overlap(boxes[firsts], boxes[[place] * len(firsts)])
        if overlaps.max() > THRESHOLD:
            lesions.append(firsts[overlaps.argmax()])
        else:
            firsts.append(place)
            lesions.append(place)
    return lesions


def _as_submission(answers: Table) -> Table:
    groups = [
        " ".join(map(str, (label, 1.0, *box))) for label, *box in answers[["class_id", *CORNERS]].itertuples(False)
    ]
    by_image = answers.assign(PredictionString=groups).groupby("image_id", as_index=False)
    return by_image["PredictionString"].agg(" ".join)


def read_answers(path: Path, _: Contract) -> Answers:
    boxes = scan_text(path).select("image_id", pl.col("class_id", *CORNERS).cast(pl.Float64)).collect()
    images = boxes.select("image_id").unique(maintain_order=True)
    boxes = images.with_row_index("row").join(boxes, on="image_id", maintain_order="left_right")
    rows, labels = boxes["row"].cast(pl.Int64).to_numpy(), boxes["class_id"].cast(pl.Int64)
    return Answers(images, Objects(images.height, rows, labels, np.ones(len(rows)), boxes[CORNERS].to_numpy()))


V1 = Competition(
    id="vinbigdata-chest-xray-abnormalities-detection",
    task="""Each example is a chest X-ray in DICOM format. train.csv has the boxes that several radiologists drew round
    findings of 14 classes, numbered 0 to 13. For each image in test/, give the class, a confidence and the corners of
    every finding. An image without findings has the class 14 with the box 0 0 1 1. The score is the mean over the
    classes, 14 included, of the average precision at an intersection over union of 0.4.""",
    contract=Contract(TextKey("image_id"), {"PredictionString": BOXES}),
    metric=Metric("mAP-at-IoU>0.4", partial(misread_coco_average_precision, threshold=THRESHOLD)),
    answers=AnswerFile("answers.csv", read_answers),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "A box's far corner is read as its size, which inflates every box, so one that only touches the true box "
            "can hit.",
            mended="Corners are read as corners.",
        ),
        Flaw(
            "metric",
            "The first true box can never be hit, and the one that the file's first box hits can be hit twice. "
            "So a perfect submission scores below 1, and the order of the rows can matter.",
            mended="Every true box can be hit exactly once.",
        ),
        Flaw(
            "metric",
            "The metric is COCO's (101 recall levels, 100 boxes a class, overlap of at least 0.4, huge misses "
            "ignored).",
            mended="The metric is Kaggle's, PASCAL VOC 2010, with an overlap above 0.4.",
        ),
        Flaw(
            "data",
            "The answers keep one box for each image and class, so a second lesion, rightly found, counts as wrong.",
            mended="Boxes of one class that overlap by more than 0.4 are averaged, and the others are kept apart.",
        ),
        Flaw(
            "text",
            "The description shows the header `ID,TARGET`, which is refused.",
            mended="An erratum has the header.",
        ),
        published("The images and their boxes are in the VinDr-CXR data set, which needs a registration."),
    ),
)

CORRECTED = V1.corrected(
    metric=Metric(V1.metric.name, partial(voc_mean_average_precision, threshold=THRESHOLD)),
    errata=(
        "The submission's header is `image_id,PredictionString`.",
        "In the answers, the radiologists' boxes of one class that overlap by more than 0.4 are averaged into one.",
    ),
)
