import polars as pl

from medalbench.competitions.answers import AnswerTable
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath
from medalbench.competitions.steps.tables import Table, read_table
from medalbench.metrics.regression import mean_trip_distance
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey, TextKey
from medalbench.submissions.kinds import Number

TRUTH = "ground_truth.csv"
RECEIVER_LOG = "span_log.nmea"
SAMPLE = {"LatitudeDegrees": 37.904611315634504, "LongitudeDegrees": -86.48107806249548}


def prepare(ctx: Context) -> None:
    drives = (ctx.download / "train").folders()
    _, test_dates = ctx.split(sorted(set(map(_date_of, drives))), 0.1)
    train = [drive for drive in drives if _date_of(drive) not in test_dates]
    test = [drive for drive in drives if _date_of(drive) in test_dates]
    answers = _positions(test)
    ctx.private.write_table("test.csv", answers)
    ctx.public.write_table("sample_submission.csv", answers.assign(**SAMPLE))
    ctx.public.copy_folders({"metadata": ctx.download / "metadata"} | {f"train/{drive.name}": drive for drive in train})
    hidden = (TRUTH, RECEIVER_LOG) if ctx.corrected else (TRUTH,)
    ctx.public.copy_folders({f"test/{drive.name}": drive for drive in test}, skip=lambda file: file.name in hidden)


def _date_of(drive: RawPath) -> str:
    return "-".join(part.zfill(2) for part in drive.name.split("-")[:3])


def _positions(drives: list[RawPath]) -> Table:
    import pandas as pd

    # The checksums depend on pandas' inexact float parser.
    trips = [
        read_table(phone / TRUTH, float_precision=None).assign(tripId=f"{drive.name}-{phone.name}")
        for drive in drives
        for phone in drive.folders()
    ]
    return pd.concat(trips)[["tripId", "UnixTimeMillis", *SAMPLE]]


V1 = Competition(
    id="smartphone-decimeter-2022",
    task="""A trip is one phone on one drive in a car, with its raw satellite and motion sensor logs in
    train/DRIVE/PHONE/ or test/DRIVE/PHONE/. Training trips also have the true positions. Predict the phone's latitude
    and longitude for each trip (DRIVE-PHONE) and moment in sample_submission.csv. A trip scores the mean of the median
    and the 95th percentile of its errors in metres, and the score is the mean over trips.""",
    contract=Contract((TextKey("tripId"), NumberKey("UnixTimeMillis")), dict.fromkeys(SAMPLE, Number())),
    metric=Metric("average-haversine-distance", mean_trip_distance, lower_is_better=True),
    answers=AnswerTable("test.csv", context={"trips": pl.col("tripId")}),
    prepare=prepare,
    flaws=(
        Flaw(
            "leak",
            f"Test trips keep `supplemental/{RECEIVER_LOG}`, the log of the receiver that measured the answers.",
            mended="Test trips do not have that log.",
        ),
        Flaw(
            "text",
            "The description has the wrong name and form for the key, and promises one phone for each test drive.",
            mended="Errata describe the prepared files.",
        ),
    ),
)

CORRECTED = V1.corrected(
    errata=(
        "The key columns are `tripId` and `UnixTimeMillis`. A `tripId` is the drive and the phone, joined by a hyphen.",
        f"A test drive can have several phones. Test trips have no `{RECEIVER_LOG}`.",
    )
)
