from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.competitions.vision._flaws import ORDER_REVEALS_CLASS, misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import ClassName


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv"), 0.25)
    if ctx.corrected:
        train, test = train.sort_values("image_id"), test.sort_values("image_id")
    publish_split(ctx, train, test, key="image_id", hidden=None, sample={"label": ""})
    copy_examples(ctx, train, test, "train_images/{label}/{image_id}", test_pattern="test_images/{image_id}")


V1 = Competition(
    id="paddy-disease-classification",
    task="""Each photograph shows a rice plant that is `normal` or has one of nine diseases. Training photographs lie in
    train_images/LABEL/, and train.csv adds the plant's variety and age. Label each file in test_images/.""",
    contract=Contract(TextKey("image_id"), {"label": ClassName()}),
    metric=ACCURACY,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        ORDER_REVEALS_CLASS,
        misdescribed("The description gives the numbers of images of the original competition."),
        published("The photographs are from the open Paddy Doctor data set."),
    ),
)

CORRECTED = V1.corrected(unguessable=True, errata=("There are 7,805 training images and 2,602 test images.",))
