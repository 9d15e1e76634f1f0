"""Edition v1 has the reference's files and scores on every miniature."""

import gzip
import hashlib
import io
import tarfile
import tempfile
import zipfile
from pathlib import Path

import py7zr
import pytest

from tests.support.packs import KAGGLE_IDS, Pack


def files_in(folder):
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def members_of(name, content):
    """The files in an archive, or None for a plain file."""
    if name.endswith(".zip"):
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            return {member.filename: archive.read(member) for member in archive.infolist() if not member.is_dir()}
    if name.endswith((".tar", ".tar.gz", ".tgz")):
        with tarfile.open(fileobj=io.BytesIO(content)) as archive:
            return {member.name: archive.extractfile(member).read() for member in archive if member.isfile()}
    if name.endswith(".gz"):
        return {"": gzip.decompress(content)}
    if name.endswith(".7z"):
        with tempfile.TemporaryDirectory() as folder, py7zr.SevenZipFile(io.BytesIO(content)) as archive:
            archive.extractall(folder)
            return files_in(Path(folder))
    return None


def digests_of(files, prefix=""):
    """The MD5 of each file. One in an archive is named `archive!member`."""
    digests = {}
    for name, content in files.items():
        members = members_of(name, content)
        if members is None:
            digests[prefix + name] = hashlib.md5(content).hexdigest()
        else:
            digests |= digests_of(members, f"{prefix}{name}!")
    return digests


@pytest.mark.parametrize("competition_id", KAGGLE_IDS)
def test_the_recipe_writes_the_references_files(competition_id):
    pack = Pack(competition_id)
    expected = pack.expected["prepared"]

    digests = digests_of(files_in(pack.prepared().folder))

    del digests["manifest.json"], digests["public/description.md"]
    assert digests == {name: md5 or digests.get(name, "any bytes") for name, md5 in expected.items()}


@pytest.mark.parametrize("competition_id", KAGGLE_IDS)
def test_every_recorded_submission_gets_its_score(competition_id):
    pack = Pack(competition_id)
    grader = pack.grader()

    for name, case in pack.expected["cases"].items():
        grade = grader.grade(pack.submission(name))
        if case["expect"] == "invalid":
            assert grade.status == "invalid", (name, grade.message)
        else:
            assert grade.score == pytest.approx(case["expect"], rel=1e-9, abs=6e-6), (name, grade.message)
