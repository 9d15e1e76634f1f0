"""Holes in the image competitions' metrics and rules: open in `v1`, closed in `corrected`."""

import math

import pytest

from tests.support.editions import answers_of, sample_of, score_of
from tests.support.packs import Pack


def scores_after(competition_id, change):
    """The scores, in `v1` and in `corrected`, of the right answers with a change."""
    editions = (Pack(competition_id).prepared(edition) for edition in ("v1", "corrected"))
    return [score_of(prepared, change(answers_of(prepared))) for prepared in editions]


@pytest.mark.parametrize(
    ("competition_id", "column"),
    [
        ("aerial-cactus-identification", "has_cactus"),
        ("invasive-species-monitoring", "invasive"),
        ("histopathologic-cancer-detection", "label"),
        ("siim-isic-melanoma-classification", "target"),
        ("rsna-miccai-brain-tumor-radiogenomic-classification", "MGMT_value"),
        ("ranzcr-clip-catheter-line-classification", "ETT - Normal"),
    ],
)
def test_logits_are_accepted(competition_id, column):
    scores = scores_after(competition_id, lambda rows: rows.assign(**{column: rows[column].astype(int) * 8 - 4}))

    assert scores == [None, 1]


def test_popularity_outside_its_scale_is_scored():
    scores = scores_after(
        "petfinder-pawpularity-score", lambda rows: rows.assign(Pawpularity=rows["Pawpularity"].astype(int) + 100)
    )

    assert scores == [None, 100]


def test_junk_attributes_are_false_positives():
    rows = answers_of(Pack("imet-2020-fgvc7").prepared())
    pairs = sum(len(set(cell.split())) for cell in rows["attribute_ids"])

    scores = scores_after("imet-2020-fgvc7", lambda rows: rows.assign(attribute_ids=rows["attribute_ids"] + " 99999"))

    assert scores == [1, pytest.approx(2 * pairs / (2 * pairs + len(rows)), abs=1e-5)]


def test_junk_diseases_are_false_positives_of_their_own_image():
    sizes = answers_of(Pack("plant-pathology-2021-fgvc8").prepared())["labels"].str.split().str.len()

    scores = scores_after("plant-pathology-2021-fgvc8", lambda rows: rows.assign(labels=rows["labels"] + " junk"))

    assert scores == [1, pytest.approx((2 * sizes / (2 * sizes + 1)).mean(), abs=1e-5)]


@pytest.mark.parametrize(
    ("competition_id", "column"), [("hotel-id-2021-fgvc8", "hotel_id"), ("whale-categorization-playground", "Id")]
)
def test_a_stray_space_costs_no_rank(competition_id, column):
    assert scores_after(competition_id, lambda rows: rows.assign(**{column: " " + rows[column]})) == [0.5, 1]


def test_a_grade_far_off_the_scale_is_refused():
    five, forty = (
        scores_after(
            "aptos2019-blindness-detection", lambda rows, grade=grade: rows.replace({"diagnosis": {"0": grade}})
        )
        for grade in ("5", "40")
    )

    assert five[0] == forty[0] is not None
    assert five[1] is forty[1] is None


def test_inflated_probabilities_gain_nothing():
    def with_weight(weight):
        return scores_after(
            "dog-breed-identification", lambda rows: rows.assign(**dict.fromkeys(rows.columns[1:], weight))
        )

    breeds = sample_of(Pack("dog-breed-identification").prepared()).shape[1] - 1
    honest, inflated = with_weight(1 / breeds), with_weight((1 + 1.05e-5) / breeds)

    assert inflated[0] < honest[0]
    assert inflated[1] == honest[1]
    assert with_weight(3) == [None, honest[1]]


@pytest.mark.parametrize(
    ("competition_id", "column"),
    [("dogs-vs-cats-redux-kernels-edition", "label"), ("statoil-iceberg-classifier-challenge", "is_iceberg")],
)
def test_certain_mistakes_are_clipped_as_on_kaggle(competition_id, column):
    scores = scores_after(competition_id, lambda rows: rows.assign(**{column: 1 - rows[column].astype(int)}))

    assert scores == pytest.approx([52 * math.log(2), 15 * math.log(10)], abs=1e-5)


def test_a_blank_molecule_costs_its_length():
    lengths = answers_of(Pack("bms-molecular-translation").prepared())["InChI"].str.len()

    scores = scores_after("bms-molecular-translation", lambda rows: rows.assign(InChI=""))

    assert scores == pytest.approx([lengths.mean() - 1, lengths.mean()], abs=1e-5)


def test_all_eleven_catheter_labels_count():
    def reverse_the_last_two(rows):
        return rows.assign(
            **{name: 1 - rows[name].astype(int) for name in ("CVC - Normal", "Swan Ganz Catheter Present")}
        )

    scores = scores_after("ranzcr-clip-catheter-line-classification", reverse_the_last_two)

    assert scores == [1, pytest.approx(9 / 11, abs=1e-5)]


def test_one_row_for_each_camera_trap_image_is_enough():
    assert scores_after("iwildcam-2019-fgvc6", lambda rows: rows.drop_duplicates("Id")) == [None, 1]


@pytest.mark.parametrize(
    ("spelling", "error"),
    [
        ("00{}", 0),
        (" +{}\t9 junk", 0),
        ("{}" + "9" * 30, 1),
        ("{}.0", None),
        ("{},1", None),
        ("x {}", None),
        (" ", None),
    ],
)
def test_only_the_first_guess_of_a_species_is_read(spelling, error):
    prepared = Pack("inaturalist-2019-fgvc6").prepared()
    rows = answers_of(prepared)

    assert score_of(prepared, rows.assign(predicted=rows["predicted"].map(spelling.format))) == error


@pytest.mark.parametrize(
    ("cells", "seedlings", "diseases"),
    [(["1.5", ""], None, None), (["True", "False"], None, None), (["", "NA"], None, 0), (["3", "word"], 0, 0)],
)
def test_a_column_without_a_name_is_refused(cells, seedlings, diseases):
    for competition_id, score in (
        ("plant-seedlings-classification", seedlings),
        ("plant-pathology-2021-fgvc8", diseases),
    ):
        prepared = Pack(competition_id).prepared()
        sample = sample_of(prepared)
        sample.iloc[:, 1] = [cells[row % 2] for row in sample.index]

        assert score_of(prepared, sample) == score
