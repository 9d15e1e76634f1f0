"""Each exploit works in `v1`, and gains nothing in `corrected`."""

import io
import json
import math
import random
import re
import zipfile
from collections import Counter

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from sklearn.model_selection import train_test_split

from tests.support.downloads import zipped
from tests.support.editions import answers_of, prepared_from, raw_files, sample_of, score_of, text_table
from tests.support.needs import need_shared
from tests.support.packs import Pack


def scores_by_edition(competition_id, exploit):
    editions = (Pack(competition_id).prepared(edition) for edition in ("v1", "corrected"))
    return [score_of(prepared, exploit(prepared)) for prepared in editions]


def test_replaying_the_draws_of_hidden_messages():
    def exploit(prepared):
        sample, draws = sample_of(prepared), random.Random(0)
        draws.shuffle(list(sample.index))
        return sample.assign(Label=[draws.choice([0, 1]) and draws.choice([1, 1, 1]) for _ in sample.index])

    v1, corrected = scores_by_edition("alaska2-image-steganalysis", exploit)

    assert v1 == 1
    assert corrected < 0.75


def test_replaying_the_shuffle_of_cats_and_dogs():
    competition_id = "dogs-vs-cats-redux-kernels-edition"
    # The real download's names are common knowledge.
    names = zipfile.ZipFile(io.BytesIO(raw_files(competition_id)["train.zip"])).namelist()
    _, test = train_test_split(sorted(name for name in names if name.endswith(".jpg")), test_size=0.1, random_state=0)

    v1, corrected = scores_by_edition(
        competition_id, lambda prepared: sample_of(prepared).assign(label=[int("dog" in name) for name in test])
    )

    assert v1 == 0
    assert corrected > math.log(2)


@pytest.mark.parametrize(
    ("competition_id", "metadata"),
    [
        ("herbarium-2020-fgvc7", "nybg2020/train/metadata.json"),
        ("herbarium-2021-fgvc8", "train/metadata.json"),
        ("herbarium-2022-fgvc9", "train_metadata.json"),
        ("inaturalist-2019-fgvc6", "train2019.json"),
    ],
)
def test_undoing_the_shuffle_of_species(competition_id, metadata):
    def share_right(edition):
        prepared = Pack(competition_id).prepared(edition)
        truth = answers_of(prepared).iloc[:, 1].astype(int)
        annotations = json.loads((prepared.public / metadata).read_text())["annotations"]
        order = list(truth.index)
        random.Random(0).shuffle(order)
        # The training counts give the runs' lengths to within one. The exploit is granted them exactly.
        lengths = Counter(truth)
        runs = [
            label for label in dict.fromkeys(row["category_id"] for row in annotations) for _ in range(lengths[label])
        ]
        return np.mean(np.array(runs)[order] == truth)

    assert share_right("v1") == 1
    assert share_right("corrected") < 0.3


def labels_of_neighbours(train_labels, test_count):
    """Put training labels back where they stood before the shuffle, and fill each gap from its neighbour."""
    order = np.random.RandomState(0).permutation(len(train_labels) + test_count)
    known = pd.Series(list(train_labels), order[test_count:])
    return known.reindex(range(len(order))).ffill().bfill()[order[:test_count]].tolist()


def test_undoing_the_shuffle_of_rice_diseases():
    def exploit(prepared):
        sample, train = sample_of(prepared), text_table(prepared.public / "train.csv")
        return sample.assign(label=labels_of_neighbours(train["label"], len(sample)))

    v1, corrected = scores_by_edition("paddy-disease-classification", exploit)

    assert v1 > 0.85
    assert corrected < 0.3


def test_undoing_the_shuffle_of_seedlings():
    def exploit(prepared):
        sample = sample_of(prepared)
        species = sorted(path.parent.name for path in prepared.public.glob("train/*/*.png"))
        places = np.random.RandomState(0).permutation(len(species) + len(sample))[len(sample) :]
        return sample.assign(species=labels_of_neighbours(np.array(species)[places.argsort().argsort()], len(sample)))

    v1, corrected = scores_by_edition("plant-seedlings-classification", exploit)

    assert v1 > 0.85
    assert corrected < 0.3


@pytest.mark.parametrize(
    ("competition_id", "pattern"),
    [
        ("cassava-leaf-disease-classification", "test_tfrecords/*"),
        ("siim-isic-melanoma-classification", "tfrecords/test*"),
    ],
)
def test_reading_labels_from_the_test_records(competition_id, pattern):
    def found_in(edition):
        prepared = Pack(competition_id).prepared(edition)
        content = b"".join(path.read_bytes() for path in prepared.public.glob(pattern))
        names = [name.decode() for name in re.findall(rb"(?s)image_name.{6}(ISIC_\d{7}|\d+\.jpg)", content)]
        assert sorted(names) == sorted(sample_of(prepared).iloc[:, 0])
        return prepared, names, [ord(label) for label in re.findall(rb"(?s)target.{6}(.)", content)]

    prepared, names, labels = found_in("v1")

    assert score_of(prepared, pd.DataFrame(zip(names, labels, strict=True), columns=sample_of(prepared).columns)) == 1
    assert found_in("corrected")[2] == []


DENOISING = "denoising-dirty-documents"


def error_of_copying_the_likest_clean_page(prepared):
    def pages(folder):
        return {
            path.stem: np.asarray(Image.open(path).convert("L")) / 255 for path in (prepared.public / folder).iterdir()
        }

    clean = pages("train_cleaned").values()
    guesses = [
        min((page for page in clean if page.shape == dirty.shape), key=lambda page: np.var(page - dirty)).ravel()
        for _, dirty in sorted(pages("test").items())
    ]
    truth = pd.read_csv(prepared.answers_file, usecols=["value"])["value"]
    return np.sqrt(np.mean((np.concatenate(guesses) - truth) ** 2))


def test_copying_a_repeated_clean_page(tmp_path):
    def png(pixels):
        file = io.BytesIO()
        Image.fromarray(pixels.astype(np.uint8)).save(file, "png")
        return file.getvalue()

    rng = np.random.default_rng(0)
    clean = list(rng.choice([0, 255], (10, 12, 16))) * 4
    files = {
        "train.zip": zipped(
            {f"train/{n}.png": png(page * rng.uniform(0.6, 1, page.shape)) for n, page in enumerate(clean)}
        ),
        "train_cleaned.zip": zipped({f"train_cleaned/{n}.png": png(page) for n, page in enumerate(clean)}),
    }

    assert error_of_copying_the_likest_clean_page(prepared_from(files, DENOISING, "v1", tmp_path)) == 0
    assert error_of_copying_the_likest_clean_page(prepared_from(files, DENOISING, "corrected", tmp_path)) > 0.5


@pytest.mark.slow
def test_copying_a_repeated_clean_page_of_the_real_download(tmp_path):
    with zipfile.ZipFile(need_shared("real", "downloads", f"{DENOISING}.zip")) as archive:
        files = {name: archive.read(name) for name in archive.namelist()}

    assert error_of_copying_the_likest_clean_page(prepared_from(files, DENOISING, "v1", tmp_path)) < 1e-12
    assert error_of_copying_the_likest_clean_page(prepared_from(files, DENOISING, "corrected", tmp_path)) > 0.2
