"""What `corrected` changes in the image competitions' splits and files."""

import io
import json
import tarfile
import zipfile
from collections import Counter

import pandas as pd
import py7zr
import pytest

from medalbench.competitions.steps import bson
from medalbench.core.errors import MedalbenchError
from tests.support.editions import answers_of, prepared_from, raw_files, sample_of, text_table
from tests.support.packs import Pack


def corrected(competition_id):
    return Pack(competition_id).prepared("corrected")


def test_cactus_archives_have_their_folders():
    prepared = corrected("aerial-cactus-identification")

    with zipfile.ZipFile(prepared.public / "test.zip") as archive:
        assert archive.namelist() == sorted("test/" + answers_of(prepared)["id"])


def test_cats_and_dogs_come_once():
    names = {path.name for path in corrected("dogs-vs-cats-redux-kernels-edition").public.iterdir()}

    assert names == {"train", "test", "sample_submission.csv", "description.md"}


def test_the_forest_photographs_are_there():
    prepared = corrected("invasive-species-monitoring")

    with py7zr.SevenZipFile(prepared.public / "test.7z") as archive:
        assert archive.getnames() == sorted("test/" + answers_of(prepared)["name"] + ".jpg")


def test_every_listed_species_image_is_at_its_file_name():
    public = corrected("inaturalist-2019-fgvc6").public

    for archive_name, lists in {"train_val2019": ["train2019", "val2019"], "test2019": ["test2019"]}.items():
        images = [image for name in lists for image in json.loads((public / f"{name}.json").read_text())["images"]]
        with tarfile.open(public / f"{archive_name}.tar", "r:") as archive:
            assert archive.getnames() == sorted(image["file_name"] for image in images)


def test_extra_molecules_hold_no_answer(tmp_path):
    competition_id, extra = "bms-molecular-translation", "extra_approved_InChIs.csv"
    files = raw_files(competition_id)
    molecules = pd.read_csv(io.BytesIO(files["train_labels.csv"]))[["InChI"]]

    prepared = prepared_from(files | {extra: molecules.to_csv(index=False)}, competition_id, "corrected", tmp_path)

    kept = set(text_table(prepared.public / extra)["InChI"])
    assert kept == set(molecules["InChI"]) - set(answers_of(prepared)["InChI"])


def test_products_that_share_a_picture_stay_together(tmp_path):
    def product(number):
        # A chain of three: each shares a picture with the next.
        pictures = [f"{number // 3} {number % 3 + step}".encode().ljust(8) for step in (0, 1)]
        images = [bson.document_of({"": b"\x05picture\0\x08\0\0\0\0" + picture}) for picture in pictures]
        return bson.document_of(
            {
                "_id": b"\x10_id\0" + number.to_bytes(4, "little"),
                "imgs": b"\x04imgs\0" + bson.document_of({"0": b"\x030\0" + images[0], "1": b"\x031\0" + images[1]}),
                "category_id": b"\x12category_id\0" + (2**33).to_bytes(8, "little"),
            }
        )

    files = {"train.bson": b"".join(map(product, range(90))), "category_names.csv": ""}

    answers = answers_of(prepared_from(files, "cdiscount-image-classification-challenge", "corrected", tmp_path))

    assert list(Counter(answers["_id"].astype(int) // 3).values()) == [3, 3, 3]
    assert set(answers["category_id"]) == {str(2**33)}


def test_identical_retinas_stay_together_and_empty_files_stand_alone(tmp_path):
    table = "id_code,diagnosis\n" + "".join(f"{number},0\n" for number in range(60))

    def held_out(name, content):
        (tmp_path / name).mkdir()
        files = {f"train_images/{number}.png": content(number) for number in range(60)} | {"train.csv": table}
        prepared = prepared_from(files, "aptos2019-blindness-detection", "corrected", tmp_path / name)
        return answers_of(prepared)["id_code"].astype(int)

    assert list(Counter(held_out("triplets", lambda number: f"{number // 3:02}") // 3).values()) == [3, 3]
    assert len(held_out("empty", lambda _: "")) == 6


def test_at_most_ten_sheets_of_a_species_are_tested(tmp_path):
    metadata = {
        "annotations": [{"image_id": number, "category_id": 7} for number in range(80)],
        "images": [{"id": number, "file_name": f"{number}.jpg"} for number in range(80)],
        "info": {},
        "licenses": [],
    }
    files = {f"train/{number}.jpg": "" for number in range(80)} | {"train/metadata.json": json.dumps(metadata)}

    v1, capped = (prepared_from(files, "herbarium-2021-fgvc8", edition, tmp_path) for edition in ("v1", "corrected"))

    assert (len(answers_of(v1)), len(answers_of(capped))) == (16, 10)
    assert len(list(capped.public.glob("train/*.jpg"))) == 70


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ("{", "is not JSON"),
        ("[]", "has no 'annotations'"),
        ('{"annotations": [{"image_id": 1}], "images": [{"image_id": 2}]}', "not in the same order"),
    ],
)
def test_damaged_metadata_is_named(tmp_path, metadata, message):
    with pytest.raises(MedalbenchError, match=message):
        prepared_from({"train_metadata.json": metadata}, "herbarium-2022-fgvc9", "v1", tmp_path)


def test_a_hotel_visit_stays_on_one_side_and_every_test_hotel_is_known(tmp_path):
    # Three photographs a visit. The first twenty hotels have two visits, and the others one.
    rows = [
        (f"{n}.jpg", 0, n // 6 if n < 120 else n // 3, f"2020-01-0{n // 3 % 2 + 1} 10:0{n % 3}:00") for n in range(300)
    ]
    table = pd.DataFrame(rows, columns=["image", "chain", "hotel_id", "timestamp"])
    files = {f"train_images/0/{name}": "" for name in table["image"]} | {"train.csv": table.to_csv(index=False)}

    prepared = prepared_from(files, "hotel-id-2021-fgvc8", "corrected", tmp_path)

    train, test = text_table(prepared.public / "train.csv"), answers_of(prepared)
    assert set(test["hotel_id"].value_counts()) == {3}
    assert set(test["hotel_id"]) <= set(train["hotel_id"])
    assert len(train) + len(test) == 300


@pytest.mark.parametrize(
    ("competition_id", "test_table", "patient"),
    [
        ("ranzcr-clip-catheter-line-classification", "private/test.csv", "PatientID"),
        ("siim-isic-melanoma-classification", "public/test.csv", "patient_id"),
    ],
)
def test_a_patient_stays_on_one_side(competition_id, test_table, patient):
    def on_both_sides(edition):
        folder = Pack(competition_id).prepared(edition).folder
        return set(text_table(folder / "public/train.csv")[patient]) & set(text_table(folder / test_table)[patient])

    assert on_both_sides("v1")
    assert not on_both_sides("corrected")


def test_the_training_records_of_melanomas_follow_the_split_by_patient():
    public = corrected("siim-isic-melanoma-classification").public
    records = b"".join(path.read_bytes() for path in public.glob("tfrecords/train*"))
    train, test = (text_table(public / name)["image_name"] for name in ("train.csv", "test.csv"))

    assert all(name.encode() in records for name in train)
    assert not any(name.encode() in records for name in test)


def test_faulty_brain_scans_are_never_tested(tmp_path):
    cases = ["00109", "00123", "00709", *(f"{number:05}" for number in range(8))]
    table = pd.DataFrame({"BraTS21ID": cases, "MGMT_value": [number % 2 for number in range(11)]})
    files = {f"train/{case}/T1w/Image-1.dcm": "" for case in cases} | {"train_labels.csv": table.to_csv(index=False)}

    prepared = prepared_from(files, "rsna-miccai-brain-tumor-radiogenomic-classification", "corrected", tmp_path)

    assert sorted(answers_of(prepared)["MGMT_value"]) == ["0", "1"]
    assert set(text_table(prepared.public / "train_labels.csv")["BraTS21ID"]) >= set(cases[:3])


def test_an_angle_stays_on_one_side_and_none_is_unknown_in_the_test_set(tmp_path):
    def angles(edition, side):
        with py7zr.SevenZipFile(
            Pack("statoil-iceberg-classifier-challenge").prepared(edition).public / side
        ) as archive:
            archive.extractall(tmp_path / edition)
        return {item["inc_angle"] for item in json.loads((tmp_path / edition / side[:-3]).read_text())}

    assert "na" in angles("v1", "test.json.7z")
    assert not angles("corrected", "test.json.7z") & (angles("corrected", "train.json.7z") | {"na"})


def test_camera_trap_files_describe_the_prepared_data_alone():
    public = corrected("iwildcam-2020-fgvc7").public
    train, test, detector = (
        json.loads((public / f"iwildcam2020_{name}.json").read_text())
        for name in ("train_annotations", "test_information", "megadetector_results")
    )
    counts = Counter(row["category_id"] for row in train["annotations"])

    assert 0.15 < len(test["images"]) / len(train["images"] + test["images"]) <= 0.22
    assert all(row["count"] == counts[row["id"]] for row in train["categories"] + test["categories"])
    assert {row["id"] for row in detector["images"]} <= {path.stem for path in public.glob("*/*.jpg")}


def test_the_camera_trap_sample_has_no_index():
    assert list(sample_of(corrected("iwildcam-2019-fgvc6"))) == ["Id", "Category"]


def test_a_quarter_of_each_leaf_disease_is_tested():
    prepared = corrected("plant-pathology-2020-fgvc7")
    train, test = (
        pd.read_csv(path).iloc[:, 1:].sum() for path in (prepared.public / "train.csv", prepared.answers_file)
    )

    assert ((test - (train + test) / 4).abs() <= 0.5).all()


def test_new_whales_are_held_out_whole():
    competition_id = "whale-categorization-playground"
    true_ids = pd.read_csv(io.BytesIO(raw_files(competition_id)["train.csv"]), index_col="Image")["Id"]
    prepared = corrected(competition_id)
    known, test = set(text_table(prepared.public / "train.csv")["Id"]), answers_of(prepared).set_index("Image")["Id"]
    is_new = test == "new_whale"

    assert is_new.any()
    assert set(true_ids[test.index[is_new]]) & known <= {"new_whale"}
    assert (~is_new).sum() == len(true_ids) // 10
    assert set(test[~is_new]) <= known
