"""Running a script in a sandbox, as root or as an ordinary user."""

import os
import pickle
import socket
import subprocess
import sys
import tempfile
import threading
import zipfile
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import dataclass
from pathlib import Path

import pytest

from medalbench.sandboxes.choice import sandbox_named
from medalbench.sandboxes.protocol import Exit, Request
from tests.support.images import IMAGES
from tests.support.needs import need_program
from tests.support.users import user

# Rootful engines are left out: they would make cgroups on the machine that runs the tests.
CONTAINERS = [pytest.param((name, "ordinary"), id=name, marks=pytest.mark.system) for name in IMAGES]
ISOLATING = [
    pytest.param(("bubblewrap", "root"), id="bubblewrap-root"),
    pytest.param(("bubblewrap", "ordinary"), id="bubblewrap-ordinary"),
    *CONTAINERS,
]
UNISOLATED = pytest.param(("none", "ordinary"), id="none")


@dataclass
class Ran:
    request: Request
    exit: Exit
    gaps: dict
    limits: dict
    results: tuple = ()

    @property
    def output(self):
        return self.request.log.read_text()


class Rig:
    """One back end and one user."""

    def __init__(self, name, person, image):
        self.name, self.person, self.image = name, person, image

    def folder(self):
        """A new folder with prepared data in `data/public`, and answers beside it."""
        folder = Path(tempfile.mkdtemp(dir=self.person.folder))
        lay_data(folder)
        return folder

    def launch(self, script, folder=None, *, kill_at=None, commands=(), host_variables=None, **settings):
        folder = folder or self.folder()
        request = request_in(folder, script, image=self.image, **settings)
        self.person.own(folder)
        host = subprocess.Popen(
            self.person.command(sys.executable, "-P", Path(__file__).with_name("sandbox_host.py")),
            env=self.person.environment(**host_variables or {}),
            cwd=folder,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
        )
        with host.stdin:
            pickle.dump((self.name, request, kill_at, commands), host.stdin)
        return host, request

    def run(self, script, folder=None, **settings):
        """Run it to its end, or until it makes the file `kill_at` in its home."""
        host, request = self.launch(script, folder, **settings)
        try:
            ended, gaps, limits, results = pickle.load(host.stdout)
        finally:
            host.kill()
            host.wait()
            host.stdout.close()
        if isinstance(ended, Exception):
            raise ended
        return Ran(request, ended, gaps, limits, results)


@contextmanager
def rig_of(name, kind):
    if name == "bubblewrap":
        need_program("bwrap")
    with user(kind) as person, IMAGES[name](person) if name in IMAGES else nullcontext() as image:
        yield Rig(name, person, image)


def lay_data(folder):
    files = {"public/train.csv": "id,y\n1,0\n", "public/images/1.png": "png", "private/answers.csv": "ANSWERS\n"}
    for name, content in files.items():
        (folder / "data" / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / "data" / name).write_text(content)


def request_in(folder, script, **settings):
    if not (folder / "data").exists():
        lay_data(folder)
    usual = {"workspace": folder / "workspace", "data": folder / "data/public", "log": folder / "output.log"}
    return Request(**{"command": ["bash", "-c", script], **usual, **settings})


def python(code):
    """A shell command that runs Python code."""
    return f"python - <<'END'\n{code}\nEND\n"


@contextmanager
def shouting_server(path):
    """A Unix socket that answers each connection with all that it got, in upper case."""

    def serve():
        with suppress(OSError):
            while True:
                with server.accept()[0] as client, client.makefile("rb") as stream:
                    client.sendall(stream.read().upper())

    with socket.socket(socket.AF_UNIX) as server:
        folder = os.open(path.parent, os.O_PATH)
        server.bind(f"/proc/self/fd/{folder}/{path.name}")
        os.close(folder)
        server.listen()
        threading.Thread(target=serve, daemon=True).start()
        yield path
        server.shutdown(socket.SHUT_RDWR)


def run_here(name, folder, script, **settings):
    """Run a script from this process, which is quicker than a rig."""
    if name == "bubblewrap":
        need_program("bwrap")
    sandbox, request = sandbox_named(name), request_in(folder, script, **settings)
    with sandbox.start(request) as handle:
        return Ran(request, handle.wait(), sandbox.gaps, sandbox.limits)


def write_wheel(folder, name, version):
    """A package whose one module knows its version."""
    path, info = folder / f"{name}-{version}-py3-none-any.whl", f"{name}-{version}.dist-info"
    folder.mkdir(exist_ok=True)
    with zipfile.ZipFile(path, "w") as wheel:
        wheel.writestr(f"{name}.py", f"VERSION = {version!r}\n")
        wheel.writestr(f"{info}/METADATA", f"Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")
        wheel.writestr(f"{info}/WHEEL", "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n")
        wheel.writestr(f"{info}/RECORD", f"{name}.py,,\n")
    return path


def fake_program(folder, name, script):
    """Stands for a program that needs hardware or a daemon. Put `folder` on PATH."""
    folder.mkdir(exist_ok=True)
    (folder / name).write_text(f"#!/bin/sh\n{script}\n")
    (folder / name).chmod(0o755)
