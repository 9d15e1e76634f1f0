import json
import shutil

import pandas as pd
import pytest

from medalbench.data.leaks import examine
from tests.support.cli import call
from tests.support.data import starter_data
from tests.support.packs import KAGGLE_IDS, Pack

TOY = "starter-breast-cancer"
KNOWN = {
    "random-acts-of-pizza": "giver_username_if_known",
    "hubmap-kidney-segmentation": "test/{id}.json",
    "smartphone-decimeter-2022": "span_log.nmea",
    "cassava-leaf-disease-classification": "test_tfrecords",
    "siim-isic-melanoma-classification": "tfrecords/test",
}


@pytest.fixture
def data(tmp_path):
    shutil.copytree(starter_data(TOY) / TOY, tmp_path / TOY)
    return tmp_path


def test_leak_found(data):
    prepared = data / TOY / "prepared"
    test = pd.read_csv(prepared / "public/test.csv")
    test["note\x1b[2J"] = pd.read_csv(prepared / "private/test.csv")["benign"]
    test.to_csv(prepared / "public/test.csv", index=False)

    done = call("leaks", "-c", TOY, "--data-dir", data, "--json")
    (finding,) = json.loads(done.stdout)["findings"]
    assert (done.returncode, finding["competition_id"], finding["kind"]) == (1, TOY, "answer-in-column")
    assert "of test.csv equals the answer `benign` in 171 of 171 test rows" in finding["evidence"]
    assert "`note\\x1b[2J`" in call("leaks", "-c", TOY, "--data-dir", data).stdout


@pytest.mark.slow
def test_starter_suite_is_clean():
    done = call("leaks", "--suite", "starter", "--data-dir", starter_data(), "--json")
    result = json.loads(done.stdout)
    assert (done.returncode, result["findings"], len(result["scanned"])) == (0, [], 5)


def test_what_is_not_prepared_does_not_pass_for_clean(data):
    done = call("leaks", "-c", "starter-digits", "-c", TOY, "--data-dir", data)
    assert done.returncode == 1
    assert f"{TOY}: nothing found" in done.stdout
    assert "starter-digits: NOT SCANNED" in done.stdout
    assert "medalbench prepare -c starter-digits" in done.stderr


def test_damaged_answers_are_an_error(data):
    (data / TOY / "prepared/private/test.csv").write_text("other\n1\n")
    done = call("leaks", "-c", TOY, "--data-dir", data, "--json")
    assert done.returncode == 1
    assert "damaged" in json.loads(done.stdout)["not_scanned"][0]["reason"]


@pytest.mark.parametrize("competition_id", KNOWN)
def test_known_leak_is_found_in_v1_alone(competition_id):
    findings = examine(Pack(competition_id).prepared("v1")).findings
    assert findings
    assert all(KNOWN[competition_id] in finding.evidence for finding in findings)
    assert examine(Pack(competition_id).prepared("corrected")).findings == []


@pytest.mark.slow
def test_corrected_miniatures_are_clean():
    assert [finding for name in KAGGLE_IDS for finding in examine(Pack(name).prepared("corrected")).findings] == []
