"""Memory and processes: what counts, who holds the limit, and what measuring costs."""

import json
import os
from pathlib import Path

import pytest

from medalbench.sandboxes import cgroups, meter, oci, workspace
from medalbench.sandboxes.bubblewrap import Bubblewrap
from medalbench.sandboxes.home import populate_workspace
from tests.support.needs import need_program
from tests.support.sandbox_processes import wait_until
from tests.support.sandboxes import fake_program, python, request_in, run_here

MIB = 2**20
FILL = "for start in range(0, len(held), 4096): held[start] = 1"
# Each holds 60 MiB.
HOLDERS = {
    "file in /dev/shm": "os.posix_fallocate(os.open('/dev/shm/a', os.O_CREAT | os.O_RDWR), 0, size)",
    "mapped file in /dev/shm": (
        f"file = open('/dev/shm/a', 'w+b'); file.truncate(size); held = mmap.mmap(file.fileno(), size)\n{FILL}"
    ),
    "shared mapping": f"held = mmap.mmap(-1, size)\n{FILL}",
    "memfd": "os.posix_fallocate(libc.memfd_create(b'a', 0), 0, size)",
    "mapped memfd": f"file = libc.memfd_create(b'a', 0); os.ftruncate(file, size); held = mmap.mmap(file, 0)\n{FILL}",
    "System V segment": (
        "libc.shmat.restype = ctypes.c_void_p; ctypes.memset(libc.shmat(libc.shmget(0, size, 0o600), 0, 0), 1, size)"
    ),
}


@pytest.fixture(autouse=True)
def bubblewrap():
    need_program("bwrap")


@pytest.mark.parametrize("holder", HOLDERS)
def test_shared_memory_counts_once(tmp_path, holder):
    start = "import ctypes, mmap, os, time\nlibc, size = ctypes.CDLL(None), 60 * 2**20"
    script = python(f"{start}\n{HOLDERS[holder]}\nopen('ready', 'w'); time.sleep(600)")
    request = request_in(tmp_path, script)

    with Bubblewrap().start(request) as handle:
        wait_until(lambda: (request.home / "ready").exists() or handle.wait(0))

        assert 60 * MIB < handle.measure().memory < 85 * MIB


def test_a_workspace_in_memory_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(meter, "is_in_memory", lambda _: True)

    assert run_here("bubblewrap", tmp_path, "head -c 30M /dev/zero > /tmp/a", memory=20 * MIB).exit.out_of_memory


def test_the_default_scratch_folder_is_on_a_disk(monkeypatch):
    assert workspace.is_in_memory(Path("/dev/shm").stat().st_dev)
    assert not workspace.is_in_memory(Path("/proc").stat().st_dev)
    monkeypatch.setattr(workspace, "is_in_memory", lambda _: True)
    monkeypatch.delenv("TMPDIR", raising=False)

    assert workspace.default_scratch() == Path("/var/tmp")


def test_the_cpu_time_of_processes_that_have_ended_counts(tmp_path):
    spin = "python -c 'import time\nwhile time.process_time() < 0.15: pass'"

    with Bubblewrap().start(request_in(tmp_path, f"{spin}; {spin}")) as handle:
        handle.wait()

    assert 0.25 < handle.load.cpu_seconds < 1


def test_an_idle_sandboxs_memory_is_not_counted_again(tmp_path, monkeypatch):
    with Bubblewrap().start(request_in(tmp_path, "exec sleep 600")) as handle:
        wait_until(lambda: handle._meter.is_idle and handle.measure().processes == 1)
        monkeypatch.setattr(handle._meter, "_count_memory", lambda _: 2**40)

        assert handle.wait(0.5) is None
        assert 0 < handle.load.memory < 2**30


def test_a_users_systemd_is_asked_for_a_scope(tmp_path, monkeypatch):
    """The stand-in is of an old version, and makes no control group. So nothing may be called enforced."""
    script = f"""echo "$@" >> {tmp_path}/asked; case "$*" in *OOMPolicy*) exit 1;; esac
        while [ "$1" != -- ]; do shift; done; shift; exec "$@" """
    fake_program(tmp_path / "bin", "systemd-run", script)
    (tmp_path / "systemd").mkdir()
    (tmp_path / "systemd/private").touch()
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(tmp_path))
    monkeypatch.delenv("SLURM_JOB_ID", raising=False)
    request = request_in(tmp_path, "echo ${XDG_RUNTIME_DIR-unset}", memory=100 * MIB, processes=10)

    with Bubblewrap().start(request) as handle:
        assert (handle.wait().code, request.log.read_text()) == (0, "unset\n")

    limits = f"--property=MemoryMax={164 * MIB} --property=MemorySwapMax=0 --property=TasksMax=74"
    assert (tmp_path / "asked").read_text().splitlines()[-1].startswith(f"--user --scope --quiet --collect {limits} --")
    assert "memory" not in handle.enforced
    monkeypatch.setenv("SLURM_JOB_ID", "7")
    assert cgroups.in_scope(request, ["bwrap"], {}) == (["bwrap"], {})


def test_only_a_limit_that_the_kernel_shows_for_the_sandbox_is_enforced(tmp_path, monkeypatch):
    (tmp_path / "memory.events").write_text("max 3\noom 0\noom_kill 0\n")
    own = {"memory": [(tmp_path / "memory.max", 164 * MIB)], "processes": [(tmp_path / "pids.max", 2048)]}
    monkeypatch.setattr(cgroups, "_limits_on", lambda process, name: [] if process == "self" else own[name])

    group = cgroups.ControlGroup(7, request_in(tmp_path, "", memory=100 * MIB, processes=10))

    assert (group.enforced, group.ran_out_of_memory()) == ({"memory"}, False)
    (tmp_path / "memory.events").write_text("max 9\noom 1\noom_kill 1\n")
    assert group.ran_out_of_memory()


@pytest.mark.parametrize(
    ("engine", "says", "can"),
    [
        (oci.Podman, "cpu memory pids", True),
        (oci.Podman, "", False),
        (oci.Docker, json.dumps({"MemoryLimit": True, "SwapLimit": True, "PidsLimit": True}), True),
        (oci.Docker, json.dumps({"MemoryLimit": False, "SwapLimit": True}), False),
    ],
)
def test_an_engine_gets_the_limits_that_it_can_hold(tmp_path, monkeypatch, engine, says, can):
    fake_program(tmp_path / "bin", engine.name, f"echo '{says}'")
    monkeypatch.setenv("PATH", f"{tmp_path / 'bin'}:{os.environ['PATH']}")
    request = request_in(tmp_path, "true", image="image", memory=100 * MIB, processes=10)
    populate_workspace(request)

    flags = [word for word in engine().launch_of(request).arguments if word.startswith(("--memory", "--pids"))]

    assert flags == ([f"--memory={164 * MIB}", f"--memory-swap={164 * MIB}", "--pids-limit=74"] if can else [])
