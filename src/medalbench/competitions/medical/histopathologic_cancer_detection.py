from medalbench.competitions._flaws import BOUNDED_AUC, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY, Number


def prepare(ctx: Context) -> None:
    patches = read_table(ctx.download / "train_labels.csv", text=["id"])
    unlabelled = len((ctx.download / "test").files(".tif"))
    train, test = (part.sort_index() for part in ctx.split(patches, unlabelled / (len(patches) + unlabelled)))
    publish_split(
        ctx,
        train,
        test,
        key="id",
        hidden=None,
        sample={"label": 0},
        train_name="train_labels.csv",
        answers_name="answers.csv",
    )
    copy_examples(ctx, train, test, "{side}/{id}.tif")


V1 = Competition(
    id="histopathologic-cancer-detection",
    task="""Each image is a patch of 96 by 96 pixels from a scan of a lymph node, and train_labels.csv labels those in
    train/. For each patch in test/, give the probability of tumour tissue in its central 32 by 32 pixels. Its id is its
    file name without the ending.""",
    contract=Contract(TextKey("id"), {"label": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Patches of one slide fall on both sides, unlike on Kaggle, which probably raises scores.",
            why_not="The download does not say which slide a patch is from.",
        ),
        BOUNDED_AUC,
        published("The patches are from the open PatchCamelyon data set."),
    ),
)

CORRECTED = V1.corrected(same_files=True, contract=Contract(TextKey("id"), {"label": Number()}))
