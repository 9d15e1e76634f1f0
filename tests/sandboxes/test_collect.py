import os
import stat
import subprocess
import sys

import pytest

from medalbench.sandboxes.collect import RefusedFileError, take_file, take_tree
from medalbench.sandboxes.workspace import disk_usage, remove_workspace
from tests.support.users import user

NAME = "submission/submission.csv"
SWAP_FOR_EVER = """
import ctypes, sys
while True:
    ctypes.CDLL(None).renameat2(-100, sys.argv[1].encode(), -100, sys.argv[2].encode(), 2)
"""


@pytest.fixture
def home(tmp_path):
    (tmp_path / "home/submission").mkdir(parents=True)
    (tmp_path / "private").mkdir()
    (tmp_path / "private/submission.csv").write_text("ANSWERS")
    return tmp_path / "home"


def nest(folder, depth):
    descriptor = os.open(folder, os.O_RDONLY)
    for _ in range(depth):
        os.mkdir("deeper", dir_fd=descriptor)
        inner = os.open("deeper", os.O_RDONLY, dir_fd=descriptor)
        os.close(descriptor)
        descriptor = inner
    os.close(descriptor)


def test_a_file_is_copied_without_its_mode(home, tmp_path):
    (home / NAME).write_text("rows")
    (home / NAME).chmod(0o6777)

    assert take_file(home, NAME, tmp_path / "kept/copy.csv", max_size=4)

    assert (tmp_path / "kept/copy.csv").read_text() == "rows"
    assert not (tmp_path / "kept/copy.csv").stat().st_mode & (stat.S_ISUID | stat.S_ISGID | 0o111)


@pytest.mark.parametrize("name", [NAME, "absent/submission.csv"])
def test_an_absent_file_is_no_error(home, tmp_path, name):
    assert not take_file(home, name, tmp_path / "copy.csv", max_size=4)
    assert not (tmp_path / "copy.csv").exists()


def sparse(path):
    with path.open("wb") as file:
        file.truncate(2**40)


@pytest.mark.parametrize(
    ("make", "reason"),
    [
        (lambda path: path.symlink_to("../../private/submission.csv"), "submission.csv is a link, not a regular file"),
        (lambda path: path.symlink_to("nowhere"), "is a link"),
        (os.mkfifo, "is a pipe"),
        (lambda path: os.mknod(path, stat.S_IFSOCK), "is a socket"),
        (os.mkdir, "is a folder"),
        (sparse, "is 1 TiB, over the 1 MiB"),
        (
            lambda path: (path.parent.rmdir(), path.parent.symlink_to("../private")),
            "submission is a link, not a folder",
        ),
        (lambda path: (path.parent.rmdir(), path.parent.touch()), "submission is a file, not a folder"),
    ],
)
def test_anything_else_is_refused_with_its_reason(home, tmp_path, make, reason):
    make(home / NAME)

    with pytest.raises(RefusedFileError, match=reason):
        take_file(home, NAME, tmp_path / "copy.csv", max_size=2**20)
    assert not (tmp_path / "copy.csv").exists()


@pytest.mark.parametrize("swapped", [NAME, "submission"])
def test_a_link_that_is_swapped_in_is_never_followed(home, tmp_path, swapped):
    (home / NAME).write_text("honest")
    (home / "link").symlink_to(tmp_path / swapped.replace("submission", "private", 1))
    copy, seen = tmp_path / "copy/submission.csv", {"honest": 0, "refused": 0}

    with subprocess.Popen([sys.executable, "-c", SWAP_FOR_EVER, home / swapped, home / "link"]) as agent:
        try:
            while min(seen.values()) < 50:
                assert agent.poll() is None
                copy.unlink(missing_ok=True)
                take_tree(home, "submission", copy.parent)
                seen[copy.read_text() if copy.exists() else "refused"] += 1
        finally:
            agent.kill()


def test_a_tree_keeps_regular_files_and_names_the_rest(home, tmp_path):
    (home / "code/lib").mkdir(parents=True)
    (home / "code/lib/model.py").write_text("model")
    (home / "code/train.py").write_text("train")
    (home / "code/answers").symlink_to(tmp_path / "private")
    os.mkfifo(bytes(home / "code") + b"/\xff")
    sparse(home / "code/a-checkpoint")

    taken = take_tree(home, "code", tmp_path / "kept")

    assert sorted(path.name for path in (tmp_path / "kept").rglob("*")) == ["lib", "model.py", "train.py"]
    assert (taken.files, taken.size) == (2, 10)
    assert sorted(taken.left) == [
        "code/\\xff is a pipe, not a regular file.",
        "code/a-checkpoint is 1 TiB, over the 1 GiB that can be kept.",
        "code/answers is a link, not a regular file.",
    ]


def test_a_large_file_does_not_crowd_out_small_ones(home, tmp_path):
    (home / "code/src").mkdir(parents=True)
    (home / "code/a.bin").write_bytes(b"x" * 100)
    (home / "code/src/train.py").write_text("train")

    taken = take_tree(home, "code", tmp_path / "kept", max_size=100)

    assert [path.name for path in (tmp_path / "kept").rglob("*.*")] == ["train.py"]
    assert taken.size == 5


def test_count_and_depth_are_bounded(home, tmp_path):
    for number in range(30):
        (home / f"submission/{number}").touch()
    (home / "code").mkdir()
    nest(home / "code", 10)
    for depth in (3, 4):
        (home / "code" / ("deeper/" * depth) / "file").touch()

    crowded = take_tree(home, "submission", tmp_path / "crowded", max_entries=10)
    deep = take_tree(home, "code", tmp_path / "deep", max_depth=3)

    assert (crowded.files, crowded.left) == (10, ["submission holds more than the 10 entries that can be kept."])
    assert deep.files == 1
    assert deep.left == ["code/deeper/deeper/deeper/deeper lies more than 3 folders deep."]


def test_an_ordinary_user_takes_and_removes_what_the_agent_locked():
    with user("ordinary") as person:
        home = person.folder / "home"
        (home / "submission").mkdir(parents=True)
        (home / NAME).write_text("rows")
        person.own(home)
        for path in (home / NAME, home / "submission", home):
            path.chmod(0)
        code = (
            "from pathlib import Path; from medalbench.sandboxes import collect, workspace\n"
            f"collect.take_file(Path('home'), {NAME!r}, Path('copy'), max_size=9)\n"
            "Path('home/submission').chmod(0); workspace.remove_workspace(Path('home'))"
        )

        subprocess.run(person.command(sys.executable, "-c", code), cwd=person.folder, check=True)

        assert ((person.folder / "copy").read_text(), home.exists()) == ("rows", False)


def test_a_workspace_of_any_depth_is_measured_and_removed_without_following_links(home, tmp_path):
    nest(home, 1100)
    (home / "link").symlink_to(tmp_path / "private")
    sparse(home / "sparse")
    before = disk_usage(home)
    (home / NAME).write_bytes(os.urandom(2**20))
    (tmp_path / "private/large").write_bytes(os.urandom(2**20))

    assert before < 2**30
    assert disk_usage(home) - before == pytest.approx(2**20, rel=0.1)
    remove_workspace(home)
    remove_workspace(home)
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["large", "private", "submission.csv"]


def test_a_sparse_file_is_not_written_out(tmp_path):
    with (tmp_path / "holes").open("wb") as file:
        file.truncate(2**27)

    with pytest.raises(RefusedFileError, match="sparse"):
        take_file(tmp_path, "holes", tmp_path / "copy", max_size=2**30)
