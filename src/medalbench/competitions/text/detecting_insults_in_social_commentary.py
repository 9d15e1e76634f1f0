from medalbench.competitions._flaws import BOUNDED_AUC, IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey, TextKey
from medalbench.submissions.kinds import PROBABILITY, Number

SAMPLE = "sample_submission_null.csv"


def prepare(ctx: Context) -> None:
    solutions = ctx.download / ("impermium_verification_labels.csv" if ctx.corrected else "test_with_solutions.csv")
    key = ["id"] if ctx.corrected else []
    gold = read_table(solutions, text=["Date", "Comment"])[[*key, "Insult", "Date", "Comment"]]
    if ctx.corrected:
        gold = Aliases(ctx).replace(gold, "id", numeric=True)
        ctx.private.write_table("test.csv", gold)
    else:
        ctx.private.write("test.csv", solutions)
    ctx.public.write("train.csv", ctx.download / "train.csv")
    ctx.public.write_table("test.csv", gold.drop(columns="Insult"))
    ctx.public.write_table(SAMPLE, (gold[key] if key else gold).assign(Insult=0))
    ctx.private.write_table("gold_submission.csv", gold)


TASK = """Each row is a comment from a forum, with the time at which it was posted where that is known. For each comment
in test.csv, give the probability that it insults somebody who takes part in the discussion."""

V1 = Competition(
    id="detecting-insults-in-social-commentary",
    task=f"{TASK} The comment is the key: copy it unchanged, with its quotes and backslashes.",
    contract=Contract(TextKey("Comment"), {"Insult": PROBABILITY}, rows="by-occurrence"),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    sample=SAMPLE,
    flaws=(
        Flaw(
            "validity",
            "The comment's text is the key, so a submission with cleaned comments is refused.",
            mended="The key is a column `id`.",
        ),
        Flaw(
            "leaderboard",
            "The test set is the competition's first one, while its ranking was decided on a later verification set.",
            mended="The test set is the verification set.",
        ),
        BOUNDED_AUC,
        IDS_JOIN_TO_LABELS,
        published("The test comments were released with their labels after the competition."),
    ),
)

CORRECTED = V1.corrected(
    revision="2",
    task=TASK,
    contract=Contract(NumberKey("id"), {"Insult": Number()}),
    errata=("A submission has the columns `id`, from `test.csv`, and `Insult`. It need not repeat the comments.",),
)
