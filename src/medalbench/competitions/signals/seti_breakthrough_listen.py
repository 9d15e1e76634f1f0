from medalbench.competitions._flaws import BOUNDED_AUC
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
    train, test = ctx.split(read_table(ctx.download / "train_labels.csv", text=["id"]), 0.1)
    publish_split(ctx, train, test, key="id", hidden=None, sample={"target": 0.5}, train_name="train_labels.csv")
    copy_examples(ctx, train, test, "{side}/{id[0]}/{id}.npy")
    ctx.public.copy_folders({"old_leaky_data": ctx.download / "old_leaky_data"})


V1 = Competition(
    id="seti-breakthrough-listen",
    task="""Each NumPy file, named by its id, holds six spectrograms from a radio telescope. The first, third and fifth
    look at one star, and the others away from it. Some files have an artificial signal planted in the views of the
    star: for each file in test/, give the probability that it does. old_leaky_data/ is an earlier set, and is not
    scored.""",
    contract=Contract(TextKey("id"), {"target": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        BOUNDED_AUC,
        Flaw(
            "leaderboard",
            "Kaggle's test set reportedly differed from training and this one does not, so medals are likely easier.",
            why_not="Kaggle's test labels are not in the download.",
        ),
    ),
)

CORRECTED = V1.corrected(same_files=True, contract=Contract(TextKey("id"), {"target": Number()}))
