import json
from typing import Any

from medalbench.competitions._flaws import EPSILON_CLIP
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import KAGGLE_LOG_LOSS, LOG_LOSS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.csv_writer import csv_bytes
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import new_table
from medalbench.competitions.vision._flaws import misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY

Object = dict[str, Any]
# Far more than one object takes.
_START_SIZE = 2**22


def prepare(ctx: Context) -> None:
    objects = json.loads(_unpacked(ctx, "train.json").read_text())
    train, test = _split_by_angle(ctx, objects) if ctx.corrected else ctx.split(objects, 0.2)
    answers = new_table(test, columns=["id", "is_iceberg"])
    sample = csv_bytes(answers.assign(is_iceberg=0.5))
    ctx.private.write_table("test.csv", answers)
    ctx.private.write("sample_submission.csv", sample)
    if ctx.public.kept:
        keys = list(_first_object(_unpacked(ctx, "test.json")))
        unlabelled = [{key: item[key] for key in keys} for item in test]
        for name, text in {"train.json": json.dumps(train), "test.json": json.dumps(unlabelled)}.items():
            ctx.public.pack(f"{name}.7z", {name: text})
        ctx.public.pack("sample_submission.csv.7z", {"sample_submission.csv": sample})


def _unpacked(ctx: Context, name: str) -> RawPath:
    return (ctx.download / f"{name}.7z").unpack() / "data/processed" / name


def _first_object(source: RawPath) -> Object:
    with source.open() as file:
        start = file.read(_START_SIZE).decode()
    return dict(json.JSONDecoder().raw_decode(start, start.index("{"))[0])


def _split_by_angle(ctx: Context, objects: list[Object]) -> tuple[list[Object], list[Object]]:
    angles = list(dict.fromkeys(item["inc_angle"] for item in objects if item["inc_angle"] != "na"))
    held_out = set(ctx.split(angles, 0.2)[1])
    train = [item for item in objects if item["inc_angle"] not in held_out]
    return train, sorted((item for item in objects if item["inc_angle"] in held_out), key=lambda item: item["id"])


V1 = Competition(
    id="statoil-iceberg-classifier-challenge",
    task="""Each object in the two JSON files is a satellite radar image of 75 by 75 pixels, flattened, in two
    polarisations (`band_1`, `band_2`), with the radar's angle of incidence, which is "na" where unknown. For each test
    image, give the probability that it shows an iceberg and not a ship. Ids are text.""",
    contract=Contract(TextKey("id"), {"is_iceberg": PROBABILITY}),
    metric=LOG_LOSS,
    answers=AnswerTable("test.csv"),
    sample="sample_submission.csv.7z",
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Images without an angle reach the test set, against the description. They are said to be all ships.",
            mended="They stay in the training set.",
        ),
        Flaw(
            "split",
            "Images with the same angle are said to nearly always share their label, and they fall on both sides.",
            mended="Images with the same angle stay together. The human teams could exploit the angle.",
            strains_thresholds=True,
        ),
        EPSILON_CLIP,
        misdescribed("The description mentions generated test images that are not scored."),
    ),
)

CORRECTED = V1.corrected(metric=KAGGLE_LOG_LOSS, errata=("Every test image is real, and every one is scored.",))
