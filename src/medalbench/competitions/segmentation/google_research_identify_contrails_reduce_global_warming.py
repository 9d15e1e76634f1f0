import io
import json
import random
from typing import Any

import numpy as np

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.segmentation._images import sized_by
from medalbench.competitions.steps.arrays import shape_of
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import new_table
from medalbench.metrics.masks import pooled_dice
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.masks import Runs

BANDS = [f"band_{band:02}.npy" for band in range(8, 17)]
MASKS = ["human_pixel_masks.npy", "human_individual_masks.npy"]
EMPTY = "-"


def prepare(ctx: Context) -> None:
    records, validation = (
        json.loads((ctx.download / f"{side}_metadata.json").read_bytes()) for side in ("train", "validation")
    )
    train, test = ctx.split(records, len(validation))
    answers = new_table([_answer(ctx.download / f"train/{record['record_id']}") for record in test])
    ctx.private.write_table("answers.csv", answers)

    filler = random.Random(0)
    sample = answers.assign(encoded_pixels=[filler.choice(["1 3 10 5", EMPTY]) for _ in test])
    ctx.public.write_table("sample_submission.csv", sample.drop(columns=["height", "width"] if ctx.corrected else []))
    ctx.public.write_json("train_metadata.json", train)
    ctx.public.write("validation_metadata.json", ctx.download / "validation_metadata.json")
    ctx.public.copy_folders({"validation": ctx.download / "validation"})
    for side, part, names in (("train", train, BANDS + MASKS), ("test", test, BANDS)):
        files = (f"{record['record_id']}/{name}" for record in part for name in names)
        ctx.public.copy_files(ctx.download / "train", files, side)


def _answer(record: RawPath) -> dict[str, Any]:
    mask = np.load(io.BytesIO((record / MASKS[0]).read_bytes()))
    edges = np.flatnonzero(np.diff(mask.ravel(order="F") == 1, prepend=False, append=False))
    runs = " ".join(f"{start + 1} {end - start}" for start, end in edges.reshape(-1, 2))
    height, width, *_ = shape_of(record / BANDS[0])
    return {"record_id": record.name, "encoded_pixels": runs or EMPTY, "height": height, "width": width}


V1 = Competition(
    id="google-research-identify-contrails-reduce-global-warming",
    task="""A record is a sequence of eight satellite images, ten minutes apart, in nine infrared bands (band_08.npy to
    band_16.npy). For each record in test/, mark the pixels of the fifth image that show aircraft contrails, as
    human_pixel_masks.npy does in train/ and validation/. You may train on both. Pixels are numbered from 1, down each
    column and then to the right. The score is one Dice coefficient over the pixels of all records.""",
    contract=Contract(NumberKey("record_id"), {"encoded_pixels": Runs(allow_blank=False, empty=EMPTY)}),
    metric=Metric("global-dice", pooled_dice),
    answers=AnswerTable("answers.csv", context=sized_by("width", "height")),
    prepare=prepare,
    flaws=(
        Flaw(
            "sample",
            "The sample has the columns `height` and `width`, which are not asked for.",
            mended="It lacks them.",
        ),
        Flaw(
            "leaderboard",
            "The test records come from Kaggle's training set, and the human teams were scored on ones like the "
            "validation set.",
            why_not="The labels of Kaggle's test set are not public.",
        ),
        published("The records are from the open OpenContrails data set."),
    ),
)

CORRECTED = V1.corrected()
