import json
import math

import numpy as np
import pandas as pd
import pytest
from PIL import Image, ImageDraw

from medalbench.catalog import Catalog
from medalbench.submissions.contract import read_predictions
from tests.support.editions import both_editions
from tests.support.shapes import encode

KIDNEYS = "hubmap-kidney-segmentation"
ORGANS = "uw-madison-gi-tract-image-segmentation"
SALT = "tgs-salt-identification-challenge"


def filled_outlines(edition):
    """A submission drawn from whatever outlines of glomeruli are among the test files."""
    sizes = edition.public("HuBMAP-20-dataset_information.csv").set_index("image_file")

    def runs(name):
        image = Image.new("1", tuple(sizes.loc[f"{name}.tiff", ["width_pixels", "height_pixels"]].astype(int)))
        for file in edition.prepared.public.rglob(f"{name}.json"):
            for shape in json.loads(file.read_text()):
                ImageDraw.Draw(image).polygon([tuple(point) for point in shape["geometry"]["coordinates"][0]], fill=1)
        return encode(np.array(image).T.ravel() > 0)

    return edition.public("sample_submission.csv").assign(predicted=lambda table: table["id"].map(runs))


def test_the_test_kidneys_outlines_are_public_only_in_v1():
    v1, corrected = both_editions(KIDNEYS)

    assert v1.score(filled_outlines(v1)) > 0.85
    assert corrected.score(filled_outlines(corrected)) == 0


def test_no_kidney_donor_is_on_both_sides_in_corrected():
    _, corrected = both_editions(KIDNEYS)
    donors = corrected.public("HuBMAP-20-dataset_information.csv").set_index("image_file")["patient_number"]
    train, test = (set(donors[table["id"] + ".tiff"]) for table in (corrected.public("train.csv"), corrected.answers()))

    assert train and test and not train & test


def test_predicting_no_salt_earns_credit_on_salty_images_only_in_v1():
    v1, corrected = both_editions(SALT)
    nothing, share_without_salt = v1.answers().assign(rle_mask=""), (v1.answers()["rle_mask"] == "").mean()

    assert v1.score(nothing) > share_without_salt + 0.3
    assert corrected.score(nothing) == pytest.approx(share_without_salt, abs=1e-5)


def test_corrected_has_a_depth_for_every_image():
    _, corrected = both_editions(SALT)

    assert list(corrected.public("depths.csv")["id"]) == sorted(
        image.stem for image in corrected.prepared.public.glob("*/images/*.png")
    )


def test_masks_of_the_wrong_organs_earn_the_whole_hausdorff_term_only_in_v1():
    v1, corrected = both_editions(ORGANS)
    swapped = v1.answers().replace({"large_bowel": "small_bowel", "small_bowel": "stomach", "stomach": "large_bowel"})

    assert v1.score(swapped) >= 0.6
    assert corrected.score(swapped) < 0.5


@pytest.mark.parametrize(
    ("edition", "runs", "dice", "distance"),
    [
        # In a slice 20 wide and 2 high, pixel 3 is one column from pixel 1 if they run down, and two if along.
        ("v1", "3 1", 0, 1 / 20 / math.sqrt(3)),
        ("corrected", "3 1", 0, 2 / 20 / math.sqrt(3)),
        ("v1", "1 11", 2 / 12, 1),
        ("corrected", "1 11", 2 / 12, 10 / 20 / math.sqrt(3)),
    ],
)
def test_corrected_numbers_pixels_along_rows_and_has_no_cut_off(edition, runs, dice, distance, tmp_path):
    competition = Catalog().get(ORGANS, edition)
    row = pd.DataFrame({"id": ["case1_day1_slice_0001"], "class": "stomach", "image_width": 20.0, "image_height": 2.0})
    row.assign(predicted="1 1").to_csv(tmp_path / "test.csv", index=False)
    row.assign(predicted=runs).to_csv(tmp_path / "submission.csv", index=False)
    answers = competition.load_answers(tmp_path)

    predicted, _ = read_predictions(tmp_path / "submission.csv", competition.contract, answers)

    score = competition.metric.function(answers.truth, predicted, **answers.context)
    assert score == pytest.approx(0.4 * dice + 0.6 * (1 - distance))


def test_no_ink_scores_zero_in_corrected():
    _, corrected = both_editions("vesuvius-challenge-ink-detection")

    assert corrected.score(pd.DataFrame({"Id": ["a"], "Predicted": ""})) == 0


def test_the_corrected_contrails_sample_has_only_the_columns_asked_for():
    _, corrected = both_editions("google-research-identify-contrails-reduce-global-warming")

    assert list(corrected.public("sample_submission.csv")) == ["record_id", "encoded_pixels"]
