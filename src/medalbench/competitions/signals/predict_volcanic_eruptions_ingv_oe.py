import numpy as np

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import MAE, Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.examples import copy_examples
from medalbench.competitions.steps.tables import publish_split, read_table
from medalbench.metrics.arrays import Floats
from medalbench.metrics.regression import mean_absolute_error
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number

LABEL = "time_to_eruption"


def prepare(ctx: Context) -> None:
    train, test = ctx.split(read_table(ctx.download / "train.csv"), 0.1)
    publish_split(ctx, train, test, key="segment_id", hidden=None, sample={LABEL: 0})
    copy_examples(ctx, train, test, "{side}/{segment_id}.csv")


def rounded_error(truth: Floats, predicted: Floats) -> float:
    return float(np.rint(mean_absolute_error(truth, predicted)))


V1 = Competition(
    id="predict-volcanic-eruptions-ingv-oe",
    task="""Each file in train/ and test/ is a segment: ten minutes of readings, some of them missing, from ten seismic
    sensors on a volcano. For each segment in test/, predict the time until the next eruption, in the unit of
    train.csv.""",
    contract=Contract(NumberKey("segment_id"), {LABEL: Number()}),
    metric=Metric(MAE.name, rounded_error, lower_is_better=True),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "split",
            "Segments that lead up to one eruption can be on both sides, which probably makes medals easier.",
            why_not="The download does not say which eruption a segment precedes.",
        ),
    ),
)
