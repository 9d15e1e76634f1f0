"""What can be refused before a run starts."""

import os
import tempfile
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home
from medalbench.sandboxes.hardware import visible_gpus
from medalbench.sandboxes.home import HOME, PLACES, RUNTIME
from medalbench.sandboxes.programs import last_lines
from medalbench.sandboxes.protocol import Mount, Request, Sandbox, SandboxError
from medalbench.sandboxes.workspace import remove_workspace

# A mount may lie below these, but not on or above them.
_KEPT = ("/bin", "/etc", "/lib", "/lib64", "/sbin", "/tmp", "/usr", *(f"{HOME}/{name}" for name in PLACES.values()))
# Nor below these.
_CLOSED = ("/dev", "/proc", "/sys", RUNTIME, f"{HOME}/data", f"{HOME}/submission", f"{HOME}/.local")
_NO_CUDA = 3
# It asks the driver itself, so it needs no package and takes no memory on the GPU.
_CUDA_CHECK = f"""
import ctypes, sys
count = ctypes.c_int()
try:
    cuda = ctypes.CDLL("libcuda.so.1")
    code = cuda.cuInit(0) or cuda.cuDeviceGetCount(ctypes.byref(count))
    problem = "the driver gives error %d" % code if code else "" if count.value else "the driver finds no GPU"
except OSError as error:
    problem = str(error)
print(problem)
sys.exit({_NO_CUDA} if problem else 0)
"""


def parse_mount(text: str) -> Mount:
    """From `HOST:INSIDE`, or `HOST` for the same path inside. Docker's `:ro` may follow."""
    parts = text.removesuffix(":ro").split(":")
    if parts[-1] == "rw":
        raise UsageError(f"The mount {text} asks to be writable.", "Mounts are read-only; leave out `:rw`.")
    if len(parts) > 2 or not all(parts):
        raise UsageError(f"{text!r} is not a mount.", "Write it as HOST:INSIDE, like ~/models:/models.")
    host = Path(os.path.abspath(expand_home(parts[0])))  # noqa: PTH100
    if not (host.is_dir() or host.is_file()):
        raise UsageError(f"There is no file or folder {host} to mount.", "Check the path before the colon.")
    typed = parts[1] if len(parts) == 2 else str(host)
    if typed.startswith("~/"):
        typed = HOME + typed[1:]
    if not typed.startswith("/"):
        raise UsageError(f"The mount's inside path {typed} is relative.", f"Give it in full, like {HOME}/{typed}.")
    inside = PurePosixPath(os.path.normpath("/" + typed.lstrip("/")))
    for place in (*_KEPT, *_CLOSED):
        if PurePosixPath(place).is_relative_to(inside) or (place in _CLOSED and inside.is_relative_to(place)):
            raise UsageError(f"A mount at {inside} would get in the way of {place}.", "Choose a place like /models.")
    return Mount(host, str(inside))


def check_setup(
    sandbox: Sandbox,
    *,
    env: Path | None = None,
    image: str | None = None,
    mounts: Sequence[Mount] = (),
    gpus: bool = False,
    hidden: Sequence[Path] = (),
) -> None:
    """Start Python once with these settings, and CUDA with `gpus`, so that a run fails now and not in each attempt."""
    if image:
        sandbox.image_digest(image)
    places = [mount.inside for mount in mounts]
    if twice := next((place for place in places if places.count(place) > 1), None):
        raise UsageError(f"Two mounts are at {twice}.", "Give each a place of its own.")
    devices = [gpu.id for gpu in visible_gpus()[:1]] if gpus else []
    if gpus and not devices:
        raise UsageError("GPUs were asked for, and nvidia-smi lists none that may be used.", "Run: medalbench doctor")

    folder = Path(tempfile.mkdtemp(prefix="medalbench-check-"))
    try:
        (folder / "data").mkdir()
        log = folder / "output.log"
        request = Request(
            command=["python", "-c", _CUDA_CHECK if gpus and sandbox.isolated else ""],
            workspace=folder / "workspace",
            data=folder / "data",
            log=log,
            env=env,
            image=image,
            mounts=mounts,
            hidden=hidden,
            gpus=devices,
        )
        with sandbox.start(request) as handle:
            ended = handle.wait(300)
        if ended is None or ended.code:
            said = last_lines(log.read_text(errors="replace"))
            if ended and ended.code == _NO_CUDA:
                raise UsageError(
                    f"CUDA does not work in {sandbox.name}: {said}.",
                    "Check the driver with nvidia-smi. Docker needs the NVIDIA Container Toolkit, and Podman its CDI "
                    "file. Or leave out --gpus.",
                )
            raise UsageError(f"Python does not start in {sandbox.name}: {said}.", "Check --env and --image.")
    except SandboxError as error:
        raise UsageError(error.cause, error.next_step) from error
    finally:
        remove_workspace(folder)
