import zipfile

import pytest

from medalbench.competitions.steps.archives import DamagedDownloadError, ZipArchive
from medalbench.competitions.steps.download import RawPath, Scratch
from medalbench.competitions.steps.output import Output
from medalbench.competitions.steps.packing import FIXED_TIME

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
        assert archive.unopened() == []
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
