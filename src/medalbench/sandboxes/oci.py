"""Docker and Podman, through their command lines."""

import json
import os
import shutil
from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.sandboxes.cgroups import kernel_limits
from medalbench.sandboxes.containers import environment_in_image, home_copy, launcher_script, mount_options
from medalbench.sandboxes.gaps import gaps
from medalbench.sandboxes.hardware import cuda_names
from medalbench.sandboxes.home import RUNTIME, populate_workspace
from medalbench.sandboxes.layout import Bind, lay_out
from medalbench.sandboxes.namespaces import why_no_namespaces
from medalbench.sandboxes.programs import last_lines, run_program
from medalbench.sandboxes.protocol import Enforcement, Handle, Request, SandboxError
from medalbench.sandboxes.session import Launch, Session

_CONFINEMENT = (
    "--rm", "--pull=never", "--network=none", "--ipc=private", "--read-only", "--cap-drop=ALL",
    "--security-opt=no-new-privileges", "--security-opt=label=disable", "--init=false", "--no-healthcheck",
    "--log-driver=none", "--hostname=sandbox", "--entrypoint=/bin/sh",
)  # fmt: skip


class Engine(ABC):
    name: str
    isolated = True

    @property
    def gaps(self) -> Mapping[str, str]:
        cores = ["cores"] if self.limits["cpus"] == "advisory" else []
        return gaps(*cores, "memory-burst", "host-paths", "root", "user-namespaces")

    @property
    def limits(self) -> Mapping[str, Enforcement]:
        return {
            "cpus": "advisory",
            "memory": "sampled",
            "processes": "sampled",
            "gpus": "enforced",
            "shm_size": "enforced",
        }

    @abstractmethod
    def problem(self) -> MedalbenchError | None: ...

    @abstractmethod
    def _user_options(self) -> list[str]:
        """Make the agent's user ours on the host, so that we own what it writes."""

    @abstractmethod
    def _device_options(self, request: Request) -> list[str]: ...

    @abstractmethod
    def _can_limit(self) -> set[str]:
        """Which of `memory`, `swap` and `processes` the engine says that it can hold here."""

    def has_image(self, image: str) -> bool:
        return not run_program(self.name, "image", "inspect", "--", image)[1]

    def image_digest(self, image: str) -> str:
        digest, failure = run_program(self.name, "image", "inspect", "--format={{.Id}}", "--", image)
        if failure:
            raise UsageError(
                f"{self.name} has no image {image}.",
                f"Build it with `medalbench build [AGENT] --sandbox {self.name}`, or fetch it with `{self.name} pull`.",
            )
        return "sha256:" + digest.removeprefix("sha256:")

    def start(self, request: Request) -> Handle:
        populate_workspace(request)
        launch = self.launch_of(request)
        _, failure = run_program(*self._run(request, *home_copy(request)), timeout=900)
        if failure:
            raise SandboxError(f"The sandbox did not start: {failure}.", "Run: medalbench doctor")
        return Session(request, launch)

    def launch_of(self, request: Request) -> Launch:
        environment = environment_in_image(request)
        binds = lay_out(request, environment.parts if environment else ())
        options = [f"--workdir={RUNTIME}", f"--shm-size={request.shm_size}", *self._device_options(request)]
        options += self._limit_options(request)
        if request.log is None:
            options += ["--interactive", *(["--tty"] if os.isatty(0) else [])]
        return Launch(
            arguments=self._run(request, binds, launcher_script(environment), options),
            host_variables=os.environ,
            variables={"CUDA_VISIBLE_DEVICES": cuda_names(request.gpus)},
            environment=environment,
            has_own_cgroup=True,
        )

    def _limit_options(self, request: Request) -> list[str]:
        limits = kernel_limits(request)
        # Equal figures for memory and swap allow no swap.
        wanted = {"memory": "memory", "swap": "memory", "processes": "processes"}
        flags = {"memory": "--memory", "swap": "--memory-swap", "processes": "--pids-limit"}
        able = self._can_limit() if limits else set()
        return [f"{flags[name]}={limits[limit]}" for name, limit in wanted.items() if name in able and limit in limits]

    def _run(self, request: Request, binds: list[Bind], script: list[str], options: Iterable[str] = ()) -> list[str]:
        if request.image is None:
            raise UsageError(f"{self.name} needs an image.", "Give --image one; `medalbench build [AGENT]` makes it.")
        # A CUDA image asks for all GPUs through this variable, which an engine with NVIDIA's runtime obeys.
        no_gpus = [] if request.gpus else ["--env=NVIDIA_VISIBLE_DEVICES=void"]
        options = [*_CONFINEMENT, *self._user_options(), *no_gpus, *options, *mount_options(binds)]
        return [self.name, "run", *options, "--", request.image, *script]


class Podman(Engine):
    name = "podman"

    def problem(self) -> MedalbenchError | None:
        if not shutil.which("podman"):
            return MedalbenchError("Podman is not installed.", "Install it with `sudo apt install podman`.")
        _, failure = run_program("podman", "images", "--quiet")
        return why_no_namespaces("Podman", failure) if failure else None

    def _user_options(self) -> list[str]:
        # Data and GPUs are often open to a group alone.
        return ["--user=0:0", *(["--group-add=keep-groups"] if _other_groups() and os.getuid() != 0 else [])]

    def _can_limit(self) -> set[str]:
        controllers = run_program("podman", "info", "--format={{range .Host.CgroupControllers}}{{.}} {{end}}")[
            0
        ].split()
        held = {"memory": "memory", "swap": "memory", "processes": "pids"}
        return {name for name, controller in held.items() if controller in controllers}

    def _device_options(self, request: Request) -> list[str]:
        return [f"--device=nvidia.com/gpu={name}" for name in filter(None, cuda_names(request.gpus).split(","))]


class Docker(Engine):
    name = "docker"

    @property
    def limits(self) -> Mapping[str, Enforcement]:
        return {**super().limits, "cpus": "enforced" if self._daemon[0].get("CPUSet") else "advisory"}

    def problem(self) -> MedalbenchError | None:
        if not shutil.which("docker"):
            return MedalbenchError("Docker is not installed.", "Install it with `sudo apt install docker.io`.")
        facts, failure = self._daemon
        if failure:
            return MedalbenchError(
                f"Docker's daemon does not answer: {failure.partition('. ')[0]}.",
                "Start it, and make sure that you are in the group `docker`.",
            )
        if "ServerVersion" not in facts:
            return MedalbenchError("The command `docker` is not Docker's client here.", "Try --sandbox podman.")
        return None

    @cached_property
    def _daemon(self) -> tuple[dict[str, Any], str]:
        said, failure = run_program("docker", "info", "--format={{json .}}")
        try:
            facts = json.loads(said)
        except ValueError:
            return {}, failure or "its answer is not JSON"
        return facts, last_lines("\n".join(facts.get("ServerErrors") or [])) or failure

    def _user_options(self) -> list[str]:
        rootless = "name=rootless" in (self._daemon[0].get("SecurityOptions") or [])
        # Podman's service does not say so, but a daemon whose socket is ours runs as us.
        with suppress(OSError, KeyError):
            rootless |= Path(os.environ["DOCKER_HOST"].removeprefix("unix://")).stat().st_uid == os.getuid() != 0
        groups = [f"--group-add={group}" for group in _other_groups()]
        return ["--user=0:0"] if rootless else [f"--user={os.getuid()}:{os.getgid()}", "--userns=host", *groups]

    def _can_limit(self) -> set[str]:
        facts = {"memory": "MemoryLimit", "swap": "SwapLimit", "processes": "PidsLimit"}
        able = {name for name, fact in facts.items() if self._daemon[0].get(fact)}
        return able if "memory" in able else able - {"swap"}

    def _device_options(self, request: Request) -> list[str]:
        options = [f'--gpus="device={cuda_names(request.gpus)}"'] if request.gpus else []
        if request.cores and self.limits["cpus"] == "enforced":
            options.append(f"--cpuset-cpus={','.join(map(str, request.cores))}")
        return options


def _other_groups() -> list[int]:
    return sorted(set(os.getgroups()) - {os.getgid()})
