from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import EDIT_DISTANCE
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Text

EXTRA = "extra_approved_InChIs.csv"


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train_labels.csv", text=["image_id"]), 0.2)
    sample = {"InChI": "InChI=1S/H2O/h1H2"}
    publish_split(ctx, train, test, key="image_id", hidden=None, sample=sample, train_name="train_labels.csv")
    copy_examples(ctx, train, test, "{side}/{image_id[0]}/{image_id[1]}/{image_id[2]}/{image_id}.png")
    if not ctx.corrected:
        ctx.public.write(EXTRA, ctx.download / EXTRA)
    elif ctx.public.kept:
        answers = {inchi.encode() for inchi in test["InChI"]}
        with (ctx.download / EXTRA).open() as source, ctx.public.open(EXTRA) as target:
            target.writelines(line for line in source if line.strip(b'"\r\n') not in answers)


V1 = Competition(
    id="bms-molecular-translation",
    task="""Each image is a poorly scanned drawing of a molecule, filed under the first three characters of its id,
    as in train/a/b/c/abc123.png. For each image in test/, write the molecule's InChI, with its `InChI=` prefix and in
    quotes if it holds a comma. extra_approved_InChIs.csv lists further molecules, without images. The score is the mean
    number of characters to insert, delete or replace to reach the right text.""",
    contract=Contract(TextKey("image_id"), {"InChI": Text(blank="nan")}),
    metric=EDIT_DISTANCE,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "A blank, or a word such as `NA` or `null`, is scored as the three letters `nan`.",
            mended="Every cell is scored as the text that it holds.",
        ),
        Flaw(
            "data",
            "The description omits the list of extra InChIs, and nothing keeps test answers out of that list.",
            mended="Test answers are removed from it, and an erratum describes it.",
        ),
        Flaw(
            "leaderboard",
            "Kaggle's test images are said to be rotated and noisy more often than the training images used here.",
            why_not="Only the training images have labels.",
        ),
    ),
)

CORRECTED = V1.corrected(
    contract=Contract(TextKey("image_id"), {"InChI": Text(literal=True)}),
    errata=(f"`{EXTRA}` lists molecules without images, which may be used for training. None is a test answer.",),
)
