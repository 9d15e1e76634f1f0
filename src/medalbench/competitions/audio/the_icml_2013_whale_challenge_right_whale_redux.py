import re

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import ROC_AUC
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import PROBABILITY


def prepare(ctx: Context) -> None:
    clips = ((ctx.download / "train2.zip").unpack() / "train2").files(".aif")
    dates = sorted({clip.name.partition("_")[0] for clip in clips})
    if len(dates) != 4:
        raise DamagedDownloadError(f"train2.zip has clips of {len(dates)} days, where there should be 4.")
    early, late = ([clip for clip in clips if clip.name.partition("_")[0] in days] for days in (dates[:2], dates[2:]))
    train = {re.sub(r"TRAIN\d+", f"TRAIN{number}", clip.name): clip for number, clip in enumerate(early)}
    test = {f"{clip.name.partition('TRAIN')[0]}Test{number}.aif": clip for number, clip in enumerate(late)}

    answers = new_table({"clip": list(test), "probability": [int(clip.stem.endswith("_1")) for clip in late]})
    ctx.private.write_table("test.csv", answers)
    ctx.public.write_table("sampleSubmission.csv", answers.assign(probability=0))
    for folder, part in (("train2", train), ("test2", test)):
        ctx.public.pack(f"{folder}.zip", {f"{folder}/{name}": clip for name, clip in part.items()})


V1 = Competition(
    id="the-icml-2013-whale-challenge-right-whale-redux",
    task="""Each example is a short underwater recording in AIFF format. The name of a clip in train2.zip ends in _1 if
    it holds the call of a right whale, and in _0 if only noise. For each clip in test2.zip, which covers the next two
    days, give the probability that it holds a call. The key is the clip's file name.""",
    contract=Contract(TextKey("clip"), {"probability": PROBABILITY}),
    metric=ROC_AUC,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    sample="sampleSubmission.csv",
    flaws=(
        Flaw(
            "text",
            "The description speaks of four training days and three test days.",
            mended="An erratum has the days.",
        ),
        Flaw(
            "data",
            "Test clips keep their time stamps, and calls come in bouts, so smoothing predictions over time may help.",
            why_not="The human teams had the time stamps too.",
        ),
    ),
)

CORRECTED = V1.corrected(
    same_files=True, errata=("The training clips cover two days, and the test clips the two days after them.",)
)
