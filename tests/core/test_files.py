import pytest

from medalbench.core.files import DamagedFileError, NewerFormatError, open_atomically, read_record
from medalbench.core.text import printable


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    (tmp_path / "file").write_text("old")

    with pytest.raises(OSError, match="full"), open_atomically(tmp_path / "file") as file:
        file.write(b"half of the new")
        raise OSError("the disk is full")

    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


@pytest.mark.parametrize(
    ("content", "error"),
    [(b'{"format_version": 2}', NewerFormatError), (b'{"format_ver', DamagedFileError), (b"", DamagedFileError)],
)
def test_newer_and_damaged_records_are_told_apart(tmp_path, content, error):
    (tmp_path / "record.json").write_bytes(content)

    with pytest.raises(error, match=r"record\.json"):
        read_record(tmp_path / "record.json", dict, newest_version=1)


def test_control_characters_are_spelled_out():
    assert printable("a\x1b[2J\rb\n\té\u202e") == "a\\x1b[2J\\rb\n\té\\u202e"
