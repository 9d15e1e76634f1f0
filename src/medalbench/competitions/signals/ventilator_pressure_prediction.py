import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.metric import MAE, Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.groups import split_sorted_groups
from medalbench.competitions.steps.tables import read_table, sample_submission
from medalbench.metrics.arrays import Floats, Mask
from medalbench.metrics.regression import mean_absolute_error
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number


def prepare(ctx: Context) -> None:
    parts = split_sorted_groups(ctx, read_table(ctx.download / "train.csv"), "breath_id", 0.1)
    train, test = (part.assign(id=range(1, len(part) + 1)) for part in parts)
    ctx.public.write_table("train.csv", train, float_format="%.10g")
    ctx.public.write_table("test.csv", test.drop(columns="pressure"), float_format="%.10g")
    ctx.public.write_table("sample_submission.csv", sample_submission(test, "id", {"pressure": 0}))
    ctx.private.write_table("test.csv", test, float_format="%.10g")


def error_while_inhaling(truth: Floats, predicted: Floats, inhaling: Mask) -> float:
    return mean_absolute_error(truth[inhaling], predicted[inhaling])


V1 = Competition(
    id="ventilator-pressure-prediction",
    task="""Each row is a time step of a breath that a machine blows into an artificial lung with resistance `R` and
    compliance `C`. `u_in` is how far the inlet is open, and `u_out` whether the outlet is. Predict the pressure in the
    airway for each row of test.csv. Only rows where `u_out` is 0 are scored.""",
    contract=Contract(NumberKey("id"), {"pressure": Number(scored_rows="inhaling")}),
    metric=Metric(MAE.name, error_while_inhaling, lower_is_better=True),
    answers=AnswerTable("test.csv", context={"inhaling": pl.col("u_out").cast(pl.Float64) == 0}),
    prepare=prepare,
)
