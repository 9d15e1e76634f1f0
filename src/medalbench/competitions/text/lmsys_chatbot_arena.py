from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published, rescaled_rows
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import KAGGLE_MULTICLASS_LOG_LOSS, MULTICLASS_LOG_LOSS
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table, split_by_group
from medalbench.submissions.checks import RowsSumToOne
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY

OUTCOMES = ("winner_model_a", "winner_model_b", "winner_tie")


def prepare(ctx: Context) -> None:
    duels = read_table(ctx.download / "train.csv")
    train, test = split_by_group(ctx, duels, "prompt", 0.1) if ctx.corrected else ctx.split(duels, 0.1)
    if ctx.corrected:
        train, test = (Aliases(ctx).replace(part, "id", numeric=True) for part in (train, test))
    hidden = ["model_a", "model_b", *OUTCOMES]
    sample = dict.fromkeys(OUTCOMES, 1 / 3)
    publish_split(ctx, train, test, key="id", hidden=hidden, sample=sample, answers_name="answers.csv")


V1 = Competition(
    id="lmsys-chatbot-arena",
    task="""Each row holds a user's prompts and the responses of two language models, as JSON lists with an entry for
    each turn. For each row of test.csv, give the probabilities that the user preferred the first, the second, or
    neither.""",
    contract=Contract(NumberKey("id"), dict.fromkeys(OUTCOMES, PROBABILITY), checks=(RowsSumToOne(5e-7),)),
    metric=MULTICLASS_LOG_LOSS,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "validity",
            "Rows must add up to 1 within 5e-7, which the description does not say and six decimals often miss.",
            mended="Each row is divided by its sum, and clipped at 1e-15.",
        ),
        Flaw("split", "A prompt that several users sent can be on both sides.", mended="The split is by prompt."),
        IDS_JOIN_TO_LABELS,
        published("The organisers also released these conversations, with the votes, as an open data set."),
    ),
)

CORRECTED = V1.corrected(
    revision="2", contract=rescaled_rows(NumberKey("id"), *OUTCOMES), metric=KAGGLE_MULTICLASS_LOG_LOSS
)
