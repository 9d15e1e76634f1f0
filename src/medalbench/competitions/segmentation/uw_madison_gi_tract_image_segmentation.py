from functools import partial

import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.segmentation._images import sized_by, whole
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import Table, new_table, read_table
from medalbench.metrics.volumes import dice_and_hausdorff
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.masks import Runs

TRAINING_DAYS = 4
SCAN = pl.col("id").str.split("_slice_").list.first()


def prepare(ctx: Context) -> None:
    masks = read_table(ctx.download / "train.csv")
    scans = masks["id"].str.extract(r"^(?P<scan>(?P<case>[^_]*)_day(?P<day>\d+))")
    _, test_cases = ctx.split(list(scans["case"].unique()), 0.1, seed=42)
    is_late = scans["day"].astype(int).groupby(scans["case"]).rank(method="dense") > TRAINING_DAYS
    is_test = scans["case"].isin(test_cases) | is_late

    keys = masks.loc[is_test, ["id", "class"]]
    ctx.public.write_table("train.csv", masks[~is_test])
    ctx.public.write_table("test.csv", keys)
    ctx.public.write_table("sample_submission.csv", keys.assign(predicted="1 1 5 2"))
    answers = masks[is_test].rename(columns={"segmentation": "predicted"})
    ctx.private.write_table("test.csv", _with_sizes(answers, ctx.download / "train"))
    for side, part in (("train", scans[~is_test]), ("test", scans[is_test])):
        folders = (part["case"] + "/" + part["scan"]).unique()
        ctx.public.copy_folders({f"{side}/{folder}": ctx.download / "train" / folder for folder in folders})


def _with_sizes(answers: Table, images: RawPath) -> Table:
    paths = new_table({"path": [image.path for image in images.walk(".png")]})["path"]
    found = paths.str.extract(r"([^/]+)/scans/(slice_\d+)_(?P<image_width>\d+)_(?P<image_height>\d+)_").dropna()
    sizes = found.set_index(found[0] + "_" + found[1])[["image_width", "image_height"]].astype(float)
    if not sizes.index.is_unique or not answers["id"].isin(sizes.index).all():
        raise DamagedDownloadError("train/ does not have exactly one image for each slice of train.csv.")
    return answers.join(sizes, on="id")


def _answers(volume: pl.Expr, line_length: str) -> AnswerTable:
    def number(values: pl.Expr) -> pl.Expr:
        return values.rank("dense").cast(pl.Int64) - 1

    layout = {"volumes": number(volume), "slices": number(pl.col("id")).over(SCAN), "line_lengths": whole(line_length)}
    return AnswerTable("test.csv", context=sized_by("image_width", "image_height") | layout)


V1 = Competition(
    id="uw-madison-gi-tract-image-segmentation",
    task="""Each patient (case) had abdominal MRI scans on several days. A scan is a stack of 16-bit PNG slices, whose
    file names give their number, width, height and pixel spacing. For each slice and organ in test.csv (large bowel,
    small bowel, stomach), give the organ's mask, which is often empty, numbering the pixels as train.csv does. The test
    set has new patients, and later days of known ones. The score is 0.4 times the mean Dice coefficient of the rows
    with any true or predicted pixel, plus 0.6 times one less the mean 3D Hausdorff distance, scaled to lie between 0
    and 1.""",
    contract=Contract((TextKey("id"), TextKey("class")), {"predicted": Runs()}),
    metric=Metric("dice-hausdorff-combo", partial(dice_and_hausdorff, cut_off=10)),
    answers=_answers(SCAN, "image_height"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "The Hausdorff term merges the three organs, so masks given to the wrong organs still earn all of it. "
            "It also drops to nothing at ten times the true volume.",
            mended="Each organ is measured apart, with no cut-off.",
            strains_thresholds=True,
        ),
        Flaw(
            "metric",
            "Pixels are taken to run down the columns, while public solutions read these masks along the rows. "
            "If they are right, distances in slices that are not square are scrambled.",
            mended="Pixels run along the rows, and an erratum says so.",
        ),
        Flaw(
            "leaderboard",
            "The Hausdorff term is generous to any small blob, and its scaling is a guess, so the thresholds may not "
            "apply.",
            why_not="Kaggle's code for the metric is not published.",
        ),
        Flaw(
            "text",
            "The description gives two empty masks a Dice coefficient of 0, and the metric skips them.",
            mended="An erratum says that they are skipped.",
        ),
    ),
)

CORRECTED = V1.corrected(
    same_files=True,
    metric=Metric(V1.metric.name, dice_and_hausdorff),
    answers=_answers(SCAN + "/" + pl.col("class"), "image_width"),
    errata=(
        "Pixels are numbered from 1, along each row and then downwards.",
        "A row whose true and predicted masks are both empty is left out of the mean Dice coefficient.",
        "The Hausdorff distance is taken for each scan and organ, with the scan scaled to the unit cube, and divided "
        "by the square root of 3. It is 1 where only one side is empty, and is left out where both are.",
    ),
)
