import io
import math

import numpy as np

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.arrays import shape_of, write_rows
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table
from medalbench.metrics.arrays import Integers
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label

FOLDER = "timit_11/timit_11"
# Rows this far apart, or less, share a frame.
REACH = 10


def prepare(ctx: Context) -> None:
    source = ctx.download / FOLDER
    labels = np.load(io.BytesIO((source / "train_label_11.npy").read_bytes()))
    unlabelled = shape_of(source / "test_11.npy")[0]
    share = unlabelled / (len(labels) + unlabelled)
    train, test = (
        _hold_out_block(ctx, len(labels), share) if ctx.corrected else ctx.split(np.arange(len(labels)), share)
    )

    answers = new_table({"Id": range(len(test)), "ClassId": labels[test]})
    ctx.private.write_table("answers.csv", answers)
    ctx.public.write_table("sampleSubmission.csv", answers.assign(ClassId=0))
    if ctx.public.kept:
        features = np.load((source / "train_11.npy").on_disk(), mmap_mode="r")
        write_rows(ctx.public, f"{FOLDER}/train_11.npy", features, train)
        write_rows(ctx.public, f"{FOLDER}/train_label_11.npy", labels, train)
        write_rows(ctx.public, f"{FOLDER}/test_11.npy", features, test)


def _hold_out_block(ctx: Context, count: int, share: float) -> tuple[Integers, Integers]:
    rows, held_out = np.arange(count), math.ceil(share * count)
    start = ctx.generator().integers(count - held_out + 1)
    return rows[(rows < start - REACH) | (rows >= start + held_out + REACH)], rows[start : start + held_out]


V1 = Competition(
    id="ml2021spring-hw2",
    task="""Each row of the NumPy arrays in timit_11/timit_11/ describes a moment of English speech by 39 acoustic
    features for each of 11 frames in a row. Its label is the phoneme of the middle frame, a number from 0 to 38.
    Predict it for each row of test_11.npy. A row's Id is its number in that array, from 0.""",
    contract=Contract(NumberKey("Id"), {"ClassId": Label()}),
    metric=ACCURACY,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    sample="sampleSubmission.csv",
    flaws=(
        Flaw(
            "leak",
            "Neighbouring rows share 10 of their 11 frames and mostly their label, and rows are dealt out singly. "
            "So most test labels can be copied from a training row with the same frames.",
            mended="One unbroken block of rows is held out, with a gap of 10 rows on each side.",
        ),
        Flaw(
            "text",
            "The description has the original row counts, misspells the three file names and omits the submission's "
            "format.",
            mended="Errata describe the prepared files.",
        ),
    ),
)

CORRECTED = V1.corrected(
    errata=(
        "The data are `train_11.npy`, `train_label_11.npy` and `test_11.npy` in `timit_11/timit_11/`. "
        "Take the row counts from the arrays.",
        "The submission has the columns `Id`, a row's number in the test array from 0, and `ClassId`.",
    ),
)
