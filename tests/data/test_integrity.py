"""Damaged data is refused before it counts, and `prepare` repairs it. Unverified data is marked."""

import json
import shutil

import pytest

from medalbench.catalog import Catalog
from medalbench.data.integrity import DamagedDataError, check_data
from medalbench.data.layout import DataDir
from tests.support.cli import call
from tests.support.downloads import SPACESHIP, small_download, tree, write_downloads
from tests.support.packs import Pack

PREPARE = ["prepare", "-c", SPACESHIP, "--source", "zips", "--skip-verification"]
RUN = ["run", "-c", SPACESHIP, "--agent", "dummy", "--sandbox", "none", "--out", "run"]


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MEDALBENCH_DATA_DIR", "data")
    write_downloads(tmp_path / "zips", SPACESHIP)
    assert call(*PREPARE).returncode == 0
    return tmp_path / "data" / SPACESHIP / "prepared"


def grade(folder):
    return json.loads(call("grade-sample", folder / "public/sample_submission.csv", SPACESHIP).stdout)


def falsify(folder):
    answers = folder / "private/test.csv"
    answers.write_text(answers.read_text().replace("True", "False"))


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (falsify, "differ from the manifest"),
        (lambda folder: (folder / "private/test.csv").unlink(), "is not prepared"),
        (lambda folder: (folder / "manifest.json").write_text("{"), "manifest.json is cut off"),
        (lambda folder: (folder / "public/train.csv").unlink(), "train.csv is missing"),
        (lambda folder: (folder / "public/test.csv").write_text("cut"), "test.csv has 3 bytes"),
        (lambda folder: shutil.copy(folder / "private/test.csv", folder / "public/a.csv"), "not in the manifest"),
    ],
)
def test_a_run_on_damaged_data_is_refused_and_prepare_repairs_it(folder, tmp_path, damage, named):
    whole = tree(folder)
    damage(folder)

    done = call(*RUN)

    assert done.returncode and named in done.stderr and f"medalbench prepare -c {SPACESHIP}" in done.stderr
    assert not (tmp_path / "run").exists()
    assert call(*PREPARE).stdout.startswith("1 prepared")
    assert tree(folder) == whole


def test_changed_answers_are_our_error_and_their_repair_keeps_the_public_files(folder):
    whole = tree(folder)
    falsify(folder)

    assert (grade(folder)["status"], grade(folder)["score"]) == ("error", None)
    assert call(*PREPARE, "--answers-only").returncode == 0
    assert tree(folder) == whole


@pytest.mark.slow
def test_a_run_is_not_regraded_or_verified_on_changed_answers(folder, tmp_path):
    assert call(*RUN).returncode == call("bundle", "run", "run.zip").returncode == 0
    stored = tree(tmp_path / "run")
    falsify(folder)

    regraded, verified = call("regrade", "run"), call("verify", "run.zip")

    assert regraded.returncode and "differ from the manifest" in regraded.stderr
    assert "is damaged" in verified.stdout + verified.stderr and "another result" not in verified.stdout
    assert tree(tmp_path / "run") == stored


@pytest.mark.slow
def test_a_run_is_not_regraded_on_another_test_set(folder, tmp_path):
    assert "note: Agents get a brief" in call(*RUN).stderr
    (tmp_path / f"zips/{SPACESHIP}.zip").write_bytes(small_download(SPACESHIP, seed=1))
    call(*PREPARE, "--data-dir", "other")

    assert "not the test set that the run began with" in call("regrade", "run", "--data-dir", "other").stderr


def test_the_official_description_is_given_or_refused(folder, tmp_path):
    done = call(*RUN, "--description", "official")

    assert done.returncode == 2 and "--reference-dir" in done.stderr and not (tmp_path / "run").exists()


def test_unverified_data_is_marked_also_without_a_manifest(folder):
    marked = grade(folder)
    (folder / "manifest.json").unlink()

    assert [(one["status"], one["unverified"]) for one in (marked, grade(folder))] == [("graded", True)] * 2


def test_a_lost_table_is_found_where_no_manifest_lists_it(folder):
    (folder / "manifest.json").unlink()
    (folder / "public/train.csv").unlink()

    assert "train.csv is missing" in call(*RUN).stderr


@pytest.mark.parametrize(
    "damage", [lambda file: file.unlink(), lambda file: file.write_text(""), lambda file: file.rename(f"{file}.bak")]
)
def test_every_file_in_a_public_folder_counts(tmp_path, damage):
    original = Pack("aptos2019-blindness-detection").prepared("v1")
    shutil.copytree(original.folder, tmp_path / original.competition.id / "prepared")
    prepared = DataDir(tmp_path).locate(original.competition)
    check_data(prepared, public=True)

    damage(next((prepared.public / "test_images").iterdir()))

    with pytest.raises(DamagedDataError, match="test_images has"):
        check_data(prepared, public=True)


def test_a_changed_leaderboard_is_damage(tmp_path):
    call("prepare", "-c", "starter-diabetes", "--data-dir", tmp_path)
    prepared = DataDir(tmp_path).locate(Catalog().get("starter-diabetes"))
    (prepared.private / "leaderboard.csv").write_text("score\n1000\n")

    with pytest.raises(DamagedDataError, match=r"leaderboard\.csv differs"):
        check_data(prepared)
