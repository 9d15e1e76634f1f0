import io
from itertools import islice

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import EDIT_DISTANCE
from medalbench.competitions.steps.context import Context
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Text

LINES = 30_301_028
TEST_SHARE = 0.01


def prepare(ctx: Context) -> None:
    draws = ctx.random_state()
    whole, gapped = [], []
    train = ctx.scratch_folder() / "train_v2.txt"
    corpus = (ctx.download / "train_v2.txt.zip").unpack() / "train_v2.txt"
    with corpus.open() as source, train.open("w", encoding="utf-8", newline="") as target:
        for line in islice(io.TextIOWrapper(source, "utf-8"), LINES):
            if draws.random_sample() <= TEST_SHARE and len(words := line.split()) >= 3:
                whole.append(" ".join(words) if ctx.corrected else line.strip())
                del words[draws.randint(1, len(words) - 1)]
                gapped.append(" ".join(words))
            elif ctx.public.kept:
                target.write(line)
    ctx.public.pack("train_v2.txt.zip", {"train_v2.txt": train})
    ctx.public.pack("test_v2.txt.zip", {"test_v2.txt": _numbered(gapped)})
    ctx.private.write("sample_submission.csv", _numbered(gapped))
    ctx.private.write("test.csv", _numbered(whole))


def _numbered(sentences: list[str]) -> str:
    escaped = (sentence.replace('"', '""') for sentence in sentences)
    return '"id","sentence"\n' + "".join(f'{number},"{sentence}"\n' for number, sentence in enumerate(escaped))


V1 = Competition(
    id="billion-word-imputation",
    task="""train_v2.txt has one English sentence a line, with spaces around its punctuation. Each sentence of
    test_v2.txt, a CSV file, lacks one word that was neither its first nor its last. Give the whole sentence with that
    word put back. The score is the mean number of characters to insert, delete or replace to reach the true one.""",
    contract=Contract(NumberKey("id"), {"sentence": Text(blank=None)}),
    metric=EDIT_DISTANCE,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    sample="test_v2.txt.zip",
    flaws=(
        Flaw(
            "leak",
            "The gaps are drawn with a known seed, so replaying the draws can tell where they are.",
            mended="The draws cannot be replayed.",
        ),
        Flaw(
            "data",
            "Test sentences have single spaces and the answers need not, so the right word can still cost edits.",
            mended="The answers have single spaces too.",
        ),
        Flaw("text", "The description's example counts ids from 1, not from 0.", mended="An erratum says so."),
        published("The whole sentences are in the open One Billion Word corpus."),
    ),
)

CORRECTED = V1.corrected(unguessable=True, errata=("Ids start at 0, as in `test_v2.txt`.",))
