from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.segmentation._images import sized_by
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table, sample_submission, split_by_group
from medalbench.metrics.masks import mean_dice
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.masks import Runs

INFORMATION = "HuBMAP-20-dataset_information.csv"
UNLABELLED = [".tiff", "-anatomical-structure.json"]
LABELLED = [*UNLABELLED, ".json"]


def prepare(ctx: Context) -> None:
    masks = read_table(ctx.download / "train.csv", text=["id"])
    information = read_table(ctx.download / INFORMATION)
    information.index = information["image_file"].str.removesuffix(".tiff")
    if not masks["id"].isin(information.index).all():
        raise DamagedDownloadError(f"{INFORMATION} lacks an image of train.csv.")
    if ctx.corrected:
        train, test = split_by_group(ctx, masks, masks["id"].map(information["patient_number"]), 0.2)
    else:
        train, test = ctx.split(masks, 3)

    answers = test.join(information[["width_pixels", "height_pixels"]].astype(int), on="id")
    publish_split(ctx, train, answers, key="id", hidden=None, sample={"predicted": ""})
    ctx.private.write_table("gold_submission.csv", test.rename(columns={"encoding": "predicted"}))
    ctx.public.write_table("test/sample_submission.csv", sample_submission(test, "id", {"predicted": ""}))
    ctx.public.write_table(INFORMATION, information[information.index.isin(masks["id"])])
    for side, part, endings in (("train", train, LABELLED), ("test", test, UNLABELLED if ctx.corrected else LABELLED)):
        ctx.public.copy_files(ctx.download / "train", [image + end for image in part["id"] for end in endings], side)


V1 = Competition(
    id="hubmap-kidney-segmentation",
    task="""Each example is a very large TIFF image of stained kidney tissue, with outlines of its anatomical regions
    and a row on its size and donor. train.csv has the training images' masks of the glomeruli. Give that mask for each
    image in test/. Pixels are numbered from 1, down each column and then to the right. The score is the images' mean
    Dice coefficient.""",
    contract=Contract(TextKey("id"), {"predicted": Runs()}),
    metric=Metric("dice-coefficient", mean_dice),
    answers=AnswerTable("test.csv", {"predicted": "encoding"}, sized_by("width_pixels", "height_pixels")),
    prepare=prepare,
    flaws=(
        Flaw(
            "leak",
            "test/ID.json holds the true outlines of each test image, and filling them in gives a perfect score.",
            mended="Those files are withheld.",
        ),
        Flaw("split", "One donor's images can fall on both sides.", mended="A fifth of the donors is held out."),
        Flaw(
            "leaderboard",
            "The test set has about three images, so scores are noisy beside the human teams'.",
            why_not="There are only 15 labelled images.",
        ),
        Flaw("text", "The description counts 8 training and 5 test images.", mended="An erratum points to the files."),
    ),
)

CORRECTED = V1.corrected(
    errata=(
        "train.csv and sample_submission.csv list the training and the test images, whose donors differ. "
        "Only training images have an `ID.json`.",
    ),
)
