from medalbench.competitions._flaws import BOUNDED_AUC
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.csv_writer import csv_bytes
from medalbench.competitions.steps.tables import read_table
from medalbench.competitions.vision._flaws import misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY, Number


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table((ctx.download / "train_labels.csv.zip").unpack() / "train_labels.csv"), 0.2)
    sample = csv_bytes(test.assign(invasive=0.5))
    ctx.private.write_table("answers.csv", test)
    ctx.private.write("sample_submission.csv", sample)
    ctx.public.pack("sample_submission.csv.zip", {"sample_submission.csv": sample})
    ctx.public.pack("train_labels.csv.zip", {"train_labels.csv": csv_bytes(train)})

    pictures = (ctx.download / "train.7z").unpack() / "train" if ctx.corrected and ctx.public.kept else None
    for side, rows in (("train", train), ("test", test)):
        members = {f"{side}/{name}.jpg": pictures / f"{name}.jpg" for name in rows["name"]} if pictures else {}
        ctx.public.pack(f"{side}.7z", members, compress=False)


TASK = """Each example is a photograph of a forest, labelled in train_labels.csv.zip. For each name in the sample
submission, give the probability that the photograph shows hydrangea, an invasive plant there."""

V1 = Competition(
    id="invasive-species-monitoring",
    task=f"{TASK} train.7z and test.7z should hold the photographs, but are empty.",
    contract=Contract(NumberKey("name"), {"invasive": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("answers.csv"),
    sample="sample_submission.csv.zip",
    prepare=prepare,
    flaws=(
        Flaw(
            "data",
            "Both archives of photographs are empty, so there is nothing to learn from.",
            mended="They hold the photographs.",
        ),
        BOUNDED_AUC,
        misdescribed(
            "The description gives the original numbers of photographs, and omits that the tables are zipped."
        ),
    ),
)

CORRECTED = V1.corrected(
    task=f"{TASK} train.7z and test.7z hold the photographs, as train/NAME.jpg and test/NAME.jpg.",
    contract=Contract(NumberKey("name"), {"invasive": Number()}),
    errata=("There are 1,836 training and 459 test photographs. Each CSV file comes in a zip file of its own.",),
)
