"""Many commands in one sandbox. Every back end is held to `exec` in test_contract.py."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.protocol import ExecResult
from tests.support.needs import need_program
from tests.support.sandbox_processes import marked_processes, new_mark, wait_until
from tests.support.sandboxes import request_in


@pytest.fixture(params=["bubblewrap", "none"], scope="module")
def handle(request, tmp_path_factory):
    need_program("bwrap")
    with sandbox_named(request.param).start(request_in(tmp_path_factory.mktemp("exec"), "", command=())) as handle:
        yield handle


def bash(handle, script, *arguments, **options):
    return handle.exec(["bash", "-c", script], *arguments, **options)


def test_streams_input_and_status_come_back(handle):
    content = os.urandom(300_000)

    assert bash(handle, "cat; echo oh >&2; exit 3", stdin=content) == ExecResult(3, content, b"oh\n")
    assert bash(handle, "kill -SEGV $$").code == 139
    assert handle.exec(["Rscrip"]) == ExecResult(127, b"", b"Cannot start Rscrip: No such file or directory\n")
    assert bash(handle, "head -1 /home/data/train.csv").stdout == b"id,y\n"


def test_a_background_process_outlives_its_command_and_may_go_on_printing(handle):
    started = bash(handle, "(until [ -e go ]; do sleep 0.01; done; seq 100000 && touch printed) & echo started")

    assert started == ExecResult(0, b"started\n")
    assert bash(handle, "touch go; until [ -e printed ]; do sleep 0.01; done", 60).code == 0


def test_a_command_that_times_out_ends_alone_with_its_children(handle):
    earlier, own = new_mark(), new_mark()
    bash(handle, f"sleep {earlier} &")

    result = bash(handle, f"echo so far; set -m; sleep {own} & wait", 1)

    assert (result.code, result.timed_out, result.stdout) == (137, True, b"so far\n")
    wait_until(lambda: not marked_processes(own))
    assert marked_processes(earlier)


def test_long_output_loses_its_middle_and_a_flood_ends_the_command(handle):
    long = bash(handle, "seq 100000", max_output=100)
    flood = handle.exec(["yes"], max_output=100)

    assert (long.code, long.truncated, long.stdout[:4], long.stdout[-7:]) == (0, True, b"1\n2\n", b"100000\n")
    assert (flood.code, flood.truncated, flood.timed_out, len(flood.stdout) < 200) == (137, True, False, True)


def test_commands_run_side_by_side(handle):
    script = "touch here-{0}; until [ $(ls here-* | wc -l) = 4 ]; do sleep 0.01; done; exit {0}"
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda code: bash(handle, script.format(code), 60).code, range(4))) == [0, 1, 2, 3]


def test_commands_leave_no_descriptor_behind(handle):
    def descriptors():
        return len(os.listdir("/proc/self/fd")), handle._launcher.num_fds() if os.geteuid() == 0 else 0  # noqa: PTH208

    before = descriptors()
    for _ in range(20):
        handle.exec(["true"])

    wait_until(lambda: all(now <= then for now, then in zip(descriptors(), before, strict=True)))


def test_the_end_of_the_sandbox_ends_a_command(tmp_path):
    need_program("bwrap")
    request = request_in(tmp_path, "until [ -e go ]; do sleep 0.01; done")
    with sandbox_named("bubblewrap").start(request) as handle:
        assert bash(handle, "touch go; sleep 600").code == handle.exec(["true"]).code == 137
        assert handle.wait().code == 0
