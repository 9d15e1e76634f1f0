"""`--sandbox none`: the agent runs as you, on the host. It still gets its own folders, variables and deadline."""

import os
import re
import shutil
import socket
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import partial

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.sandboxes.environment import find_environment
from medalbench.sandboxes.gaps import gaps
from medalbench.sandboxes.hardware import cuda_names
from medalbench.sandboxes.home import HOME, LAUNCHER, PLACES, SYSTEM_PATH, populate_workspace, runtime_dir
from medalbench.sandboxes.protocol import GATEWAY_PORT, Enforcement, Handle, Request
from medalbench.sandboxes.session import Launch, Session

# What programs on a cluster need in order to start at all.
_PASSED_ON = ("PATH", "LD_LIBRARY_PATH")


class Unisolated:
    name = "none"
    isolated = False

    @property
    def gaps(self) -> Mapping[str, str]:
        return gaps("files", "network", "processes", "cores", "gpus", "memory-burst", "shm-size", "user-namespaces")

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
        if not hasattr(os, "O_PATH"):
            return MedalbenchError("Running agents needs Linux.", "Use a Linux machine, a virtual one, or WSL 2.")
        return None

    def image_digest(self, image: str) -> str:
        raise UsageError(f"The image {image} needs a container engine.", "Use --sandbox podman, docker or apptainer.")

    def start(self, request: Request) -> Handle:
        environment = find_environment(request.env)
        # The port stays ours from here on, so no other attempt can take it.
        with socket.create_server(("127.0.0.1", 0), backlog=socket.SOMAXCONN) as listener:
            port = listener.getsockname()[1]
            request = replace(request, workspace=request.workspace.absolute())
            translate = _translator(request, port)
            request = replace(
                request,
                variables={name: translate(value) for name, value in request.variables.items()},
                texts={name: translate(text) for name, text in request.texts.items()},
            )
            populate_workspace(request, str(runtime_dir(request)), port)
            _link(request)
            variables = {"PATH": SYSTEM_PATH, "TMPDIR": str(request.workspace / "tmp")}
            launch = Launch(
                arguments=[str(environment.python), *LAUNCHER],
                host_variables=variables | {name: os.environ[name] for name in _PASSED_ON if name in os.environ},
                variables={"CUDA_VISIBLE_DEVICES": cuda_names(request.gpus)},
                environment=environment,
                home=str(request.home),
                listener=listener,
                translate=translate,
            )
            return Session(request, launch)


def _translator(request: Request, port: int) -> Callable[[str], str]:
    """Put this attempt's paths and port for the contract's. Other paths under /home are the user's own, and stay."""
    places = {f"{HOME}/{name}": str(request.home / name) for name in (*PLACES.values(), *request.texts)}
    places |= {mount.inside: str(mount.host.absolute()) for mount in request.mounts}
    places |= {f"{host}:{GATEWAY_PORT}": f"{host}:{port}" for host in ("localhost", "127.0.0.1")}
    paths = "|".join(re.escape(place) for place in sorted(places, key=len, reverse=True))
    pattern = re.compile(rf"(?:(?<=//)|(?<![\w./~]))(?:{paths})(?![\w-])")
    return partial(pattern.sub, lambda match: places[match[0]])


def _link(request: Request) -> None:
    data = request.home / PLACES["DATA_DIR"]
    data.mkdir()
    for name, file in request.over_data.items():
        shutil.copyfile(file, data / name)
    for entry in request.data.absolute().iterdir():
        if entry.name not in request.over_data:
            (data / entry.name).symlink_to(entry)
    if request.gateway:
        (runtime_dir(request) / "gateway.sock").symlink_to(request.gateway.absolute())
