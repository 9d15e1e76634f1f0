"""The corrections of the competitions on signals, and the check of Parquet tables."""

import shutil
import zipfile

import polars as pl
import pytest
from polars.testing import assert_frame_equal

from tests.support.editions import both_editions
from tests.support.packs import Pack

BRAIN = "hms-harmful-brain-activity-classification"


def test_the_receivers_log_gives_the_positions_away_only_in_v1():
    def exploit(drives):
        guesses = drives.public("sample_submission.csv")
        for log in drives.prepared.public.glob("test/*/*/supplemental/*.nmea"):
            _, _, latitude, _, longitude, *_ = log.read_text().split(",")
            trip = guesses["tripId"] == "-".join(log.parts[-4:-2])
            guesses.loc[trip, ["LatitudeDegrees", "LongitudeDegrees"]] = latitude, f"-{longitude}"
        return drives.score(guesses)

    v1, corrected = both_editions("smartphone-decimeter-2022")

    # The miniature's logs hold only the start of each trip.
    assert exploit(v1) < 200
    assert exploit(corrected) == corrected.score(corrected.public("sample_submission.csv")) > 1e6
    assert any(corrected.prepared.public.glob("train/*/*/supplemental/span_log.nmea"))


def test_test_patients_are_training_patients_only_in_v1():
    def overlap(brain):
        return brain.public("test.csv")["patient_id"].isin(brain.public("train.csv")["patient_id"]).any()

    assert list(map(overlap, both_editions(BRAIN))) == [True, False]


def test_a_corrected_eeg_has_one_window_with_its_offsets_and_three_votes():
    v1, corrected = both_editions(BRAIN)
    test, answers = corrected.public("test.csv"), corrected.answers()

    assert not v1.public("test.csv")["eeg_id"].is_unique
    assert test["eeg_id"].is_unique
    assert test.filter(like="offset").equals(answers[["eeg_label_offset_seconds", "spectrogram_label_offset_seconds"]])
    assert answers.filter(like="_vote").astype(int).sum(axis=1).min() >= 3


@pytest.mark.parametrize(
    ("side", "damage"),
    [
        ("train", lambda events: events.drop("zenith")),
        ("train", lambda events: events.filter(pl.col("batch_id") != pl.col("batch_id").first())),
        ("train", lambda events: events.with_columns(pl.col("azimuth").shift())),
        ("test", lambda events: events.with_columns(azimuth=1.0)),
        ("test", lambda events: events.with_columns(pl.col("event_id").cast(pl.Float64))),
        ("test", lambda events: events[1:]),
    ],
)
def test_a_damaged_table_of_events_fails_its_check(side, damage, tmp_path):
    prepared = Pack("icecube-neutrinos-in-deep-ice").prepared()
    folder = shutil.copytree(prepared.folder, tmp_path / "prepared")
    name = f"public/{side}_meta.parquet"
    is_right = prepared.competition.parquet_checks[name]
    assert is_right(folder)

    damage(pl.read_parquet(prepared.folder / name)).write_parquet(folder / name)

    assert not is_right(folder)


@pytest.mark.parametrize("side", ["train", "test"])
def test_the_tables_of_events_are_the_references(side):
    pack = Pack("icecube-neutrinos-in-deep-ice")
    name = f"public/{side}_meta.parquet"
    expected = pl.read_parquet(zipfile.Path(pack.folder / "prepared.zip", name).read_bytes())

    assert_frame_equal(pl.read_parquet(pack.prepared().folder / name), expected)


def test_true_and_false_are_numbers_where_only_some_rows_are_scored():
    breaths, _ = both_editions("ventilator-pressure-prediction")
    sample = breaths.public("sample_submission.csv")

    assert breaths.score(sample.assign(pressure=True)) == breaths.score(sample.assign(pressure=1))
