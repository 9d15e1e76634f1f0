from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import WORD_JACCARD
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table, publish_split, read_table, split_by_group
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Text


def prepare(ctx: Context) -> None:
    questions = read_table(ctx.download / "train.csv", text=["id", "answer_text"])
    train, test = split_by_group(ctx, questions, "context", 0.1) if ctx.corrected else ctx.split(questions, 0.1)
    publish_split(
        ctx,
        train,
        test,
        key="id",
        hidden=["answer_text", "answer_start"],
        sample={"PredictionString": "dummy text"},
        answers=new_table({"id": test["id"], "PredictionString": test["answer_text"]}),
    )


V1 = Competition(
    id="chaii-hindi-and-tamil-question-answering",
    task="""Each row has a passage (`context`) and a question, in Hindi or in Tamil. For each row of test.csv, give the
    words of the passage that answer the question. Your text and the true one are lower-cased and cut at white space,
    punctuation included, and a row scores the share of their distinct words that both have.""",
    contract=Contract(TextKey("id"), {"PredictionString": Text()}),
    metric=WORD_JACCARD,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw("split", "A passage with several questions can be on both sides.", mended="The split is by passage."),
        Flaw(
            "leaderboard",
            "One of the 110 or so answers is worth nearly 0.01. Each has one annotator, where Kaggle's had three.",
            why_not="The download has no other labelled questions.",
        ),
    ),
)

CORRECTED = V1.corrected()
