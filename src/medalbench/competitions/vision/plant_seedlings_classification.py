from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import MICRO_F1, Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import new_table
from medalbench.competitions.vision._flaws import ORDER_REVEALS_CLASS, misdescribed
from medalbench.metrics.classification import accuracy
from medalbench.submissions.checks import NamesNotNumbers
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import ClassName


def prepare(ctx: Context) -> None:
    rows = [(file.name, folder.name) for folder in (ctx.download / "train").folders() for file in folder.files(".png")]
    train, test = ctx.split(new_table(rows, columns=["file", "species"]), 0.14)
    if ctx.corrected:
        test = test.sort_values("file")
    ctx.private.write_table("answers.csv", test)
    ctx.public.write_table("sample_submission.csv", test.assign(species="Sugar beet"))
    copy_examples(ctx, train, test, "train/{species}/{file}", test_pattern="test/{file}")


V1 = Competition(
    id="plant-seedlings-classification",
    task="""Each photograph shows a seedling of one of twelve species, and train/ has a folder for each. Name the
    species of each file in test/, as its folder is spelled. With one label a row, micro F1 equals accuracy.""",
    contract=Contract(TextKey("file"), {"species": ClassName()}, checks=(NamesNotNumbers(),)),
    metric=Metric(MICRO_F1.name, accuracy),
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        ORDER_REVEALS_CLASS,
        misdescribed("The description lists tables that do not exist, and asks for a probability."),
        published("The images are from Aarhus University's open Plant Seedlings data set."),
    ),
)

CORRECTED = V1.corrected(
    unguessable=True,
    errata=(
        "There is no `train.csv` or `test.csv`: the images lie in `train/SPECIES/` and `test/`.",
        "Predict the name of a species, not a probability.",
    ),
)
