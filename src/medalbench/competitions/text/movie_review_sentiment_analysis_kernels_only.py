from medalbench.competitions._flaws import MISSING_WORDS_ERASED, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.csv_writer import csv_bytes
from medalbench.competitions.steps.tables import read_table, sample_submission, split_by_group
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Label

SAMPLE = "sampleSubmission.csv"


def prepare(ctx: Context) -> None:
    source = (ctx.download / "train.tsv.zip").unpack() / "train.tsv"
    phrases = read_table(source, text=["Phrase"], sep="\t", keep_default_na=not ctx.corrected)
    train, test = split_by_group(ctx, phrases, "SentenceId", 0.3) if ctx.corrected else ctx.split(phrases, 0.3)
    ctx.public.pack("train.tsv.zip", {"train.tsv": csv_bytes(train, sep="\t")})
    ctx.public.pack("test.tsv.zip", {"test.tsv": csv_bytes(test.drop(columns="Sentiment"), sep="\t")})
    ctx.public.write_table(SAMPLE, sample_submission(test, "PhraseId", {"Sentiment": 2}))
    ctx.private.write_table("answers.csv", test)


V1 = Competition(
    id="movie-review-sentiment-analysis-kernels-only",
    task="""Each row of the tab-separated files is a phrase cut from a sentence of a film review, from one word to the
    whole sentence. Predict the sentiment of each phrase in test.tsv, from 0 (negative) over 2 (neutral) to 4
    (positive).""",
    contract=Contract(NumberKey("PhraseId"), {"Sentiment": Label()}),
    metric=ACCURACY,
    answers=AnswerTable("answers.csv"),
    prepare=prepare,
    sample=SAMPLE,
    flaws=(
        Flaw(
            "split",
            "Nearly every test phrase has labelled phrases of its own sentence in training, which Kaggle's had not.",
            mended="The split is by sentence.",
        ),
        MISSING_WORDS_ERASED,
        published("The phrases are from the open Stanford Sentiment Treebank."),
    ),
)

CORRECTED = V1.corrected()
