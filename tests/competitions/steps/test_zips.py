import io
import random
import tracemalloc
import zipfile

import pytest

from medalbench.competitions.steps import zips
from medalbench.competitions.steps.archives import DamagedDownloadError
from medalbench.competitions.steps.download import RawPath, Scratch
from medalbench.competitions.steps.output import Output
from medalbench.competitions.steps.packing import FIXED_TIME
from medalbench.competitions.steps.zips import ZipArchive
from tests.support.downloads import zipped

CONTENT = b"pixels " * 100


def write_zip(path, content, method, extra=b""):
    with zipfile.ZipFile(path, "w") as archive:
        member = zipfile.ZipInfo("é.png")
        member.extra = extra
        archive.writestr(member, content, method)
    return path


def copy(path, folder):
    with ZipArchive(path, "the zip") as archive:
        Output(folder).write("test/a.png", RawPath(archive, "é.png", Scratch(folder)))
    return folder / "test" / "a.png"


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2])
@pytest.mark.parametrize("content", [b"", CONTENT])
@pytest.mark.parametrize("extra", [b"", b"\xfe\xca\x00\x08" + bytes(2048)], ids=["plain", "long header"])
def test_a_member_is_copied_whole_with_the_fixed_time(tmp_path, method, content, extra):
    copied = copy(write_zip(tmp_path / "a.zip", content, method, extra), tmp_path)

    assert copied.read_bytes() == content
    assert copied.stat().st_mtime == FIXED_TIME


@pytest.mark.parametrize("method", [zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
@pytest.mark.parametrize("place", [0, 40])
def test_a_damaged_member_is_reported(tmp_path, method, place):
    path = write_zip(tmp_path / "a.zip", CONTENT, method)
    packed = bytearray(path.read_bytes())
    packed[place] ^= 0xFF
    path.write_bytes(packed)

    with pytest.raises(DamagedDownloadError, match="in the zip is damaged"):
        copy(path, tmp_path)


def contents(path):
    with ZipArchive(path, "the zip") as archive:
        archive.check_unread()
        return {name: RawPath(archive, name, None).read_bytes() for name in archive.sizes}


@pytest.mark.parametrize("small_size", [0, zips.SMALL_SIZE], ids=["streamed", "at once"])
@pytest.mark.slow
def test_no_flipped_bit_changes_what_is_read_without_a_word(tmp_path, monkeypatch, small_size):
    monkeypatch.setattr(zips, "SMALL_SIZE", small_size)
    monkeypatch.setattr(zips, "for_each", lambda work, items: list(map(work, items)))
    members, path = {"a/0": b"first " * 9, "a/1": b"second"}, tmp_path / "a.zip"
    with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    sound, refusals = path.read_bytes(), []

    for bit in range(8 * len(sound)):
        path.write_bytes((int.from_bytes(sound) ^ 1 << bit).to_bytes(len(sound)))
        try:
            assert contents(path) == members
        except DamagedDownloadError as error:
            refusals.append(error.cause)

    assert refusals and all("the zip" in cause for cause in refusals)


def test_zip64_records_a_comment_and_a_prefix_are_read(tmp_path, monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    members, file = {"b/größe.txt": CONTENT, "a.txt": CONTENT[::-1], "empty": b""}, io.BytesIO()
    with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
        archive.comment = b"a comment"
        for name, content in members.items():
            archive.writestr(f"./{name}", content)
    (tmp_path / "a.zip").write_bytes(b"#!/bin/sh\n" + file.getvalue())

    assert b"PK\x06\x06" in file.getvalue() and contents(tmp_path / "a.zip") == members


def test_threads_stream_members_with_zip64_headers_side_by_side(tmp_path, monkeypatch):
    """Sharing one `ZipFile` fails here on Python 3.12.3."""
    monkeypatch.setattr(zips, "SMALL_SIZE", 0)
    monkeypatch.setattr("os.cpu_count", lambda: 8)
    members = {f"{number}.dcm": random.Random(number).randbytes(20_000) for number in range(400)}
    with zipfile.ZipFile(tmp_path / "a.zip", "w") as archive:
        for name, content in members.items():
            with archive.open(name, "w", force_zip64=True) as member:
                member.write(content)

    with ZipArchive(tmp_path / "a.zip", "the zip") as archive:
        Output(tmp_path).copy_folders({"out": RawPath(archive, "", None)})

    assert {path.name: path.read_bytes() for path in (tmp_path / "out").iterdir()} == members


def test_the_index_takes_under_200_bytes_a_member(tmp_path):
    count = 3000
    (tmp_path / "a.zip").write_bytes(zipped({f"train/0/0/0/{number:012x}.png": b"" for number in range(count)}))
    tracemalloc.start()
    try:
        with ZipArchive(tmp_path / "a.zip", "the zip") as archive:
            assert len(archive.sizes) == count and tracemalloc.get_traced_memory()[0] < 200 * count
    finally:
        tracemalloc.stop()
