from medalbench.competitions._flaws import EPSILON_CLIP, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import KAGGLE_LOG_LOSS, LOG_LOSS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table
from medalbench.competitions.vision._flaws import misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY


def prepare(ctx: Context) -> None:
    train, test = ctx.split(((ctx.download / "train.zip").unpack() / "train").files(".jpg"), 0.1)
    answers = new_table({"id": range(1, len(test) + 1), "label": [int(file.name.startswith("dog")) for file in test]})
    ctx.private.write_table("answers.csv", answers)
    ctx.public.write_table("sample_submission.csv", answers.assign(label=0.5))

    renamed_train = {
        f"{animal}.{number}.jpg": file
        for animal in ("cat", "dog")
        for number, file in enumerate(file for file in train if file.name.startswith(animal))
    }
    renamed_test = {f"{number}.jpg": file for number, file in enumerate(test, 1)}
    for side, images in (("train", renamed_train), ("test", renamed_test)):
        ctx.public.write_files({f"{side}/{name}": file for name, file in images.items()})
        if not ctx.corrected:
            ctx.public.pack(f"{side}.zip", images)


V1 = Competition(
    id="dogs-vs-cats-redux-kernels-edition",
    task="""Each photograph shows a cat or a dog, and in train/ the file's name says which. For each photograph in
    test/, give the probability of a dog. Its id is the number in its file name.""",
    contract=Contract(NumberKey("id"), {"label": PROBABILITY}),
    metric=LOG_LOSS,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "leak",
            "The original file names are predictable and hold the label, and test ids follow their seeded shuffle. "
            "Replaying it gives every answer without opening an image.",
            mended="The shuffle cannot be replayed.",
        ),
        EPSILON_CLIP,
        Flaw("data", "Every image comes twice, in a folder and in a zip file.", mended="Only the folders are written."),
        misdescribed("The description gives the numbers of images of the original competition."),
        published("Microsoft distributes the same photographs, sorted into cats and dogs."),
    ),
)

CORRECTED = V1.corrected(
    metric=KAGGLE_LOG_LOSS,
    unguessable=True,
    errata=("The folder `train/` holds 22,500 images and `test/` 2,500. There are no zip files.",),
)
