"""A bad byte is named with its zip and member, and a sound download is never blamed."""

import hashlib
import io
import zipfile
from dataclasses import replace

import msgspec
import pytest

from medalbench.catalog import Catalog
from medalbench.data.batch import PrepareOptions, prepare_all
from medalbench.data.layout import DataDir
from tests.support.downloads import SPACESHIP, SPOOKY, small_download, zipped


def failure(folder, competition_id, content):
    (folder / f"{competition_id}.zip").write_bytes(content)
    options = PrepareOptions(source=folder, verify=False)
    [outcome] = prepare_all([Catalog().get(competition_id, "v1")], DataDir(folder / "data"), options)
    return str(outcome.error)


def long_table(competition_id, method):
    """A zip of a table that is too long for the parser to read in one go, and so to meet its CRC first."""
    header = "PassengerId,Age,Transported" if competition_id == SPACESHIP else "id,text,author"
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method) as archive:
        archive.writestr("train.csv", header + "".join(f"\n{row}_01,{row**3},EAP" for row in range(30_000)))
    return file.getvalue()


def flipped(content, place):
    return content[:place] + bytes([content[place] ^ 0x80]) + content[place + 1 :]


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("share", [0.01, 0.25, 0.5, 0.9])
def test_a_flipped_bit_names_the_zip_and_the_member(tmp_path, method, share):
    sound = long_table(SPACESHIP, method)

    said = failure(tmp_path, SPACESHIP, flipped(sound, int(len(sound) * share)))

    assert f"train.csv in {tmp_path / SPACESHIP}.zip is damaged" in said


def test_a_flipped_bit_in_an_inner_zip_names_both(tmp_path):
    said = failure(tmp_path, SPOOKY, zipped({"train.zip": flipped(long_table(SPOOKY, zipfile.ZIP_STORED), 999)}))

    assert f"train.csv in train.zip in {tmp_path / SPOOKY}.zip is damaged" in said


def test_a_damaged_name_is_not_taken_for_a_missing_file(tmp_path):
    sound = small_download(SPACESHIP)

    said = failure(tmp_path, SPACESHIP, flipped(sound, sound.rindex(b"train.csv")))

    assert f"{SPACESHIP}.zip is damaged: its header names 'train.csv'" in said


@pytest.mark.parametrize("recipe", [None, lambda ctx: 1 / 0], ids=["a table differs", "the recipe fails"])
def test_a_wrong_result_from_the_published_zip_is_our_fault_and_the_zip_stays(kaggle, tmp_path, recipe):
    original = Catalog().get(SPACESHIP, "v1")
    md5 = msgspec.structs.replace(original.facts.md5, zip=hashlib.md5(kaggle.archives[SPACESHIP]).hexdigest())
    facts = msgspec.structs.replace(original.facts, md5=md5)

    [outcome] = prepare_all([replace(original, facts=facts, prepare=recipe or original.prepare)], DataDir(tmp_path))

    assert "has the published MD5, so the fault is medalbench's" in str(outcome.error)
    assert "delete" not in str(outcome.error).lower()
    assert (tmp_path / SPACESHIP / f"{SPACESHIP}.zip").read_bytes() == kaggle.archives[SPACESHIP]
