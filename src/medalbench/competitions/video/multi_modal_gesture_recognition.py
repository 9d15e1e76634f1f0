import random
from dataclasses import dataclass

import polars as pl

from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import EDITS_PER_ITEM
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table, read_table
from medalbench.competitions.video._gesture_labels import without_labels
from medalbench.submissions.cells import Cells
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Tokens

GESTURES = range(1, 21)
HELD_OUT = "training4.tar.gz"
COPIED = [
    *(f"{part}{number}.tar.gz" for part in ("training", "validation") for number in (1, 2, 3)),
    *("devel01-40.7z", "valid_all_files_combined.7z", "sample_code_mmrgc.zip"),
]


@dataclass(frozen=True)
class WholeNumbers(Tokens):
    """Parsed to tokens in one spelling, so that `07` is `7`. They stay text, since any size is allowed."""

    @property
    def expects(self) -> str:
        return f"whole numbers separated by spaces; {'a blank' if self.allow_blank else 'a single space'} for none"

    def parse(self, cells: Cells) -> pl.Series:
        tokens = super().parse(cells)
        whole = tokens.list.eval(pl.element().str.contains("^[+-]?[0-9]+$")).list.all()
        cells.refuse(~whole, "holds something other than whole numbers", f"Each cell must hold {self.expects}.")
        return _without_padding(tokens)

    def parse_answers(self, cells: Cells) -> pl.Series:
        return _without_padding(super().parse_answers(cells))


def _without_padding(tokens: pl.Series) -> pl.Series:
    return tokens.list.eval(pl.element().str.replace(r"^\+?0*([0-9])", "$1"))


def prepare(ctx: Context) -> None:
    recordings = (ctx.download / HELD_OUT).unpack().files(".zip")
    ids = sorted(recording.stem[-4:] for recording in recordings)
    sequences = read_table(ctx.download / "training.csv", text=["Id", "Sequence"])
    is_test = sequences["Id"].isin(ids)
    if is_test.sum() != len(ids):
        raise DamagedDownloadError(f"training.csv does not have one row for each recording in {HELD_OUT}.")
    ctx.public.write_table("training.csv", sequences[~is_test])
    ctx.private.write_table("test.csv", sequences[is_test])
    ctx.public.write_table("test.csv", new_table({"Id": ids}))

    filler = random.Random(0)
    guesses = [" ".join(map(str, filler.sample(GESTURES, len(GESTURES)))) for _ in ids]
    ctx.public.write_table("randomPredictions.csv", new_table({"Id": ids, "Sequence": guesses}))
    ctx.public.write_files({name: ctx.download / name for name in COPIED})
    if not ctx.corrected:
        ctx.public.write("test.tar.gz", ctx.download / HELD_OUT)
    elif ctx.public.kept:
        ctx.public.pack("test.tar.gz", {recording.name: without_labels(ctx, recording) for recording in recordings})


V1 = Competition(
    id="multi-modal-gesture-recognition",
    task="""Each example, SampleNNNNN.zip, is a recording (colour and depth video, audio and skeleton) of a person who
    makes a series of Italian hand gestures among other movements. training.csv lists the gestures of each training
    recording, as numbers from 1 to 20. Predict that list, in order, for each recording in test.tar.gz; its Id is the
    number in its name. The score is the total edit distance between the true and predicted lists, divided by the number
    of true gestures.""",
    contract=Contract(NumberKey("Id"), {"Sequence": WholeNumbers(allow_blank=False)}),
    metric=EDITS_PER_ITEM,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    sample="randomPredictions.csv",
    flaws=(
        Flaw(
            "leak",
            "test.tar.gz is an unchanged training archive, in which each recording's `_data.mat` lists its gestures.",
            mended="The `Labels` field of those files is emptied, and one that cannot be read is left out.",
        ),
        Flaw("validity", "A blank cell, for no gesture, voids a submission.", mended="It is an empty list."),
        Flaw(
            "leaderboard",
            "35 entries with the score 999999 were taken off the leaderboard, which moves every medal's place.",
            why_not="The thresholds are kept as the benchmark records them.",
        ),
        Flaw(
            "text",
            "The description asks for predictions on the validation archives, and shows a format with commas that is "
            "refused.",
            mended="Errata say what is scored, and how to write it.",
        ),
        published("The recordings are from ChaLearn's open gesture data set."),
    ),
)

CORRECTED = V1.corrected(
    contract=Contract(NumberKey("Id"), {"Sequence": WholeNumbers()}),
    errata=(
        "Predict the recordings in test.tar.gz alone. The validation archives have no labels and are not scored.",
        "The submission has the columns `Id` and `Sequence`, with the gestures separated by spaces.",
    ),
)
