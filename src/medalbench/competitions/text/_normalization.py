"""Text normalization, which is the same competition in English and in Russian."""

import csv
from functools import partial

from medalbench.competitions._flaws import MISSING_WORDS_ERASED, published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ACCURACY
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.csv_writer import write_csv
from medalbench.competitions.steps.tables import new_table, read_table, split_by_group
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Text


def prepare(ctx: Context, prefix: str) -> None:
    source = (ctx.download / f"{prefix}_train.csv.zip").unpack() / f"{prefix}_train.csv"
    tokens = read_table(source, text=["before", "after"], keep_default_na=not ctx.corrected)
    train, test = (
        part.assign(sentence_id=part["sentence_id"].factorize()[0])
        for part in split_by_group(ctx, tokens, "sentence_id", 0.1)
    )
    ids = test["sentence_id"].astype(str) + "_" + test["token_id"].astype(str)
    sample = new_table({"id": ids, "after": test["before"]})
    ctx.private.write_table("answers.csv", sample.assign(after=test["after"]), quoting=csv.QUOTE_NONNUMERIC)
    ctx.private.write_table("sample_submission.csv", sample, quoting=csv.QUOTE_NONNUMERIC)
    tables = {"train": train, "test_2": test[["sentence_id", "token_id", "before"]], "sample_submission_2": sample}
    for role, table in tables.items() if ctx.public.kept else ():
        path = ctx.scratch_folder() / f"{prefix}_{role}.csv"
        with path.open("wb") as file:
            write_csv(table, file, quoting=csv.QUOTE_NONNUMERIC)
        ctx.public.pack(f"{path.name}.zip", {path.name: path}, compress=False)
        path.unlink()


def normalization(language: str, prefix: str, *flaws: Flaw) -> Competition:
    return Competition(
        id=f"text-normalization-challenge-{language.lower()}-language",
        task=f"""Each row is a token of a sentence in {language}, as it is written (`before`). For each token in
        {prefix}_test_2.csv, give the words that a speaker would say for it (`after`), spelled exactly as in the
        training data. Most tokens stay as they are; numbers, dates and abbreviations do not. A token's `id` is its
        `sentence_id` and its `token_id`, joined by an underscore.""",
        contract=Contract(TextKey("id"), {"after": Text()}),
        metric=ACCURACY,
        answers=AnswerTable("answers.csv"),
        prepare=partial(prepare, prefix=prefix),
        sample=f"{prefix}_sample_submission_2.csv.zip",
        flaws=(
            MISSING_WORDS_ERASED,
            Flaw("text", "The description names files that do not exist.", mended="An erratum has their names."),
            *flaws,
            published("Google released the sentences with their spoken forms as an open data set."),
        ),
    )


def corrected(v1: Competition, prefix: str, *errata: str) -> Competition:
    files = f"The files are `{prefix}_train.csv.zip`, `{prefix}_test_2.csv.zip` and `{v1.sample}`."
    return v1.corrected(contract=Contract(TextKey("id"), {"after": Text(literal=True)}), errata=(files, *errata))
