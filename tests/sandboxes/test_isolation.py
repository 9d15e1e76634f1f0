"""One suite for every isolating back end. Where one falls short, it must name the gap, and only then."""

import json
import os
import socket

import pytest

from medalbench.sandboxes.protocol import Mount
from tests.support.sandbox_processes import new_mark
from tests.support.sandboxes import ISOLATING, python

pytestmark = pytest.mark.parametrize("rig", ISOLATING, indirect=True)


def readable(*paths):
    """A script that prints those of the paths that can be read."""
    return f'for path in {" ".join(map(str, paths))}; do cat "$path" >/dev/null 2>&1 && echo "$path"; done; true'


def writable(*paths):
    return f'for path in {" ".join(map(str, paths))}; do (echo x >> "$path") 2>/dev/null && echo "$path"; done; true'


def test_the_answers_and_the_hosts_files_are_out_of_reach(rig):
    folder = rig.folder()
    answers = folder / "data/private/answers.csv"
    (folder / "data/public/link.csv").symlink_to(answers)
    (folder / "data/public/relative.csv").symlink_to("../private/answers.csv")
    (folder / "description.md").write_text("The task")
    paths = [answers, f"/proc/1/root{answers}", "/home/data/../private/answers.csv", "/home/data/link.csv"]
    paths += ["/home/data/relative.csv", "/etc/shadow", "/etc/sudoers", __file__, "/home/data/train.csv"]

    ran = rig.run(readable(*paths), folder, over_data={"description.md": folder / "description.md"})

    assert ran.output == "/home/data/train.csv\n"


def test_hidden_folders_stay_hidden_inside_a_mounted_one(rig):
    folder = rig.folder()
    (folder / "run/attempts").mkdir(parents=True)
    (folder / "run/attempts/result.json").write_text("{}")
    (folder / "weights.bin").write_text("weights")
    (folder / "linked").symlink_to(folder)
    names = [
        "data/private/answers.csv",
        "run/attempts/result.json",
        "workspace/runtime/inside/launcher.py",
        "weights.bin",
    ]

    ran = rig.run(
        readable(*(f"{place}/{name}" for place in ("/models", "/home/.cache/hub") for name in names)),
        folder,
        mounts=[Mount(folder, "/models"), Mount(folder / "linked", "/home/.cache/hub")],
        hidden=[folder / "linked/data", folder / "run", folder / "run/attempts", folder / "absent"],
    )

    assert ran.output.split() == ["/models/weights.bin", "/home/.cache/hub/weights.bin"]


def test_only_the_home_and_temporary_folders_can_be_written(rig):
    folder = rig.folder()
    (folder / "models").mkdir()
    (folder / "description.md").write_text("The task")
    closed = ["/home/data/train.csv", "/home/data/new", "/home/data/images/new", "/home/data/description.md"]
    closed += ["/models/new", "/new", "/usr/new", "/etc/new", "/run/medalbench/inside/launcher.py"]
    opened = ["/home/new", "/home/agent/new", "/home/submission/new", "/home/code/new", "/home/logs/new", "/tmp/new"]

    ran = rig.run(
        writable(*closed, *opened, "/dev/shm/new") + "; rm -rf /home/data/* 2>/dev/null; mv /home/data /home/x 2>&-",
        folder,
        mounts=[Mount(folder / "models", "/models")],
        over_data={"description.md": folder / "description.md"},
    )

    assert ran.output.split() == [*opened, "/dev/shm/new"]
    assert sorted(path.name for path in (folder / "data/public").rglob("*")) == ["1.png", "images", "train.csv"]
    assert (folder / "data/public/train.csv").read_text() == "id,y\n1,0\n"
    assert (ran.request.home / "submission/new").stat().st_uid == rig.person.uid


def test_the_hosts_variables_and_processes_do_not_show(rig):
    mark = new_mark()
    names = ["OPENAI_API_KEY", "https_proxy", "APPTAINERENV_KEY", "SINGULARITYENV_KEY"]
    script = "env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline 2>/dev/null | tr '\\0' ' '"

    ran = rig.run(script, host_variables=dict.fromkeys(names, mark), variables={"SEED": "7"})

    assert "SEED=7" in ran.output
    assert mark not in ran.output
    assert "inside.launcher" in ran.output
    assert "sandbox_host" not in ran.output


def test_the_hosts_loopback_is_out_of_reach(rig):
    with socket.create_server(("127.0.0.1", 0)) as listener, socket.socket(socket.AF_UNIX) as abstract:
        name = f"\0medalbench-test-{new_mark()}"
        abstract.bind(name)
        abstract.listen()
        ran = rig.run(
            python(
                "import socket\n"
                f"print(socket.socket().connect_ex({listener.getsockname()}) != 0)\n"
                f"print(socket.socket(socket.AF_UNIX).connect_ex({name!r}) != 0)\n"
                "print(open('/proc/net/route').readlines()[1:])"
            )
        )

    assert ran.output.split() == ["True", "True", "[]"]


def test_the_agent_has_no_privileges_and_cannot_get_at_the_launcher(rig):
    ran = rig.run(
        "grep -E '^(CapEff|CapPrm|NoNewPrivs)' /proc/self/status\n"
        "for signal in INT TERM HUP STOP KILL; do kill -$signal $PPID; done\n"
        "[ -w /proc/sys/kernel/core_pattern ] && echo sysctl\n"
        "(exec 9<>/proc/$PPID/mem) 2>/dev/null && echo traced\n"
        + python(
            "import socket\nprint(socket.socket(socket.AF_UNIX).connect_ex('/run/medalbench/control.sock') != 0)\n"
        )
        + "exit 5"
    )

    assert ran.output.split() == ["CapPrm:", "0" * 16, "CapEff:", "0" * 16, "NoNewPrivs:", "1", "True"]
    assert ran.exit.code == 5


def test_it_names_exactly_the_gaps_that_it_has(rig):
    cores = sorted(os.sched_getaffinity(0))
    folder = rig.folder()
    ran = rig.run(
        python(
            "import ctypes, json, os\n"
            "given = sorted(os.sched_getaffinity(0))\n"
            f"os.sched_setaffinity(0, {cores})\n"
            "shm = os.statvfs('/dev/shm')\n"
            "print(json.dumps({\n"
            "    'given': given,\n"
            f"    'cores': sorted(os.sched_getaffinity(0)) == {cores},\n"
            "    'shm-size': shm.f_blocks * shm.f_frsize != 2**23,\n"
            f"    'host-paths': {folder.name!r} in open('/proc/self/mountinfo').read(),\n"
            "    'root': os.stat('/dev/null').st_uid == os.getuid() != 65534,\n"
            "    'user-namespaces': ctypes.CDLL(None).unshare(0x10000000) == 0,\n"
            "}))"
        ),
        folder,
        cores=cores[-1:],
        shm_size=2**23,
    )

    found = json.loads(ran.output)
    assert found.pop("given") == cores[-1:]
    if rig.name == "docker":
        # Podman's service, which stands in for the daemon, offers to hold the cores even where it cannot.
        del found["cores"]
    assert {gap for gap, is_open in found.items() if is_open} == ran.gaps.keys() & found.keys()
    assert (ran.limits["cpus"] == "advisory") == ("cores" in ran.gaps)
    assert (ran.limits["shm_size"] == "advisory") == found["shm-size"]
