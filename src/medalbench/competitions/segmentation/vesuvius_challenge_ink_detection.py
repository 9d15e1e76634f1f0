import struct

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.segmentation._images import sized_by
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import read_table
from medalbench.metrics.masks import pooled_f_half
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.masks import Runs

SHOW_THE_INK = ("inklabels.png", "inklabels_rle.csv", "ir.png")


def prepare(ctx: Context) -> None:
    held_out = ctx.download / "train/3"
    ink = read_table(held_out / "inklabels_rle.csv").assign(Id="a")
    width, height = _png_size(held_out / "ir.png")
    ctx.private.write_table("inklabels_rle.csv", ink.assign(width=width, height=height))
    ctx.private.write_table("gold_submission.csv", ink)
    ctx.public.write_table("sample_submission.csv", ink.assign(Predicted="1 1 5 1"))
    ctx.public.copy_folders({name: ctx.download / name for name in ("train/1", "train/2")})
    ctx.public.copy_folders({"test/a": held_out}, skip=lambda file: file.name in SHOW_THE_INK)


def _png_size(image: RawPath) -> tuple[int, int]:
    with image.open() as file:
        header = file.read(24)
    if len(header) < 24 or not header.startswith(b"\x89PNG"):
        raise DamagedDownloadError(f"{image.path} is not a PNG image.")
    return struct.unpack(">II", header[16:])


V1 = Competition(
    id="vesuvius-challenge-ink-detection",
    task="""Each fragment of charred papyrus has a 3D X-ray scan, as a stack of TIFF layers in surface_volume/, and a
    mask.png of where there is papyrus. The two in train/ also have an infrared photograph and a mask of their ink. Give
    the ink mask of test/a, in one row with the Id a. Pixels are numbered from 1, along each row and then downwards. The
    score is F0.5 over the pixels, which favours precision over recall.""",
    contract=Contract(TextKey("Id"), {"Predicted": Runs(allow_blank=False)}),
    metric=Metric("f0.5-score", pooled_f_half),
    answers=AnswerTable("inklabels_rle.csv", context=sized_by("width", "height")),
    prepare=prepare,
    flaws=(
        published("The test fragment's ink labels are widely published."),
        Flaw("validity", "A blank cell, which says that there is no ink, is refused.", mended="It scores 0."),
        Flaw(
            "leaderboard",
            "The test fragment is one of Kaggle's training fragments, and the human teams were scored on another.",
            why_not="The labels of Kaggle's test fragment are not in the download.",
        ),
        Flaw(
            "text",
            "The description has test fragments `a` and `b`, and a row for `b` is refused.",
            mended="An erratum says so.",
        ),
    ),
)

CORRECTED = V1.corrected(
    same_files=True,
    contract=Contract(TextKey("Id"), {"Predicted": Runs()}),
    errata=("There are two training fragments and one test fragment, `a`. The submission has that one row.",),
)
