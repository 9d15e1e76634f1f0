"""Starting, watching and ending, which all back ends share."""

import os
import pty
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from medalbench.sandboxes.bubblewrap import Bubblewrap
from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.protocol import Mount, SandboxError
from tests.support.needs import need_program
from tests.support.sandbox_processes import marked_processes, new_mark, wait_until
from tests.support.sandboxes import python, request_in, run_here

# Forks, so that each of many hosts is at the point of starting a sandbox within milliseconds.
HOSTS_KILLED_EARLY = """
import os, signal, sys, time
from pathlib import Path
from medalbench.sandboxes import bubblewrap, home, protocol, session
folder, mark = Path(sys.argv[1]), sys.argv[2]
for number in range(24):
    request = protocol.Request(command=["sleep", mark], workspace=folder / str(number), data=folder, log=folder / "log")
    home.populate_workspace(request)
    launch = bubblewrap.launch_of(request)
    if not (host := os.fork()):
        session.Session(request, launch).wait()
    time.sleep(0.001 * 1.25**number)
    os.kill(host, signal.SIGKILL)
    os.waitpid(host, 0)
"""


@pytest.fixture(autouse=True)
def bubblewrap():
    need_program("bwrap")


def test_a_host_killed_at_any_moment_of_the_start_leaves_nothing(tmp_path):
    mark = new_mark()

    subprocess.run([sys.executable, "-c", HOSTS_KILLED_EARLY, tmp_path, mark], check=True)

    wait_until(lambda: not marked_processes(mark) and not marked_processes(str(tmp_path)))


def test_the_agent_outlives_the_thread_that_started_it(tmp_path):
    request = request_in(tmp_path, "until [ -e go ]; do sleep 0.01; done; exit 7")
    with ThreadPoolExecutor(1) as pool:
        handle = pool.submit(Bubblewrap().start, request).result()

    with handle:
        assert handle.wait(0.1) is None
        (request.home / "go").touch()
        assert handle.wait().code == handle.kill().code == 7


def test_a_failed_set_up_is_not_a_failed_agent(tmp_path):
    with pytest.raises(SandboxError, match=r"did not start: bwrap: .*absent"):
        run_here("bubblewrap", tmp_path / "ours", "true", mounts=[Mount(tmp_path / "absent", "/models")])

    assert run_here("bubblewrap", tmp_path / "theirs", "exit 1").exit.code == 1


def test_a_command_that_does_not_exist_is_the_agents_failure(tmp_path):
    ran = run_here("bubblewrap", tmp_path, "", command=["Rscrip"])

    assert (ran.exit.code, ran.output) == (127, "Cannot start Rscrip: No such file or directory\n")


@pytest.mark.parametrize("name", ["bubblewrap", "none"])
def test_a_sandbox_killed_from_outside_is_not_blamed_on_the_agent(tmp_path, name):
    mark = new_mark()
    request = request_in(tmp_path, f"touch ready; exec sleep {mark}")
    with sandbox_named(name).start(request) as handle:
        wait_until(lambda: (request.home / "ready").exists() and marked_processes(mark))
        marked_processes(mark)[0].parent().kill()

        with pytest.raises(SandboxError, match="ended from outside"):
            handle.wait()
    wait_until(lambda: not marked_processes(mark))


def test_orphans_are_reaped(tmp_path):
    script = "(sleep 0.01 & echo $! > pid); while [ -e /proc/$(cat pid) ]; do sleep 0.01; done"

    assert run_here("bubblewrap", tmp_path, script).exit.code == 0


def test_shared_pages_and_mapped_files_do_not_count_as_memory_many_times(tmp_path):
    code = """
import mmap, os, time
shared = b"x" * 40 * 2**20
with open("file", "w+b") as file:
    file.write(shared); file.write(shared); file.flush()
    mapped = mmap.mmap(file.fileno(), 0, prot=mmap.PROT_READ)
mapped.find(b"y")
os.fork(); os.fork()
open(f"ready-{os.getpid()}", "w").close()
time.sleep(600)"""
    request = request_in(tmp_path, python(code), memory=100 * 2**20)
    if "tmpfs" in subprocess.run(["stat", "-f", "-c%T", tmp_path], capture_output=True, text=True).stdout:
        pytest.skip("files are held in memory here")

    with Bubblewrap().start(request) as handle:
        wait_until(lambda: len(list(request.home.glob("ready-*"))) == 4)

        assert 40 * 2**20 < handle.measure().memory < 70 * 2**20
        assert handle.wait(0.3) is None


def test_a_long_log_keeps_its_start_and_its_end(tmp_path):
    ran = run_here("bubblewrap", tmp_path, "echo first; head -c 5000000 /dev/zero; echo last", max_log_size=2000)

    assert ran.output.startswith("first\n")
    assert ran.output.endswith("last\n")
    assert ran.output.count("\0") == 2000 - len("first\nlast\n")
    assert "[medalbench left out 4.77 MiB of output here]" in ran.output


def test_a_log_at_its_limit_is_whole(tmp_path):
    ran = run_here("bubblewrap", tmp_path, "seq 1000 1399", max_log_size=2000)

    assert ran.output.split() == [str(number) for number in range(1000, 1400)]


def test_a_full_disk_does_not_block_the_agent(tmp_path):
    (tmp_path / "output.log").symlink_to("/dev/full")

    assert run_here("bubblewrap", tmp_path, "head -c 1000000 /dev/zero").exit.code == 0


@pytest.mark.parametrize("name", ["bubblewrap", "none"])
def test_a_person_gets_the_terminal_and_ctrl_c_does_not_end_the_shell(tmp_path, name):
    code = (
        "import sys, pathlib, fcntl, termios\n"
        "fcntl.ioctl(0, termios.TIOCSCTTY, 0)\n"
        "from medalbench.sandboxes import choice, protocol\n"
        "folder = pathlib.Path(sys.argv[1])\n"
        "request = protocol.Request(command=['bash', '--norc'], workspace=folder / 'workspace', data=folder)\n"
        f"sys.exit(choice.sandbox_named({name!r}).start(request).wait().code)"
    )
    keyboard, terminal = pty.openpty()
    streams = dict.fromkeys(["stdin", "stdout", "stderr"], terminal)
    mark = new_mark()
    with subprocess.Popen([sys.executable, "-c", code, tmp_path], start_new_session=True, **streams) as host:
        try:
            os.write(keyboard, f"[ -t 0 ] && sleep {mark}\n".encode())
            wait_until(lambda: marked_processes(mark))
            os.write(keyboard, b"\x03")
            wait_until(lambda: not marked_processes(mark))
            os.write(keyboard, b"exit 4\n")

            assert host.wait(120) == 4
        finally:
            host.kill()
            os.close(keyboard)
            os.close(terminal)
