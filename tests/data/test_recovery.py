"""Repeating `prepare` after an interruption, a failure or damage."""

import shutil
import signal
import subprocess
import sys
import threading
from dataclasses import replace

import pytest

import medalbench
from medalbench.catalog import Catalog
from medalbench.data import batch, progress
from medalbench.data.layout import DataDir
from medalbench.data.locks import locked
from tests.support.cli import COMMAND, call
from tests.support.downloads import SPACESHIP, small_download, write_downloads


@pytest.fixture(autouse=True)
def zips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_downloads(tmp_path / "zips", SPACESHIP)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data" / SPACESHIP


ARGUMENTS = ["prepare", "-c", SPACESHIP, "--data-dir", "data"]
FROM_FOLDER = [*ARGUMENTS, "--source", "zips", "--skip-verification"]


def test_ctrl_c_does_not_wait_for_a_worker_that_cannot_notice_it(folder):
    with (
        locked(folder / ".lock", sys.exit),
        subprocess.Popen(
            [*COMMAND, *FROM_FOLDER],
            stderr=subprocess.PIPE,
            text=True,
            # A shell starts its background jobs with SIGINT ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process,
    ):
        try:
            assert "waiting for another medalbench" in process.stderr.readline()
            process.send_signal(signal.SIGINT)
            assert process.wait(120) == 130
            assert process.stderr.read() == "Stopped. Repeat the command to go on.\n"
        finally:
            process.kill()


def test_a_log_hears_of_a_recipe_that_has_written_nothing_yet(tmp_path, zips, monkeypatch):
    original, heard = Catalog().get(SPACESHIP), threading.Event()
    monkeypatch.setattr(batch, "_SECONDS_BETWEEN_LINES", 0.01)
    monkeypatch.setattr(progress, "tell", lambda line: line == f"{SPACESHIP}: preparing: 0 B" and heard.set())
    slow = replace(original, prepare=lambda ctx: heard.wait(60) and original.prepare(ctx))

    [outcome] = batch.prepare_all([slow], DataDir(tmp_path / "data"), batch.PrepareOptions(source=zips, verify=False))

    assert outcome.state == "prepared"


def test_what_a_crash_left_does_not_count_against_the_free_space(folder, monkeypatch):
    leftover = folder / ".prepared.draft/public/huge"
    leftover.mkdir(parents=True)
    usage = shutil.disk_usage(folder)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage._replace(free=0 if leftover.exists() else 2**30))

    assert call(*FROM_FOLDER).returncode == 0


def test_space_is_measured_on_the_disk_that_a_linked_folder_leads_to(tmp_path, folder, monkeypatch):
    (large := tmp_path / "large").mkdir()
    folder.parent.mkdir()
    folder.symlink_to(large)
    usage = shutil.disk_usage(large)
    monkeypatch.setattr(shutil, "disk_usage", lambda path: usage._replace(free=2**30 * path.samefile(large)))

    assert call(*FROM_FOLDER).returncode == 0
    assert (large / "prepared/public/train.csv").is_file()


def test_a_link_to_data_that_is_away_is_not_replaced(tmp_path, folder):
    folder.mkdir(parents=True)
    (folder / "prepared").symlink_to(tmp_path / "unmounted")

    done = call(*FROM_FOLDER)

    assert done.returncode == 1 and f"is a link to {tmp_path / 'unmounted'}" in done.stderr
    assert (folder / "prepared").is_symlink()


@pytest.mark.parametrize(
    ("first", "second", "stays"), [([], [], False), (["--keep-raw"], [], True), ([], ["--keep-raw"], True)]
)
def test_the_zip_of_a_failed_command_is_reused_and_then_deleted_unless_kept(kaggle, folder, first, second, stays):
    download = folder / f"{SPACESHIP}.zip"
    assert f"{download} is not damaged" in call(*ARGUMENTS, *first).stderr

    assert call(*ARGUMENTS, "--skip-verification", *second).returncode == 0

    assert len(kaggle.storage_requests()) == 1
    assert list(folder.glob("*.zip*")) == [download] * stays


def test_a_zip_that_the_user_put_in_place_of_a_failed_one_stays(kaggle, folder):
    call(*ARGUMENTS)
    (download := folder / f"{SPACESHIP}.zip").write_bytes(small_download(SPACESHIP, seed=1))

    assert call(*ARGUMENTS, "--skip-verification").returncode == 0
    assert list(folder.glob("*.zip*")) == [download]


def test_a_data_directory_that_is_a_file_is_refused_before_kaggle_is_asked(kaggle, tmp_path):
    (tmp_path / "data").write_text("mine")

    done = call(*ARGUMENTS)

    assert done.returncode == 2 and "is a file" in done.stderr
    assert not kaggle.requests


def test_no_workers_is_a_usage_error():
    with pytest.raises(medalbench.MedalbenchError, match="0 workers"):
        medalbench.prepare(SPACESHIP, workers=0, data_dir="data")
