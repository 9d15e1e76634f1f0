"""The default sandbox: the host's system folders and one Python environment, read-only, in namespaces of their own."""

import os
import re
import shutil
import sys
from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.sandboxes.environment import find_environment
from medalbench.sandboxes.gaps import gaps
from medalbench.sandboxes.hardware import cuda_names, device_files
from medalbench.sandboxes.home import LAUNCHER, RUNTIME, SYSTEM_PATH, populate_workspace
from medalbench.sandboxes.layout import Bind, lay_out
from medalbench.sandboxes.namespaces import why_no_namespaces
from medalbench.sandboxes.programs import run_program
from medalbench.sandboxes.protocol import Enforcement, Handle, Request
from medalbench.sandboxes.session import Launch, Session

_TOP_FOLDERS = [Path("/", name) for name in ("usr", "bin", "sbin", "lib", "lib32", "lib64", "libx32")]
# Piece by piece, because the agent can read whatever its user can.
_SETTINGS = (
    "alternatives", "fonts", "java*", "ld.so.*", "localtime", "matplotlibrc", "mime.types", "OpenCL", "os-release",
    "pki/ca-trust", "pki/tls/cert*", "protocols", "python3*", "R", "services", "ssl/cert*", "ssl/openssl.cnf",
    "ca-certificates/extracted", "terminfo",
)  # fmt: skip
_OWN_SETTINGS = ("passwd", "group", "hosts", "nsswitch.conf")
_CPU_FACTS = ("devices/system/cpu", "devices/system/node")
_GPU_FACTS = ("bus", "class", "devices", "module")
_NAMESPACES = (
    "--unshare-all", "--unshare-user", "--uid", "1000", "--gid", "1000", "--cap-drop", "ALL",
    "--as-pid-1", "--hostname", "sandbox",
)  # fmt: skip
_CONDA = Path("/opt/conda")


class Bubblewrap:
    name = "bubblewrap"
    isolated = True

    @property
    def gaps(self) -> Mapping[str, str]:
        too_old = {"user-namespaces": "--disable-userns", "shm-size": "--size"}
        lacking = [gap for gap, option in too_old.items() if not _has_option(option)]
        return gaps("cores", "memory-burst", "host-paths", "root", *lacking)

    @property
    def limits(self) -> Mapping[str, Enforcement]:
        shm_size: Enforcement = "enforced" if _has_option("--size") else "advisory"
        return {
            "cpus": "advisory",
            "memory": "sampled",
            "processes": "sampled",
            "gpus": "enforced",
            "shm_size": shm_size,
        }

    def problem(self) -> MedalbenchError | None:
        if sys.platform != "linux":
            return MedalbenchError("Sandboxes need Linux.", "Use a Linux machine, a virtual one, or WSL 2.")
        if not (program := shutil.which("bwrap")):
            return MedalbenchError(
                "bubblewrap is not installed.",
                "Install it with `sudo apt install bubblewrap`, or without root with "
                "`conda install -c conda-forge bubblewrap`.",
            )
        trial = [program, *_confinement(), "--ro-bind", "/", "/", "--proc", "/proc", "--dev", "/dev", program]
        _, failure = run_program(*trial, "--version")
        return why_no_namespaces("bubblewrap", failure) if failure else None

    def image_digest(self, image: str) -> str:
        raise UsageError(f"bubblewrap cannot run the image {image}.", "Add --sandbox podman, docker or apptainer.")

    def start(self, request: Request) -> Handle:
        populate_workspace(request)
        return Session(request, launch_of(request))


def launch_of(request: Request) -> Launch:
    environment = find_environment(request.env)
    system = [folder for folder in _TOP_FOLDERS if folder.exists()]
    parts = [part for part in environment.parts if not any(map(part.is_relative_to, system))]
    settings = [path for pattern in _SETTINGS for path in Path("/etc").glob(pattern) if path.exists()]
    facts = [path for name in (_GPU_FACTS if request.gpus else _CPU_FACTS) if (path := Path("/sys", name)).exists()]
    binds = lay_out(request, [*(folder for folder in system if not folder.is_symlink()), *settings, *facts, *parts])

    arguments = [shutil.which("bwrap") or "bwrap", *_confinement(), *_kernel_folders(request)]
    for link in filter(Path.is_symlink, system):
        arguments += ["--symlink", str(link.readlink()), str(link)]
    arguments += _substitutes(binds)
    for bind in binds:
        arguments += ["--bind" if bind.writable else "--ro-bind", str(bind.host), str(bind.inside)]
    arguments += ["--remount-ro", "/", "--chdir", RUNTIME, "--", str(environment.python), *LAUNCHER]
    variables = {"PATH": SYSTEM_PATH, "CUDA_VISIBLE_DEVICES": cuda_names(request.gpus)}
    # Bubblewrap itself gets no variables, or /proc/1/environ might show them.
    return Launch(
        arguments=arguments, variables=variables, environment=environment, counts_own_processes=_counts_by_namespace()
    )


def _counts_by_namespace() -> bool:
    """Before Linux 5.14, `ulimit -u` counts all the user's processes on the machine."""
    return [int(number) for number in re.findall(r"\d+", os.uname().release)[:2]] >= [5, 14]


def _confinement() -> list[str]:
    return [*_NAMESPACES, *(["--disable-userns"] if _has_option("--disable-userns") else [])]


def _kernel_folders(request: Request) -> Iterator[str]:
    yield from ("--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys", "--dev", "/dev")
    for device in device_files(request.gpus):
        yield from ("--dev-bind", str(device), str(device))
    if _has_option("--size"):
        yield from ("--size", str(request.shm_size))
    yield from ("--tmpfs", "/dev/shm", "--remount-ro", "/dev")


def _substitutes(binds: list[Bind]) -> Iterator[str]:
    """What programs expect of a machine, made up so that nothing of the host's shows."""
    for name in _OWN_SETTINGS:
        yield from ("--symlink", f"{RUNTIME}/inside/etc/{name}", f"/etc/{name}")
    yield from ("--symlink", "/tmp", "/var/tmp")
    if not any(bind.inside.is_relative_to(_CONDA) or _CONDA.is_relative_to(bind.inside) for bind in binds):
        for name in ("bin", "etc"):
            yield from ("--symlink", f"{RUNTIME}/inside/conda/{name}", f"{_CONDA}/{name}")
        yield from ("--symlink", "/home/.local", f"{_CONDA}/envs/agent")


def _has_option(option: str) -> bool:
    program = shutil.which("bwrap")
    return program is not None and option in _help_words(program)


@cache
def _help_words(program: str) -> list[str]:
    return run_program(program, "--help")[0].split()
