import io
import tarfile

import pytest
from hypothesis import given
from hypothesis import strategies as st

from medalbench.competitions.steps.archives import FolderArchive
from medalbench.competitions.steps.context import Context
from medalbench.competitions.steps.download import RawPath, Scratch
from medalbench.competitions.steps.output import Output
from medalbench.core.errors import MedalbenchError
from tests.support.downloads import zipped


def context(entropy=b""):
    return Context(download=None, public=None, private=None, entropy=entropy)


def raw(folder):
    return RawPath(FolderArchive(folder, "the download"), "", Scratch(folder.parent / "scratch"))


@given(st.integers(20, 5000), st.sampled_from([0.1, 0.14, 0.19, 1631 / 5671, 7]), st.integers(0, 50))
def test_splits_are_scikit_learns(count, test, seed):
    from sklearn.model_selection import train_test_split

    items = list(range(count))
    assert list(context().split(items, test, seed)) == train_test_split(items, test_size=test, random_state=seed)


@pytest.mark.parametrize(
    "draw",
    [
        lambda ctx: ctx.split(range(100), 0.5),
        lambda ctx: ctx.generator().random(),
        lambda ctx: ctx.python_random().random(),
    ],
)
def test_entropy_decides_every_kind_of_draw(draw):
    assert draw(context(b"a")) == draw(context(b"a"))
    assert draw(context(b"a")) not in (draw(context(b"b")), draw(context()))


@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz", "a.7z"])
def test_archives_depend_on_their_members_alone_and_can_be_read_back(tmp_path, name):
    members = {"b/2.txt": "two", "b/c/3.txt": b"three", "a.txt": "one"}
    Output(tmp_path / "first").pack(name, members)
    Output(tmp_path / "second").pack(name, dict(reversed(members.items())))

    inside = (raw(tmp_path / "first") / name).unpack()

    assert (tmp_path / "first" / name).read_bytes() == (tmp_path / "second" / name).read_bytes()
    assert [file.read_text() for file in inside.walk()] == ["one", "two", "three"]
    assert [file.name for file in (inside / "b").files()] == ["2.txt"]
    assert [folder.name for folder in inside.folders()] == ["b"]


@pytest.mark.parametrize("member", ["../escaped", "/escaped", "a/../../escaped", "..\\escaped", "C:/escaped"])
@pytest.mark.parametrize("kind", ["zip", "tar"])
def test_a_member_that_points_outside_is_refused(tmp_path, kind, member):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(member), io.BytesIO())
    Output(tmp_path / "download").write(f"a.{kind}", zipped({member: ""}) if kind == "zip" else packed.getvalue())

    with pytest.raises(MedalbenchError, match="outside its folder"):
        (raw(tmp_path / "download") / f"a.{kind}").unpack()
    assert not list(tmp_path.rglob("escaped"))
