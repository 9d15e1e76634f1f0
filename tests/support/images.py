"""A small image made from this machine's own programs, since the tests reach no registry; and the engines to run it."""

import os
import re
import shutil
import signal
import subprocess
from contextlib import contextmanager, suppress
from pathlib import Path

from tests.support.needs import TOOLS, need, need_program
from tests.support.sandbox_processes import marked_processes, wait_until

IMAGE = "localhost/medalbench-test"
_PROGRAMS = "bash cat chmod cp dirname env grep head id ln ls mkdir mv rm seq setsid sh sleep stat touch tr true"
_OLD_LIBRARIES = ("libdl.so.2", "libpthread.so.0", "librt.so.1", "libutil.so.1")
# Rootless Podman then needs neither systemd nor any cgroup.
_PODMAN_SETTINGS = '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "none"\n'


def make_root_file_system(root):
    python = Path("/usr/bin/python3").resolve()
    need(python.exists(), "needs the system's python3")
    library = Path("/usr/lib", python.name)
    for folder in ("usr/bin", "usr/lib", "usr/lib64", "etc", "tmp", "var/tmp", "proc", "sys", "dev", "home/agent"):
        (root / folder).mkdir(parents=True)
    for name in ("bin", "lib", "lib64"):
        (root / name).symlink_to(f"usr/{name}")
    ignore = shutil.ignore_patterns("test", "config-*", "sitecustomize.py", "lib2to3", "idlelib", "tkinter")
    shutil.copytree(library, root / library.relative_to("/"), ignore=ignore)
    programs = {name: shutil.which(name) for name in _PROGRAMS.split()} | {"python3": python}
    for name, program in programs.items():
        shutil.copy(program, root / "usr/bin" / name)
    linked = subprocess.run(["ldd", *programs.values(), *library.glob("lib-dynload/*.so")], capture_output=True)
    libraries = set(map(Path, re.findall(r"(/\S+) \(0x", linked.stdout.decode())))
    # Conda's programs also ask for the parts that the C library has since taken in.
    libc = next(path for path in libraries if path.name == "libc.so.6")
    for path in libraries | {libc.with_name(name) for name in _OLD_LIBRARIES}:
        (root / path.relative_to("/")).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path.relative_to("/"))
    (root / "etc/passwd").write_text("root:x:0:0::/root:/bin/sh\n")
    (root / "etc/group").write_text("root:x:0:\n")
    (root / "etc/hosts").touch()
    (root / "home/agent/installed-by-the-image").write_text("from the image\n")
    (root / "home/instructions.txt").write_text("the image's own instructions\n")
    return root


def run_as(person, *command, **options):
    command = person.command(*command)
    done = subprocess.run(command, env=person.environment(), cwd="/", capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout.strip()


@contextmanager
def podman_image(person):
    need_program("podman")
    (person.folder / "run").mkdir(mode=0o700)
    (person.folder / "containers.conf").write_text(_PODMAN_SETTINGS)
    person.variables |= {
        "XDG_RUNTIME_DIR": str(person.folder / "run"),
        "CONTAINERS_CONF": str(person.folder / "containers.conf"),
    }
    root, archive = make_root_file_system(person.folder / "root"), person.folder / "root.tar"
    subprocess.run(["tar", "--owner=0", "--group=0", "-C", root, "-cf", archive, "."], check=True)
    person.own(person.folder)
    try:
        run_as(person, "podman", "import", "--change=ENV=FROM_THE_IMAGE=yes", archive, IMAGE)
        yield IMAGE
    finally:
        # Its clean-up runs in the background, and would make the next one anew.
        wait_until(lambda: not marked_processes(str(person.folder)))
        # Podman leaves a process that holds its namespaces, and writes down its id.
        with suppress(FileNotFoundError, ProcessLookupError):
            os.kill(int((person.folder / "run/libpod/tmp/pause.pid").read_text()), signal.SIGKILL)


@contextmanager
def docker_image(person):
    """Docker's own client, talking to Podman's compatible service in place of a daemon."""
    need_program("docker")
    with podman_image(person) as image:
        address = person.folder / "run/docker.sock"
        command = person.command("podman", "system", "service", "--time=0", f"unix://{address}")
        with subprocess.Popen(command, env=person.environment(), cwd="/") as service:
            try:
                wait_until(address.exists)
                person.variables["DOCKER_HOST"] = f"unix://{address}"
                yield image
            finally:
                service.terminate()


@contextmanager
def apptainer_image(person):
    person.variables["PATH"] = f"{os.environ['PATH']}:{TOOLS / 'apptainer/bin'}"
    need(shutil.which("apptainer", path=person.variables["PATH"]), "needs the program apptainer")
    root, image = make_root_file_system(person.folder / "root"), person.folder / "image.sif"
    (root / ".singularity.d/env").mkdir(parents=True)
    (root / ".singularity.d/env/50-test.sh").write_text("export FROM_THE_IMAGE=yes\n")
    person.own(person.folder)
    run_as(person, "apptainer", "build", "--mksquashfs-args=-noD -noF", image, root)
    yield str(image)


IMAGES = {"podman": podman_image, "docker": docker_image, "apptainer": apptainer_image}
