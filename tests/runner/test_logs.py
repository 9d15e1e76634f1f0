import io

import pytest

from medalbench.store.logs import PIECE_BYTES, last_lines, pieces, render
from tests.support.cli import call
from tests.support.running import ID, Gate, arguments, in_background
from tests.support.runs import write_attempt, write_run
from tests.support.sandbox_processes import wait_until


@pytest.mark.parametrize(
    ("output", "shown"),
    [
        ("10%\r100%\r\ndone", "100%\ndone"),
        ("loading data\rok\x1b[K\n", "ok\n"),
        ("a long line\rshort\n", "shortg line\n"),
        ("1/3\b\b\b3/3\n", "3/3\n"),
        ("outer 1\ninner 1\x1b[A\router 2\n\rinner 2\n", "outer 2\ninner 2\n"),
        ("one\ntwo\n\x1b[1A\x1b[2K\x1b[1A\x1b[2Kthree\n", "three\n\n"),
        ("\x1b[1;32mgreen\x1b[0m\x1b[?25l\x1b]0;title\x07\0", "green"),
        ("\x1b[99A\x1b[9999Bx\x1bZ\u202e", "x\\x1bZ\\u202e"),
    ],
)
def test_output_is_shown_as_a_terminal_leaves_it(output, shown):
    assert render(output.encode()) == shown


def test_a_progress_bar_of_megabytes_is_one_line(tmp_path):
    log = b"before\n" + b"".join(b"\r%7d" % step for step in range(PIECE_BYTES // 2)) + b"\nafter"
    *whole, last = pieces(io.BytesIO(log))
    lines = ["before", f"{PIECE_BYTES // 2 - 1:7}", "after"]
    assert ("".join(piece.lines for piece in whole) + last.unfinished).split("\n") == lines
    (tmp_path / "log").write_bytes(log)
    assert last_lines(tmp_path / "log", 3) == lines


def test_logs_prints_the_output_or_says_why_there_is_none(tmp_path):
    write_run(tmp_path, {"a": [None, "gold", None]})
    write_attempt(tmp_path, "a", 0, "gold", files={"output.log": "\x1b[32m1%\r100%\x1b[0m\nno line end"})
    assert call("logs", tmp_path, "a/seed-0").stdout == "100%\nno line end\n"
    assert "There is no output" in call("logs", tmp_path, "a/seed-1").stderr
    assert "has not begun" in call("logs", tmp_path, "a/seed-2", "--follow").stderr
    assert "a/seed-0" in call("logs", tmp_path, "a/seed0").stderr


@pytest.mark.slow
def test_follow_prints_lines_as_they_come_and_ends_with_the_attempt(tmp_path):
    out, gate = tmp_path / "run", Gate(tmp_path)
    with in_background(*arguments(out, f"{gate.wait}; echo last", *gate.flags)):
        gate.await_agents(out, 0)
        with in_background("logs", out, f"{ID}/seed-0", "--follow") as follower:
            wait_until(lambda: follower.said() == "waiting\n")
            gate.open()
            assert follower.wait(120) == 0
            assert follower.said().startswith(f"waiting\nlast\n{ID}/seed-0: finished")
