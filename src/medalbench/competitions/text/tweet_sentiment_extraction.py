from medalbench.competitions._flaws import MISSING_WORDS_ERASED
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import WORD_JACCARD
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Text


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv", dtype=str, keep_default_na=not ctx.corrected), 0.1)
    publish_split(ctx, train, test, key="textID", hidden=["selected_text"], sample={"selected_text": ""})


V1 = Competition(
    id="tweet-sentiment-extraction",
    task="""Each row is a short post with its sentiment: positive, negative or neutral. For each post in test.csv, give
    the part of its text that shows this sentiment. Your text and the true one are lower-cased and cut at white space,
    punctuation included, and a row scores the share of their distinct words that both have.""",
    contract=Contract(TextKey("textID"), {"selected_text": Text()}),
    metric=WORD_JACCARD,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(MISSING_WORDS_ERASED,),
)

CORRECTED = V1.corrected(contract=Contract(TextKey("textID"), {"selected_text": Text(literal=True)}))
