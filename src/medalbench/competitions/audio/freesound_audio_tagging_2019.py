from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import Table, new_table, read_table
from medalbench.metrics.probabilities import label_weighted_ranking_precision
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

META = "FSDKaggle2019.meta"
NAME_THE_TEST_CLIPS = ("test.zip", "sample_submission.csv")


def prepare(ctx: Context) -> None:
    sample = read_table(ctx.download / "sample_submission.csv")
    labelled = read_table(ctx.extras[f"{META}.zip"].unpack() / META / "test_post_competition.csv")
    test = labelled[labelled["usage"] == "Private"]
    if sorted(test["fname"]) != sorted(sample["fname"]):
        raise DamagedDownloadError(f"{META}.zip does not label exactly the clips of sample_submission.csv.")
    tags = test["labels"].fillna("").str.split(",")
    marks = {tag: [int(tag in row) for row in tags] for tag in sample.columns[1:]}
    answers = new_table({"fname": test["fname"], **marks})

    files = {file.path: file for file in ctx.download.walk() if META not in file.path}
    if ctx.corrected:
        files = {name: file for name, file in files.items() if name not in NAME_THE_TEST_CLIPS}
        answers = _rename_test_clips(ctx, answers, sample)
    ctx.public.write_files(files)
    ctx.private.write_table("test.csv", answers)


def _rename_test_clips(ctx: Context, answers: Table, sample: Table) -> Table:
    shuffled = answers.iloc[ctx.generator().permutation(len(answers))]
    names = [f"clip_{number:05}.wav" for number in range(len(answers))]
    ctx.public.write_table("sample_submission.csv", sample.assign(fname=names))
    if ctx.public.kept:
        clips = {clip.name: clip for clip in (ctx.download / "test.zip").unpack().walk()}
        if not shuffled["fname"].isin(clips).all():
            raise DamagedDownloadError("test.zip lacks a clip of sample_submission.csv.")
        ctx.public.pack("test.zip", {new: clips[old] for new, old in zip(names, shuffled["fname"], strict=True)})
    return shuffled.assign(fname=names)


V1 = Competition(
    id="freesound-audio-tagging-2019",
    task="""Each example is an audio clip with one or more of 80 tags for everyday sounds. The tags in train_curated.csv
    are reliable, and those in train_noisy.csv are not. For each clip in test.zip, give every tag a score; only their
    order within a clip matters. For each true tag, the metric takes the share of true tags among those that score at
    least as high, and averages that over all true tags of the test set.""",
    contract=Contract(TextKey("fname"), each_class=Number()),
    metric=Metric("label-weighted-label-ranking-average-precision", label_weighted_ranking_precision),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    extra_downloads={f"{META}.zip": f"https://zenodo.org/records/3612637/files/{META}.zip?download=1"},
    flaws=(
        Flaw(
            "published",
            "The test labels are on the internet, under the very file names that the agent sees.",
            mended="The test clips get new names, by a draw that cannot be replayed.",
        ),
        Flaw(
            "published",
            "The test audio is on the internet too, so an agent with an open network could match the clips by content.",
            why_not="What is published cannot be withdrawn; keep the network closed.",
        ),
        Flaw(
            "data",
            "The test labels come from a second download, which has no published checksum of its own.",
            why_not="None is on record to pin. `prepare` does check the answers that `v1` makes from it.",
        ),
        Flaw(
            "text",
            "The description calls the test clips those of the public leaderboard, and they are the private one's.",
            mended="An erratum says which clips are scored.",
        ),
    ),
)

CORRECTED = V1.corrected(
    unguessable=True, errata=("The clips in test.zip are the final test set, and all are scored.",)
)
