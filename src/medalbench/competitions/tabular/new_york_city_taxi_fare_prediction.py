from medalbench.competitions._flaws import published
from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import RMSE
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.spool import Spool, read_in_parts
from medalbench.competitions.steps.tables import Table, sample_submission
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import TextKey
from medalbench.submissions.kinds import Number

LATITUDES = ["pickup_latitude", "dropoff_latitude"]
LONGITUDES = ["pickup_longitude", "dropoff_longitude"]
# Generous bounds: the city with its airports and suburbs, and fares from the flag drop up.
PLAUSIBLE = {
    **dict.fromkeys(LATITUDES, (40, 42)),
    **dict.fromkeys(LONGITUDES, (-75, -72)),
    "fare_amount": (2.5, 500),
    "passenger_count": (1, 6),
}
NOTICE = "GCP-Coupons-Instructions.rtf"


def prepare(ctx: Context) -> None:
    rides = Spool(ctx)
    types = {"key": str, **dict.fromkeys(["fare_amount", *LATITUDES, *LONGITUDES], float)}
    for part in read_in_parts(ctx.download / "train.csv", dtype=types):
        rides.append(part)
    train_rows, test_rows = ctx.split(rides.row_numbers(), 9_914)
    test = rides.read(test_rows)
    if ctx.corrected:
        test = _plausible(test)
    rides.write(ctx.public, "train.csv" if ctx.corrected else "labels.csv", train_rows)
    ctx.public.write_table("test.csv", test.drop(columns="fare_amount"))
    ctx.public.write_table("sample_submission.csv", sample_submission(test, "key", {"fare_amount": 11.35}))
    ctx.public.write(NOTICE, ctx.download / NOTICE)
    ctx.private.write_table("test.csv", test)


def _plausible(rides: Table) -> Table:
    for column, (low, high) in PLAUSIBLE.items():
        rides = rides[rides[column].replace("", "nan").astype(float).between(low, high)]
    return rides


TASK = """Each row is a taxi ride in a large city: when it began, where it began and ended, and how many passengers it
had. For each ride in test.csv, predict the fare in dollars, with tolls. The training rides, in {}, have not been
cleaned."""

V1 = Competition(
    id="new-york-city-taxi-fare-prediction",
    task=TASK.format("labels.csv"),
    contract=Contract(TextKey("key"), {"fare_amount": Number()}),
    metric=RMSE,
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    flaws=(
        Flaw(
            "text",
            "The training file is `labels.csv`, and the description calls it `train.csv`.",
            mended="It is named `train.csv`.",
        ),
        Flaw(
            "data",
            "Test rides can have impossible places and fares, which Kaggle's reportedly had not.",
            mended="Test rides must lie around the city, cost 2.50 to 500 dollars, and carry 1 to 6 people.",
        ),
        published("The city publishes its taxi trips with their times and fares."),
    ),
)

CORRECTED = V1.corrected(task=TASK.format("train.csv"), errata=("The training rides are in `train.csv`.",))
