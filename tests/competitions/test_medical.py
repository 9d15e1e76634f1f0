import zipfile

import pandas as pd

from tests.support.editions import both_editions
from tests.support.packs import Pack

LUNGS = "osic-pulmonary-fibrosis-progression"
SPINES = "rsna-2022-cervical-spine-fracture-detection"


def test_a_blank_reveals_which_weeks_are_scored_only_in_v1():
    def verdicts(edition):
        sample, answers = edition.public("sample_submission.csv"), edition.answers()
        visited = answers["FVC"] != ""
        probed = (answers.index[visited][-1], answers.index[~visited][-1])
        return [edition.grade(sample.assign(FVC=sample["FVC"].mask(sample.index == row, ""))).status for row in probed]

    assert list(map(verdicts, both_editions(LUNGS))) == [["invalid", "graded"], ["invalid", "invalid"]]


def test_the_corrected_weeks_are_fixed_and_the_same_visits_are_scored():
    v1, corrected = both_editions(LUNGS)
    samples = [edition.public("sample_submission.csv") for edition in (v1, corrected)]

    assert set(samples[1]["Patient_Week"].str.split("_").str[1].astype(int)) == set(range(-12, 134))
    assert corrected.score(samples[1]) == v1.score(samples[0])


def test_corrected_holds_out_a_tenth_of_the_spines_and_keeps_the_annotations_of_the_rest():
    v1, corrected = both_editions(SPINES)
    train = set(corrected.public("train.csv")["StudyInstanceUID"])
    with zipfile.ZipFile(Pack(SPINES).folder / "raw.zip") as download:
        boxes = pd.read_csv(download.open("train_bounding_boxes.csv"))["StudyInstanceUID"]
        segmented = {file.stem for file in zipfile.Path(download, "segmentations/").iterdir()}

    assert (len(v1.public("train.csv")), len(train), len(corrected.answers()) / 8) == (6, 58, 7)
    assert list(corrected.public("train_bounding_boxes.csv")["StudyInstanceUID"]) == list(boxes[boxes.isin(train)])
    assert {file.stem for file in corrected.prepared.public.glob("segmentations/*")} == segmented & train
