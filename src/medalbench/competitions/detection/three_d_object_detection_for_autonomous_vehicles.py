from dataclasses import replace

import numpy as np

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.detection._driving_scenes import having, publish_side, read_records, values
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.core.errors import InvalidSubmissionError
from medalbench.metrics.arrays import Mask
from medalbench.metrics.detection import cuboid_average_precision_by_row, cuboid_hit_share_by_row
from medalbench.metrics.matching import Classes, Objects
from medalbench.submissions.boxes import Boxes, BoxRule
from medalbench.submissions.contract import Answers, Contract
from medalbench.submissions.keys import TextKey

FIELDS = ("confidence", "x", "y", "z", "width", "length", "height", "yaw", "class")
BOXES = Boxes(FIELDS, "single spaces", allow_only_spaces=True)
MISSHAPEN = "has a box with a NaN, or with a width, length or height that is not above 0"


def prepare(ctx: Context) -> None:
    labels = read_table(ctx.download / "train.csv", text=["Id", "PredictionString"])
    all_samples = read_records(ctx, "sample")
    if set(labels["Id"]) != set(values(all_samples)):
        raise DamagedDownloadError("train.csv and train_data/sample.json do not list the same samples.")
    train_logs, test_logs = ctx.split(values(read_records(ctx, "log")), 0.2)
    parts = []
    for side, logs in (("train", train_logs), ("test", test_logs)):
        # A scene has its log's token.
        samples = having(all_samples, "scene_token", logs)
        parts.append(labels[labels["Id"].isin(values(samples))])
        if ctx.public.kept:
            publish_side(ctx, side, logs, samples, mapped_logs=logs if ctx.corrected else test_logs)
    train, test = parts
    answers = test.assign(PredictionString=test["PredictionString"].fillna("").map(_with_confidences))
    publish_split(ctx, train, answers, key="Id", hidden=None, sample={"PredictionString": ""})


def _with_confidences(boxes: str) -> str:
    pieces, width = boxes.split(), len(FIELDS) - 1
    return " ".join(" ".join(["1.0", *pieces[start : start + width]]) for start in range(0, len(pieces), width))


def _misshapen(boxes: Objects) -> Mask:
    return np.asarray(np.isnan(boxes.coordinates).any(axis=1) | (boxes.coordinates[:, 3:6] <= 0).any(axis=1))


def _check_scored_boxes(answers: Answers, boxes: Objects) -> None:
    classes = Classes(answers.truth, boxes)
    if np.isin(classes.predicted_groups[_misshapen(boxes)], classes.true_groups).any():
        raise InvalidSubmissionError(f"Column 'PredictionString' {MISSHAPEN}.", "Leave such boxes out.")


V1 = Competition(
    id="3d-object-detection-for-autonomous-vehicles",
    task="""A sample is one moment of a drive, recorded by a car's lidar and cameras. The JSON tables in train_data/ and
    test_data/, in the nuScenes format, link each sample to its files, poses and calibration. train.csv gives the road
    users of each training sample as boxes in world coordinates: centre x, y, z, width, length, height, yaw, and a class
    from category.json. Predict them for each test sample, with a confidence before each box. A box's length points
    along its yaw, and its sizes must be above 0. A hit needs the right class, and the score is a mean over the samples
    and over thresholds of 0.50, 0.55, ... 0.95 for the volumes' intersection over union.""",
    contract=Contract(TextKey("Id"), {"PredictionString": BOXES}, check_against_answers=_check_scored_boxes),
    metric=Metric("mean-average-precision", cuboid_average_precision_by_row),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "The metric is not the described one, which Kaggle used. A wrong box costs nothing if it ranks last or its "
            "class is absent from the sample, so flooding pays, and the thresholds do not apply.",
            mended="A sample scores its hits over its hits, wrong boxes and missed boxes together.",
        ),
        Flaw(
            "validity",
            "A misshapen box is refused only if its class occurs in the sample, so validation can reveal the classes.",
            mended="A misshapen box is always refused.",
        ),
        Flaw(
            "data",
            "train_data/map.json lists the test logs, where the data set's usual loader looks for the training logs.",
            mended="Each side lists its own logs.",
        ),
        Flaw("data", "ego_pose.json repeats each pose that several files share.", mended="Each pose is written once."),
        published("The scenes are from Lyft's open perception data set, whose tokens tie all its files together."),
    ),
)

CORRECTED = V1.corrected(
    contract=Contract(TextKey("Id"), {"PredictionString": replace(BOXES, rules=(BoxRule(MISSHAPEN, _misshapen),))}),
    metric=Metric(V1.metric.name, cuboid_hit_share_by_row),
    errata=(
        "At each threshold a sample scores TP / (TP + FP + FN). A box with a NaN, or a size not above 0, is refused.",
    ),
)
