import io
import json
import os
import zipfile

import numpy as np
import pandas as pd
import polars as pl
import pydicom
import pytest
from PIL import Image, PngImagePlugin
from scipy.io import savemat

from medalbench.competitions.answers import AnswerTable
from medalbench.submissions.kinds import Tokens
from medalbench.submissions.masks import Runs
from tests.support.leaks import Toy, honest_table, picture


@pytest.fixture
def toy(tmp_path):
    return Toy.of(tmp_path, honest_table("named", 90)[["id", "y"]], test_share=0.5).with_images()


def examples(toy):
    return toy.test[["id", "y"]].to_numpy().tolist()


def test_honest_images_raise_nothing(toy):
    assert toy.found() == set()


def test_files_named_by_a_column_whose_numbers_are_other_rows_ids(tmp_path):
    table = honest_table("named", 90)
    table["file"] = [f"{1000 + n}.png" for n in range(90)]
    toy = Toy.of(tmp_path, table, test_share=0.5)
    for name, label in zip(table["file"], table["y"], strict=True):
        toy.write(f"images/{name}", picture(int(name[:4])) + bytes(500 * "aeo".index(label[0])))
    assert toy.found() == {("predictive-file-size", "images/{id}.png", None)}


def test_size(toy):
    for example, label in examples(toy):
        toy.write(f"test/{example}.png", picture(example) + bytes(500 * "aeo".index(label[0])))
    assert toy.found() == {("predictive-file-size", "test/{id}.png", None)}


def test_time(toy):
    for example, label in examples(toy):
        os.utime(toy.path(f"test/{example}.png"), (0, 10_000 * ord(label[0]) + example))
    assert toy.found() == {("predictive-time", "test/{id}.png", None)}


@pytest.mark.parametrize("name", ["test/{1}/{0}.png", "test/{1}_{0}.png"])
def test_name(toy, name):
    for example, label in examples(toy):
        toy.path(f"test/{example}.png").rename(toy.path(name.format(example, label)))
    assert toy.found() == {("predictive-file-name", "test/", None)}


def test_order_in_an_archive(toy):
    with zipfile.ZipFile(toy.path("test.zip"), "w") as archive:
        for example, _ in sorted(examples(toy), key=lambda row: row[1]):
            archive.writestr(zipfile.ZipInfo(f"{example}.png"), picture(example))
    assert toy.found() == {("predictive-order", "test.zip/{id}.png", None)}


def test_note_inside_an_image(toy):
    for example, label in examples(toy):
        notes = PngImagePlugin.PngInfo()
        notes.add_text("Comment", label)
        toy.write(f"test/{example}.png", picture(example, pnginfo=notes))
    assert toy.found() == {("answer-in-file", "test/{id}.png", None)}


@pytest.mark.parametrize(("suffix", "content"), [("json", '{{"a": {{"kind": "{}"}}}}'), ("xml", "<o><n>{}</n></o>")])
def test_file_beside_each_image(toy, suffix, content):
    for example, label in examples(toy):
        toy.write(f"test/{example}.{suffix}", content.format(label))
    assert toy.found() == {("answer-in-file", f"test/{{id}}.{suffix}", None)}


def test_file_named_as_labels_are(toy):
    toy.write(f"test/{examples(toy)[0][0]}_truth.bin", b"\0\1")
    assert toy.found() == {("answer-in-file", "test/{id}_truth.bin", None)}


def test_file_that_training_examples_have(toy):
    for side, ids in (("train", toy.train["id"]), ("test", toy.test["id"][:3])):
        for example in ids:
            toy.write(f"{side}/{example}.seg", b"\0\1")
    assert toy.found() == {("answer-in-file", "test/{id}.seg", None)}


@pytest.mark.parametrize(("count", "form"), [(1, "PNG"), (20, "JPEG")])
def test_test_images_in_training(toy, count, form):
    copies = toy.test[:count].assign(id=range(5000, 5000 + count))
    for example, copy in zip(toy.test["id"], copies["id"], strict=False):
        toy.write(f"train/{copy}.png", picture(example, form))
    toy.write("train.csv", pd.concat([toy.train, copies]))
    assert toy.found() == {("test-in-training", "test/{id}.png", None)}


@pytest.mark.parametrize("form", ["json", "png"])
@pytest.mark.parametrize("shift", [0, 12])
def test_drawing_of_the_true_mask_but_not_of_another(tmp_path, form, shift):
    runs = [" ".join(f"{x * 30 + 6} 10" for x in range(n, n + 10)) for n in range(8)]
    table = pd.DataFrame({"id": [f"slide{n}x" for n in range(8)], "y": runs})
    toy = Toy.of(
        tmp_path, table, Runs(), AnswerTable("test.csv", context={"pixels": pl.col("id").str.len_chars() * 0 + 1200})
    )
    for n in (6, 7):
        left, mask = n + shift, np.zeros((30, 40), np.uint8)
        mask[5:15, left : left + 10] = 255
        if form == "png":
            Image.fromarray(mask).save(toy.path(f"test/slide{n}x.png"))
        else:
            toy.write(
                f"test/slide{n}x.json", json.dumps({"p": [[left, 5], [left + 10, 5], [left + 10, 15], [left, 15]]})
            )
    assert toy.found() == (set() if shift else {("answer-in-file", f"test/{{id}}.{form}", None)})


@pytest.mark.parametrize("is_true", [True, False])
def test_answer_among_the_numbers_of_a_log(tmp_path, is_true):
    toy, rng = Toy.of(tmp_path, honest_table("number", 160)), np.random.default_rng(0)
    for example, answer in examples(toy):
        numbers = rng.permutation([*rng.normal(50, 20, 9), answer if is_true else answer + rng.normal(0, 8)])
        toy.write(f"test/{example:.0f}.log", "".join(f"reading {number:.3f} taken\n" for number in numbers))
    assert toy.found() == ({("answer-in-file", "test/{id}.log", None)} if is_true else set())


def test_list_of_answers_under_other_names_in_a_matlab_file_in_a_zip(tmp_path):
    lists = np.random.default_rng(0).integers(1, 6, (24, 9))
    toy = Toy.of(
        tmp_path, pd.DataFrame({"id": range(300, 324), "y": [" ".join(map(str, row)) for row in lists]}), Tokens()
    )
    for example, row in zip(toy.test["id"], lists[-6:], strict=True):
        labels = np.array([(f"sign{'abcdef'[item]}",) for item in row], dtype=[("Name", object)])
        savemat(content := io.BytesIO(), {"Video": {"Labels": labels}})
        with zipfile.ZipFile(toy.path(f"test/Sample{example:05}.zip"), "w") as archive:
            archive.writestr(f"Sample{example:05}_data.mat", content.getvalue())
    (finding,) = toy.scan().findings
    assert "`Video.Labels.Name`" in finding.evidence


def dicom_with(label):
    header, content = pydicom.Dataset(), io.BytesIO()
    header.SOPClassUID = header.SOPInstanceUID = "1.2.3"
    header.ImageComments = label.ljust(16, "-")
    header.save_as(content, implicit_vr=True, enforce_file_format=True)
    return content.getvalue()


def aiff_with(label):
    chunks = b"AIFFNAME" + (16).to_bytes(4) + label.ljust(16, "-").encode()
    return b"FORM" + len(chunks).to_bytes(4) + chunks


@pytest.mark.parametrize(("suffix", "file_with"), [("dcm", dicom_with), ("aiff", aiff_with)])
def test_a_label_in_metadata_that_is_not_stripped(toy, suffix, file_with):
    for example, label in examples(toy):
        toy.write(f"test/{example}.{suffix}", file_with(label))

    assert ("answer-in-file", f"test/{{id}}.{suffix}", None) in toy.found()
