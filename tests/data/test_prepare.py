"""Preparing from a folder of downloads: whole or not at all."""

import json
import shutil
import subprocess
import sys
from dataclasses import replace

import pytest

from medalbench.catalog import Catalog
from medalbench.data.batch import PrepareOptions, prepare_all
from medalbench.data.layout import DataDir
from tests.support.cli import call
from tests.support.downloads import SPACESHIP, SPOOKY, small_download, tree, write_downloads, zipped

KILLED_WHILE_WRITING = """
import os, signal, sys
from medalbench.cli import main
from medalbench.competitions.steps.output import Output
Output.finish = lambda self: os.kill(os.getpid(), signal.SIGKILL)
main(sys.argv[1:])
"""


@pytest.fixture(autouse=True)
def zips(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return write_downloads(tmp_path / "zips", SPACESHIP, SPOOKY)


def arguments(*flags, data="./data/"):
    return ["prepare", "-c", SPACESHIP, "--source", "zips", "--skip-verification", "--data-dir", data, *flags]


def prepare(*flags, **options):
    return call(*arguments(*flags, **options))


def grade(data="data"):
    answers = f"{data}/{SPACESHIP}/prepared/private/test.csv"
    return json.loads(call("grade-sample", answers, SPACESHIP, "--data-dir", data).stdout)


def test_a_killed_preparation_counts_as_none_and_a_repeat_ends_as_a_clean_one(tmp_path):
    killed = subprocess.run([sys.executable, "-c", KILLED_WHILE_WRITING, *arguments()])

    assert killed.returncode == -9
    assert "is not prepared" in grade()["message"]
    assert prepare().returncode == prepare(data="clean").returncode == 0
    assert tree(tmp_path / "data") == tree(tmp_path / "clean")


@pytest.mark.parametrize(
    ("damage", "named"),
    [
        (lambda content: content.replace(b"0007_01", b"0008_01"), "train.csv in zips/"),
        (lambda content: content.replace(b"unused", b"unuses", 1), "test.csv in zips/"),
        (lambda content: content[:500], "is damaged"),
        (lambda _: b"<html>Sign in</html>", "is damaged"),
        (lambda _: zipped({"other.csv": "a"}), "has no file train.csv"),
        (lambda _: zipped({"train.csv": "a,b\n" + "1,2\n" * 20}), "The recipe failed with KeyError"),
        (lambda _: zipped({"../escaped.csv": "a", "train.csv": "a"}), "points outside its folder"),
    ],
)
def test_a_bad_download_is_named_stops_no_other_and_leaves_nothing(tmp_path, zips, damage, named):
    (zips / f"{SPACESHIP}.zip").write_bytes(damage(small_download(SPACESHIP)))

    done = prepare("-c", SPOOKY)

    assert done.returncode == 1 and named in done.stderr
    assert [path.name for path in (tmp_path / "data").iterdir()] == [SPOOKY]


def test_files_that_differ_from_the_published_ones_are_not_installed(tmp_path):
    done = call("prepare", "-c", SPACESHIP, "--source", "zips", "--data-dir", "data")

    assert done.returncode == 1
    assert "public/train.csv" in done.stderr and "--skip-verification" in done.stderr
    assert not tree(tmp_path / "data")


def test_unverified_data_fails_a_later_verification_and_stays(tmp_path):
    prepare()
    before = tree(tmp_path / "data")

    assert call("prepare", "-c", SPACESHIP, "--source", "zips", "--data-dir", "data").returncode == 1
    assert tree(tmp_path / "data") == before


def test_answers_only_grades_and_can_be_completed(tmp_path, zips):
    prepare("--answers-only")
    assert not (tmp_path / "data" / SPACESHIP / "prepared/public").exists()
    assert grade()["score"] == 1

    before, download = tree(tmp_path / "data"), zips / f"{SPACESHIP}.zip"
    download.write_bytes(b"damaged")
    assert prepare().returncode == 1
    assert tree(tmp_path / "data") == before

    download.write_bytes(small_download(SPACESHIP))
    prepare()
    prepare(data="clean")
    assert tree(tmp_path / "data") == tree(tmp_path / "clean")


def test_a_data_directory_of_the_reference_is_used_as_it_is(tmp_path, zips):
    prepare("--edition", "v1")
    (tmp_path / "data" / SPACESHIP / "prepared/manifest.json").unlink()
    shutil.rmtree(zips)
    before = tree(tmp_path / "data")

    done = call("prepare", "-c", SPACESHIP, "--data-dir", "data")

    assert done.returncode == 0 and "already prepared" in done.stdout
    assert tree(tmp_path / "data") == before
    assert (grade()["score"], grade()["edition"]) == (1, "v1")


def test_too_little_space_is_found_before_any_work(tmp_path, monkeypatch):
    usage = shutil.disk_usage(tmp_path)._replace(free=100)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)

    done = prepare()

    assert done.returncode == 1 and "100 B free" in done.stderr
    assert not tree(tmp_path / "data")


def test_a_recipe_that_writes_nothing_is_rejected(tmp_path, zips):
    idle = replace(Catalog().get(SPACESHIP), prepare=lambda ctx: None)

    [outcome] = prepare_all([idle], DataDir(tmp_path / "data"), PrepareOptions(source=zips, offline=True))

    assert "did not write private/test.csv or public/sample_submission.csv" in str(outcome.error)


def test_a_split_key_is_recorded_as_a_digest_and_its_data_is_never_replaced(tmp_path):
    prepare("--split-key", "our secret")
    before = tree(tmp_path / "data")

    refusals = [prepare("--split-key", "another"), prepare()]

    assert all(done.returncode == 1 and "another --data-dir" in done.stderr for done in refusals)
    assert tree(tmp_path / "data") == before
    assert len(grade()["split_key_digest"]) == 32
    assert not any(content and b"our secret" in content for content in before.values())
    assert prepare("--split-key", " ").returncode == 2


def test_data_of_a_newer_format_is_refused(tmp_path):
    prepare()
    (tmp_path / "data" / SPACESHIP / "prepared/manifest.json").write_text('{"format_version": 2}')

    assert grade()["status"] == "error" and "Upgrade medalbench" in grade()["message"]


def test_every_public_file_has_the_same_time(tmp_path):
    prepare()

    public = tmp_path / "data" / SPACESHIP / "prepared/public"
    assert len({path.stat().st_mtime for path in [public, *public.rglob("*")]}) == 1
