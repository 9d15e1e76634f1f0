from dataclasses import replace

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import publish_split, read_table, split_by_group
from medalbench.metrics.probabilities import kl_divergence
from medalbench.submissions.checks import RowsSumToOne
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import PROBABILITY

VOTES = ["seizure_vote", "lpd_vote", "gpd_vote", "lrda_vote", "grda_vote", "other_vote"]
SHOWN = ["spectrogram_id", "eeg_id", "patient_id"]
OFFSETS = ["eeg_label_offset_seconds", "spectrogram_label_offset_seconds"]
FEWEST_VOTES = 3


def prepare(ctx: Context) -> None:
    windows = read_table(ctx.download / "train.csv")
    train, test = split_by_group(ctx, windows, "patient_id" if ctx.corrected else "spectrogram_id", 0.1)
    if ctx.corrected:
        test = test[test[VOTES].sum(axis=1) >= FEWEST_VOTES].drop_duplicates("eeg_id")
    publish_split(ctx, train, test, key="eeg_id", hidden=None, sample=dict.fromkeys(VOTES, 1 / len(VOTES)))
    ctx.public.write_table("test.csv", test[SHOWN + OFFSETS if ctx.corrected else SHOWN])
    shares = test[VOTES].div(test[VOTES].sum(axis=1), axis=0)
    ctx.private.write_table("gold_submission.csv", test[["eeg_id"]].join(shares))

    for side, part in (("train", train), ("test", test)):
        for kind in ("eeg", "spectrogram"):
            names = [f"{recording}.parquet" for recording in part[f"{kind}_id"].unique()]
            ctx.public.copy_files(ctx.download / f"train_{kind}s", names, f"{side}_{kind}s")
    ctx.public.copy_folders({"example_figures": ctx.download / "example_figures"})


V1 = Competition(
    id="hms-harmful-brain-activity-classification",
    task="""Each row is a 50-second window of a patient's EEG, with ten minutes of spectrogram around it; the recordings
    are Parquet files named by their ids. Experts voted on which of six patterns of brain activity a window shows. For
    each row of test.csv, predict the share of the votes that each pattern got.""",
    contract=Contract(
        NumberKey("eeg_id"), dict.fromkeys(VOTES, PROBABILITY), rows="by-occurrence", checks=(RowsSumToOne(5e-6),)
    ),
    metric=Metric("kl-divergence", kl_divergence, lower_is_better=True),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "data",
            "An EEG has a test row for each window, with nothing to tell them apart, and long recordings weigh more.",
            mended="Each EEG has one test row, with the offsets of its window.",
        ),
        Flaw(
            "text",
            "Test files are whole recordings, while the description promises exactly the window.",
            mended="An erratum says how to cut the window out.",
        ),
        Flaw(
            "split",
            "Test patients are also training patients, and `patient_id` is public.",
            mended="The split is by patient.",
        ),
        Flaw(
            "leaderboard",
            "A test window can have a single vote, where Kaggle's reportedly had at least three.",
            mended="Test windows have at least three votes.",
        ),
    ),
)

CORRECTED = V1.corrected(
    contract=replace(V1.contract, rows="exact"),
    errata=(
        f"Test files are whole recordings. As in `train.csv`, a row's window starts at its `{OFFSETS[0]}` and "
        f"`{OFFSETS[1]}`.",
    ),
)
