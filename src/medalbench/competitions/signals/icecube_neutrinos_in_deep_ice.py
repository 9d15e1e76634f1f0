from pathlib import Path

import polars as pl

from medalbench.competitions.answers import AnswerTable, scan_text
from medalbench.competitions.competition import Competition
from medalbench.competitions.flaws import Flaw
from medalbench.competitions.metric import Metric
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.tables import new_table, sample_submission
from medalbench.metrics.regression import mean_angular_error
from medalbench.submissions.contract import Contract
from medalbench.submissions.keys import NumberKey
from medalbench.submissions.kinds import Number

POINTERS = ["batch_id", "event_id", "first_pulse_index", "last_pulse_index"]
ANGLES = ["azimuth", "zenith"]


def prepare(ctx: Context) -> None:
    events = pl.scan_parquet((ctx.download / "train_meta.parquet").on_disk(), glob=False)
    batches = events.select(pl.col("batch_id").unique(maintain_order=True)).collect(engine="streaming")
    train_batches, test_batches = ctx.split(batches["batch_id"].to_list(), 0.1)
    train, test = (events.filter(pl.col("batch_id").is_in(side)) for side in (train_batches, test_batches))

    labels = test.select("event_id", *ANGLES).collect(engine="streaming")
    answers = new_table({column.name: column.to_numpy() for column in labels})
    ctx.private.write_table("test.csv", answers)
    if not ctx.public.kept:
        return
    ctx.public.write_table("sample_submission.csv", sample_submission(answers, "event_id", dict.fromkeys(ANGLES, 1)))
    ctx.public.write("sensor_geometry.csv", ctx.download / "sensor_geometry.csv")
    for side, table, numbers in (("train", train, train_batches), ("test", test.drop(ANGLES), test_batches)):
        with ctx.public.open(f"{side}_meta.parquet") as file:
            table.sink_parquet(file, compression="snappy")
        ctx.public.copy_files(ctx.download / "train", map(_pulse_file, numbers), side)


def _pulse_file(batch: int) -> str:
    return f"batch_{batch}.parquet"


def train_table_is_right(folder: Path) -> bool:
    """It has all the columns, events of exactly the training batches, and no blank."""
    return _describes_batches(folder / "public", "train", [*POINTERS, *ANGLES])


def test_table_is_right(folder: Path) -> bool:
    """The same without the angles, and its events are those of the answers, which do have a checksum."""
    if not _describes_batches(folder / "public", "test", POINTERS):
        return False
    shown = pl.scan_parquet(folder / "public/test_meta.parquet", glob=False)
    scored = scan_text(folder / "private/test.csv")
    shown_ids, scored_ids = (table.select(pl.col("event_id").cast(pl.Int64)).collect() for table in (shown, scored))
    return shown_ids.equals(scored_ids)


def _describes_batches(public: Path, side: str, columns: list[str]) -> bool:
    events = pl.scan_parquet(public / f"{side}_meta.parquet", glob=False)
    schema = events.collect_schema()
    if schema.names() != columns or not all(schema[name].is_integer() for name in POINTERS):
        return False
    blanks = events.null_count().collect(engine="streaming").row(0)
    batches = events.select("batch_id").unique().collect(engine="streaming")["batch_id"]
    return not any(blanks) and set(map(_pulse_file, batches)) == {path.name for path in (public / side).iterdir()}


V1 = Competition(
    id="icecube-neutrinos-in-deep-ice",
    task="""An event is the light that a neutrino set off among sensors frozen into ice, whose places are in
    sensor_geometry.csv. The two meta tables give each event's batch, and its rows among that batch's pulses in train/
    or test/. For each event in test_meta.parquet, predict where the neutrino came from, as azimuth (0 to 2 pi) and
    zenith (0 to pi). The score is the mean angle to the true direction, in radians.""",
    contract=Contract(NumberKey("event_id"), dict.fromkeys(ANGLES, Number())),
    metric=Metric("mean-angular-error", mean_angular_error, lower_is_better=True),
    answers=AnswerTable("test.csv"),
    prepare=prepare,
    parquet_checks={"public/train_meta.parquet": train_table_is_right, "public/test_meta.parquet": test_table_is_right},
    flaws=(
        Flaw(
            "text",
            "The description promises a million test events and a Parquet sample; there are 13 million, and it is CSV.",
            mended="An erratum says so.",
        ),
    ),
)

CORRECTED = V1.corrected(
    same_files=True,
    errata=(
        "The test set has about 13 million events. The sample, `sample_submission.csv`, and your submission are CSV.",
    ),
)
