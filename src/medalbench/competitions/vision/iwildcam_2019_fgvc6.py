from dataclasses import replace

from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MACRO_F1
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table, read_table, split_by_group
from medalbench.competitions.vision._camera_traps import under_aliases
from medalbench.competitions.vision._flaws import HEADER_ERRATUM, WRONG_EXAMPLE_HEADER, misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Label


def prepare(ctx: Context) -> None:
    photos = read_table(ctx.download / "train.csv")
    train, test = split_by_group(
        ctx, photos.drop_duplicates("id") if ctx.corrected else photos, "location", 0.1, seed=8
    )
    if ctx.corrected:
        test = under_aliases(Aliases(ctx), test)
    answers = new_table({"Id": test["id"], "Category": test["category_id"]})
    ctx.private.write_table("answers.csv", answers)
    ctx.private.write_table("test.csv", test)
    ctx.public.write_table("train.csv", train)
    ctx.public.write_table("test.csv", test.drop(columns="category_id"))
    ctx.public.write_table("sample_submission.csv", answers.assign(Category=0), index=not ctx.corrected)
    if ctx.public.kept:
        images = (ctx.download / "train_images.zip").unpack()
        for side, rows in (("train", train), ("test", test)):
            names = zip(rows["id"], photos["id"][rows.index], strict=True)
            ctx.public.pack(f"{side}_images.zip", {f"{new}.jpg": images / f"{old}.jpg" for new, old in names})


V1 = Competition(
    id="iwildcam-2019-fgvc6",
    task="""The two zip files hold photographs from camera traps, which train.csv and test.csv describe. The test
    cameras stand at other locations than the training ones. For each test photograph, give the `category_id` of the
    animal in it, from 0 (none) to 22. The score is the mean F1 of the categories that are true or predicted.""",
    contract=Contract(TextKey("Id"), {"Category": Label()}, rows="by-occurrence"),
    metric=MACRO_F1,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "validity",
            "Some test images are listed twice, so a submission with one row for each image is refused.",
            mended="Only an image's first row is kept.",
        ),
        Flaw("sample", "The sample submission starts with a stray index column.", mended="It has none."),
        WRONG_EXAMPLE_HEADER,
        misdescribed("The description places the test cameras in Idaho."),
        Flaw(
            "leaderboard",
            "Kaggle's test set came from another region, with other species, so its scores are not comparable.",
            why_not="Only the photographs from California have labels.",
        ),
        IDS_JOIN_TO_LABELS,
        published("The photographs are from the open Caltech Camera Traps data set."),
    ),
)

CORRECTED = V1.corrected(
    revision="2",
    contract=replace(V1.contract, rows="exact"),
    errata=(HEADER_ERRATUM, "The test photographs are from the same region as the training ones, at other locations."),
)
