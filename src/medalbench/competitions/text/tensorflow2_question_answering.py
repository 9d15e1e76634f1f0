import json
import re
from itertools import islice
from typing import Any

from medalbench.competitions._flaws import IDS_JOIN_TO_LABELS, published
from medalbench.competitions.answers import AnswerFile
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ACCURACY, Metric
from medalbench.competitions.steps.aliases import Aliases
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table
from medalbench.competitions.text._spans import SpanOrVerdict, accepted_answers, read_accepted_answers
from medalbench.metrics.lists import accuracy_of_any, f1_of_any
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey

BLOCK_LINES = 1_000
SHOWN = ("example_id", "question_text", "document_text", "long_answer_candidates")


def prepare(ctx: Context) -> None:
    accepted: dict[str, list[str]] = {}
    aliases = Aliases(ctx) if ctx.corrected else None
    with (
        (ctx.download / "simplified-nq-train.jsonl").open() as source,
        ctx.public.open("simplified-nq-train.jsonl") as train_file,
        ctx.public.open("simplified-nq-test.jsonl") as test_file,
        ctx.private.open("test.jsonl") as answers_file,
    ):
        while block := list(islice(source, BLOCK_LINES)):
            train, test = ctx.split(block, 0.1)
            if ctx.public.kept:
                train_file.writelines(_line_of(_parse(line)) for line in train)
            for example in map(_parse, test):
                if aliases:
                    example["example_id"] = str(aliases.number(example["example_id"]))
                test_file.write(_line_of({field: example[field] for field in SHOWN}))
                answers_file.write(line := _line_of(example))
                accepted |= accepted_answers(line)
    firsts = [answers[0] if answers else "" for answers in accepted.values()]
    gold = new_table({"example_id": list(accepted), "PredictionString": firsts})
    ctx.private.write_table("gold_submission.csv", gold)
    ctx.public.write_table("sample_submission.csv", gold.assign(PredictionString=""))


def _parse(line: bytes) -> dict[str, Any]:
    example = json.loads(line)
    return {**example, "example_id": str(example["example_id"])}


def _line_of(example: dict[str, Any]) -> bytes:
    """JSON as pandas spells it, which escapes the slash and not U+007F."""
    text = json.dumps(example, separators=(",", ":")).replace("/", r"\/")
    if r"\u007f" in text:
        text = re.sub(r"(\\\\)|\\u007f", lambda match: match[1] or "\x7f", text)
    return f"{text}\n".encode()


TASK = """Each line holds a search question, an encyclopedia article whose tokens are separated by spaces, and candidate
passages of it. For each example in simplified-nq-test.jsonl write two rows: ID_long with the passage that answers the
question, and ID_short with the phrase that does, or YES or NO. Write a span as START:END, in token positions with END
excluded; it must match exactly. Leave a cell empty where the article has no such answer."""

V1 = Competition(
    id="tensorflow2-question-answering",
    task=f"{TASK} The score is the share of rows that are right, rightly empty ones included.",
    contract=Contract(TextKey("example_id"), {"PredictionString": SpanOrVerdict()}),
    metric=Metric(ACCURACY.name, accuracy_of_any),
    answers=AnswerFile("test.jsonl", read_accepted_answers),
    prepare=prepare,
    flaws=(
        Flaw(
            "metric",
            "The score is accuracy and not Kaggle's F1, so leaving every cell empty earns about 0.5 instead of 0.",
            mended="The score is micro F1, in which a rightly empty cell earns nothing.",
        ),
        Flaw(
            "leaderboard",
            "A test example has one annotation to match, where Kaggle's had up to five.",
            why_not="The download has no further annotations.",
        ),
        Flaw("text", "The description names a test file that does not exist.", mended="An erratum has its name."),
        IDS_JOIN_TO_LABELS,
        published("The examples are from the open training set of Natural Questions."),
    ),
)

CORRECTED = V1.corrected(
    revision="2",
    task=f"{TASK} A wrong answer is a false positive, and a wrongly empty cell a false negative.",
    metric=Metric("micro-f1-score", f1_of_any),
    errata=("The test examples are in `simplified-nq-test.jsonl`.",),
)
