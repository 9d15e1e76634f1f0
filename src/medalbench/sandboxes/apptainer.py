"""Apptainer, which clusters have where they allow nothing else."""

import hashlib
import os
import shutil
from collections.abc import Iterable, Mapping
from functools import cache
from pathlib import Path, PurePosixPath

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import expand_home, file_digest
from medalbench.sandboxes.containers import environment_in_image, home_copy, launcher_script, mount_options
from medalbench.sandboxes.gaps import gaps
from medalbench.sandboxes.hardware import cuda_names
from medalbench.sandboxes.home import RUNTIME, populate_workspace, runtime_dir
from medalbench.sandboxes.layout import Bind, lay_out
from medalbench.sandboxes.namespaces import why_no_namespaces
from medalbench.sandboxes.programs import run_program
from medalbench.sandboxes.protocol import Enforcement, Handle, Request, SandboxError
from medalbench.sandboxes.session import Launch, Session

# By default Apptainer shares the home, the network, and whichever of the cluster's file systems the site has listed.
_CONFINEMENT = (
    "--containall", "--no-init", "--no-eval", "--no-privs", "--net", "--network=none", "--hostname=sandbox",
    "--no-mount=home,cwd,tmp,hostfs,bind-paths",
)  # fmt: skip
# Its other variables can add mounts and pass values in.
_PASSED_ON = ("PATH", "HOME", "LD_LIBRARY_PATH", "TMPDIR", "APPTAINER_TMPDIR", "APPTAINER_CACHEDIR")
_GET_AN_IMAGE = "Give --image a .sif file; docs/sandboxes.md says how to make one."


class Apptainer:
    name = "apptainer"
    isolated = True

    @property
    def gaps(self) -> Mapping[str, str]:
        return gaps("cores", "memory-burst", "host-paths", "root", "user-namespaces", "shm-size", "gpus")

    @property
    def limits(self) -> Mapping[str, Enforcement]:
        return {
            "cpus": "advisory",
            "memory": "sampled",
            "processes": "sampled",
            "gpus": "advisory",
            "shm_size": "advisory",
        }

    def problem(self) -> MedalbenchError | None:
        if not shutil.which("apptainer"):
            return MedalbenchError(
                "Apptainer is not installed.",
                "Try `module load apptainer`, or install it with `conda install -c conda-forge apptainer`.",
            )
        _, failure = run_program("apptainer", "version")
        return why_no_namespaces("Apptainer", failure) if failure else None

    def image_digest(self, image: str) -> str:
        path = _image_path(image)
        if path.is_dir():
            return f"sha256:{_folder_digest(path)}"
        return f"sha256:{_file_digest(path, path.stat().st_size, path.stat().st_ctime_ns)}"

    def start(self, request: Request) -> Handle:
        populate_workspace(request)
        launch = launch_of(request)
        _, failure = run_program(*_exec(request, *home_copy(request)), variables=launch.host_variables, timeout=900)
        if failure:
            raise SandboxError(f"The sandbox did not start: {failure}.", "Run: medalbench doctor")
        return Session(request, launch)


def launch_of(request: Request) -> Launch:
    environment = environment_in_image(request)
    binds = lay_out(request, environment.parts if environment else ())
    # Without the site's mounts there is no hosts file, and so no `localhost`.
    binds.append(Bind(runtime_dir(request).resolve() / "inside/etc/hosts", PurePosixPath("/etc/hosts")))
    options = [f"--pwd={RUNTIME}", *(["--nv"] if request.gpus else [])]
    devices = cuda_names(request.gpus)
    passed_on = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    return Launch(
        arguments=_exec(request, binds, launcher_script(environment), options),
        # A site that uses nvidia-container-cli picks the GPUs by this variable.
        host_variables=passed_on | ({"NVIDIA_VISIBLE_DEVICES": devices} if devices else {}),
        variables={"CUDA_VISIBLE_DEVICES": devices},
        environment=environment,
    )


def _exec(request: Request, binds: list[Bind], script: list[str], options: Iterable[str] = ("--pwd=/",)) -> list[str]:
    image = str(_image_path(request.image))
    # Apptainer mounts an image file through FUSE. For a user who may not, it can unpack the image instead.
    if Path(image).is_file() and Path("/dev/fuse").exists() and not os.access("/dev/fuse", os.R_OK | os.W_OK):
        options = [*options, "--unsquash"]
    return ["apptainer", "--silent", "exec", *_CONFINEMENT, *options, *mount_options(binds), image, "/bin/sh", *script]


def _image_path(image: str | None) -> Path:
    if image is None:
        raise UsageError("Apptainer needs an image.", _GET_AN_IMAGE)
    if "://" in image:
        raise UsageError(f"{image} may change during a run.", f"Fetch it once with: apptainer pull image.sif {image}")
    path = expand_home(image).resolve()
    if not path.exists():
        raise UsageError(f"There is no image file {path}.", _GET_AN_IMAGE)
    return path


@cache
def _file_digest(image: Path, size: int, changed_at: int) -> str:
    """Read once for each state of the file, since an image is gigabytes."""
    return file_digest(image)


def _folder_digest(image: Path) -> str:
    """Of an unpacked image's names, link targets and sizes. Reading all of it would take minutes."""
    digest = hashlib.sha256()
    for path in sorted(image.rglob("*")):
        content = path.readlink() if path.is_symlink() else path.stat().st_size if path.is_file() else ""
        digest.update(os.fsencode(f"{path.relative_to(image)}\0{content}\0"))
    return digest.hexdigest()
