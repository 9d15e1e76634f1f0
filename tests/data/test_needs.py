"""Disk space and memory are checked before a download, and shown by a dry run."""

import os
import shutil
import threading
from types import SimpleNamespace

import psutil
import pytest

from medalbench.competitions.facts import recorded_facts
from medalbench.data import needs
from medalbench.data.needs import Need, Reservations
from tests.support.cli import call
from tests.support.downloads import PATENTS, SPACESHIP, SPOOKY, tree
from tests.support.packs import Pack

BMS, INATURALIST = "bms-molecular-translation", "inaturalist-2019-fgvc6"


@pytest.fixture
def machine(monkeypatch, tmp_path):
    def make(disk_gb=1000, memory_gb=1000):
        usage = shutil.disk_usage(tmp_path)._replace(free=int(disk_gb * 1e9))
        monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
        monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=int(memory_gb * 1e9)))

    return make


@pytest.fixture
def prepare(kaggle, tmp_path):
    kaggle.archives |= {name: (Pack(name).folder / "raw.zip").read_bytes() for name in (BMS, INATURALIST)}
    return lambda *words: call("prepare", "--skip-verification", "--data-dir", tmp_path / "data", *words)


@pytest.mark.parametrize(("lack", "named"), [({"disk_gb": 12}, "of disk space"), ({"memory_gb": 0.5}, "of memory")])
def test_too_little_is_found_before_the_download(kaggle, prepare, machine, lack, named):
    machine(**lack)

    refused = prepare("-c", BMS)

    assert refused.returncode == 1 and named in refused.stderr and "--skip-resource-check" in refused.stderr
    assert kaggle.calls("DownloadDataFiles") == 0
    assert prepare("-c", BMS, "--skip-resource-check").returncode == 0


def test_too_few_inodes_are_found_before_any_file_is_written(prepare, machine, monkeypatch):
    machine()
    real = os.statvfs
    monkeypatch.setattr(os, "statvfs", lambda path: os.statvfs_result((*real(path)[:5], 99, 5, 5, *real(path)[8:])))

    assert "has room for 5 (inodes)" in prepare("-c", BMS).stderr


def test_the_answers_alone_need_room_for_the_download_alone(prepare, machine):
    machine(disk_gb=90)

    assert prepare("-c", INATURALIST).returncode == 1
    assert prepare("-c", INATURALIST, "--answers-only").returncode == 0


def test_a_dry_run_shows_needs_and_rules_and_changes_nothing(kaggle, prepare, machine, tmp_path):
    machine(disk_gb=12)
    prepare("-c", SPACESHIP)
    kaggle.unaccepted, before = {SPOOKY, PATENTS}, tree(tmp_path / "data")

    done = prepare("-c", ",".join([BMS, SPACESHIP, SPOOKY, PATENTS]), "--dry-run")

    rows = {line.split()[0]: " ".join(line.split()[1:]) for line in done.stdout.splitlines() if line}
    assert done.returncode == 0 and "To prepare: 3 of 4" in done.stdout and "may not be enough" in done.stdout
    assert rows[BMS].startswith("8.26 GiB 17.3 GiB ") and rows[BMS].endswith("too little disk")
    assert rows[SPACESHIP].endswith("already prepared") and rows[SPOOKY].endswith("rules to accept")
    assert all(f"https://www.kaggle.com/competitions/{name}/rules" in rows for name in (SPOOKY, PATENTS))
    assert kaggle.calls("DownloadDataFiles") == 1 and tree(tmp_path / "data") == before


def test_a_dry_run_needs_no_credentials(prepare, monkeypatch, tmp_path):
    monkeypatch.delenv("KAGGLE_API_TOKEN")

    done = prepare("-c", BMS, "--dry-run")

    assert done.returncode == 0 and "8.26 GiB" in done.stdout and "No Kaggle credentials" in done.stderr
    assert not (tmp_path / "data").exists()


def test_work_that_fits_in_memory_only_alone_waits(machine, tmp_path):
    machine(memory_gb=0)
    reservations, second_started = Reservations(refusing=False), threading.Event()

    def second():
        with reservations.reserve(tmp_path, Need(memory=2**33), "The second"):
            second_started.set()

    with reservations.reserve(tmp_path, Need(memory=2**33), "The first"):
        threading.Thread(target=second).start()
        assert not second_started.wait(0.1)
    assert second_started.wait(10)


def test_every_need_belongs_to_a_competition():
    assert needs._RECIPES.keys() <= recorded_facts().keys()
