import pytest

from medalbench.competitions.steps import bson
from medalbench.competitions.steps.archives import DamagedDownloadError, FolderArchive
from medalbench.competitions.steps.download import RawPath, Scratch
from medalbench.competitions.steps.tfrecords import read_records
from tests.support.editions import raw_files


def raw_file(folder, content):
    (folder / "file").write_bytes(content)
    return RawPath(FolderArchive(folder, "the download"), "file", Scratch(folder / "scratch"))


@pytest.fixture(scope="module")
def shard():
    files = raw_files("cassava-leaf-disease-classification")
    return files[min(name for name in files if name.startswith("train_tfrecords/"))]


def test_rewriting_every_feature_gives_the_same_bytes_and_checksums(tmp_path, shard):
    records = read_records(raw_file(tmp_path, shard))

    assert b"".join(record.with_only({"image", "image_name", "target"}).framed for record in records) == shard


def test_a_dropped_feature_is_gone_and_the_others_stay(tmp_path, shard):
    record = next(read_records(raw_file(tmp_path, shard)))

    (rewritten,) = read_records(raw_file(tmp_path, record.with_only({"image_name"}).framed))

    assert rewritten.text("image_name") == record.text("image_name")
    with pytest.raises(DamagedDownloadError, match="no text named target"):
        rewritten.text("target")


@pytest.mark.parametrize("change", [lambda data: data[:-1], lambda data: data + b"\0", lambda data: b"\xff" * 8 + data])
def test_a_damaged_tfrecord_file_is_named(tmp_path, shard, change):
    with pytest.raises(DamagedDownloadError, match="file ends inside a record"):
        list(read_records(raw_file(tmp_path, change(shard))))


HELLO = b"\x16\0\0\0\x02hello\0\x06\0\0\0world\0\0"


def test_bson_elements_make_up_their_document(tmp_path):
    documents = list(bson.read_documents(raw_file(tmp_path, HELLO * 2)))

    assert documents == [HELLO, HELLO]
    assert list(bson.elements(HELLO)) == ["hello"]
    assert bson.document_of(bson.elements(HELLO)) == HELLO


@pytest.mark.parametrize(
    "content", [HELLO[:-1], b"\0\0\0\0", HELLO.replace(b"\x06", b"\x60"), HELLO.replace(b"\x02", b"\x7e")]
)
def test_damaged_bson_is_refused(tmp_path, content):
    with pytest.raises(DamagedDownloadError, match="BSON"):
        list(map(bson.elements, bson.read_documents(raw_file(tmp_path, content))))
