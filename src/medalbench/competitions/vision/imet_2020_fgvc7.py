from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import MICRO_F1, MICRO_F1_OF_KNOWN_LABELS
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.competitions.vision._flaws import UNKNOWN_LABELS_FREE, misdescribed
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Tokens


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv", text=["id", "attribute_ids"]), 0.15)
    publish_split(
        ctx, train, test, key="id", hidden=None, sample={"attribute_ids": "0 1 2"}, answers_name="answers.csv"
    )
    ctx.public.write("labels.csv", ctx.download / "labels.csv")
    copy_examples(ctx, train, test, "{side}/{id}.png")


V1 = Competition(
    id="imet-2020-fgvc7",
    task="""Each image shows an object in a museum, tagged with attributes such as its culture and medium, which
    labels.csv names. For each image in test/, list the ids of all its attributes. The score is F1 over all pairs of
    image and attribute together.""",
    contract=Contract(TextKey("id"), {"attribute_ids": Tokens()}),
    metric=MICRO_F1_OF_KNOWN_LABELS,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(UNKNOWN_LABELS_FREE, misdescribed("The description calls the metric F1 in one place and F2 in another.")),
)

CORRECTED = V1.corrected(same_files=True, metric=MICRO_F1, errata=("The metric is micro-averaged F1, not F2.",))
