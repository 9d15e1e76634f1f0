"""Jobs on an existing Ray cluster. Each is a named, detached actor, which outlives its runner."""

import logging
import os
import re
import socket
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import msgspec

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.extras import import_extra
from medalbench.core.quantities import format_size
from medalbench.episode.spec import Limits, Placement
from medalbench.runner.executors.protocol import HARNESS_MEMORY_BYTES, Job, JobEnd
from medalbench.runner.executors.worker import run_on_node

NAMESPACE = "medalbench"

_ANSWER_SECONDS = 10.0
_REPORT_SECONDS = 2.0


class JobActor:
    """It starts work as it is made, so that no crash of the runner can leave one idle, and ends with that work."""

    def __init__(self, encoded: bytes, cpus: int, gpus: int, secrets: dict[str, str]) -> None:
        os.environ.update(secrets)
        self._stop = threading.Event()
        self._ended = threading.Event()
        self._failure = ""
        threading.Thread(target=self._run, args=(encoded, cpus, gpus)).start()

    def stop(self) -> None:
        self._stop.set()
        self._ended.wait()

    def failure(self) -> str:
        """Waits for the end. A node that cannot reach the shared disk has no other way to say so."""
        self._ended.wait()
        return self._failure

    def _run(self, encoded: bytes, cpus: int, gpus: int) -> None:
        import ray

        try:
            run_on_node(encoded, cpus, gpus, self._stop)
        except Exception as error:
            self._failure = f"It failed on {socket.gethostname()}: {error}"
        self._ended.set()
        time.sleep(_REPORT_SECONDS if self._failure else 0)
        ray.kill(ray.get_actor(msgspec.json.decode(encoded, type=Job).name, namespace=NAMESPACE))


class RayExecutor:
    def __init__(self, placement: Placement, limits: Limits, secrets: Mapping[str, str]) -> None:
        os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
        # Under `uv run`, Ray would upload the working folder, with any answers in it, to every node.
        os.environ.setdefault("RAY_ENABLE_UV_RUN_RUNTIME_ENV", "0")
        self._ray = import_extra("ray", "ray")
        self._limits = limits
        # They go as arguments: a runtime environment would show them on the dashboard.
        self._secrets = dict(secrets)
        required = {route.key_variable for route in placement.routes if route.key_required}
        self._keys_on_nodes = sorted(required - self._secrets.keys())
        self._failures: dict[str, Any] = {}
        self._needs = {"CPU": self._limits.cores or 1, "GPU": self._limits.gpus}
        if self._limits.memory_bytes:
            self._needs["memory"] = self._limits.memory_bytes + HARNESS_MEMORY_BYTES
        self.capacity = placement.workers
        self._connected_here = not self._ray.is_initialized()
        if self._connected_here:
            self._connect(placement.ray_address or os.environ.get("RAY_ADDRESS") or "auto")

    def _connect(self, address: str) -> None:
        advice = "Start one with `ray start --head`, and give its address as --ray-address HOST:PORT."
        if address == "local":
            raise UsageError("The Ray address `local` would start a cluster that ends with this command.", advice)
        try:
            # Ray itself would retry for minutes.
            if place := re.fullmatch(r"(?:ray://)?([\w.-]+):(\d{1,5})", address):
                socket.create_connection((place[1], int(place[2])), timeout=_ANSWER_SECONDS).close()
            self._ray.init(address=address, namespace=NAMESPACE, log_to_driver=False, logging_level=logging.ERROR)
        except (OSError, OverflowError, ValueError, RuntimeError) as error:
            raise UsageError(f"No Ray cluster could be joined at {address}: {_last_line(error)}", advice) from error

    def check(self) -> None:
        nodes = [node["Resources"] for node in self._ray.nodes() if node["Alive"]]
        if not any(map(self._has_room, nodes)):
            largest = {name: max((node.get(name, 0) for node in nodes), default=0) for name in self._needs}
            raise UsageError(
                f"No Ray node has room for one attempt ({_words(self._needs)}). The most on any is {_words(largest)}.",
                "Lower --cpus, --gpus or --memory, or bring up a larger node first.",
            )
        if self._keys_on_nodes:
            self._check_keys()

    def _check_keys(self) -> None:
        """A key that is not set here is read on the node, and never passes through the cluster's head."""
        from ray.util.scheduling_strategies import NodeAffinitySchedulingStrategy

        ask = self._ray.remote(_unset_variables)
        for node in self._ray.nodes():
            if node["Alive"] and self._has_room(node["Resources"]):
                there = NodeAffinitySchedulingStrategy(node["NodeID"], soft=False)
                answer = ask.options(num_cpus=0, scheduling_strategy=there).remote(self._keys_on_nodes)
                with suppress(self._ray.exceptions.RayError):  # Each job checks again.
                    for name in self._ray.get(answer, timeout=6 * _ANSWER_SECONDS):
                        raise UsageError(
                            f"A model needs a key, and {name} is set neither here nor on {node['NodeName']}.",
                            "Export it before `ray start` on each node, or here to have it sent to them.",
                        )

    def _has_room(self, resources: dict[str, float]) -> bool:
        return all(resources.get(name, 0) >= need for name, need in self._needs.items())

    def submit(self, job: Job) -> None:
        actor = self._ray.remote(JobActor).options(
            name=job.name,
            namespace=NAMESPACE,
            lifetime="detached",
            max_restarts=0,
            max_concurrency=2,
            num_cpus=self._needs["CPU"],
            num_gpus=self._needs["GPU"],
            memory=self._needs.get("memory"),
        )
        arguments = (msgspec.json.encode(job), self._needs["CPU"], self._needs["GPU"], self._secrets)
        try:
            self._failures[job.name] = actor.remote(*arguments).failure.remote()
        except self._ray.exceptions.RayError as error:
            raise MedalbenchError(f"Ray refused the job of {job.label}: {_last_line(error)}") from error

    def poll(self, jobs: Sequence[Job], timeout: float) -> dict[str, JobEnd]:
        time.sleep(timeout)
        try:
            named = self._ray.util.list_named_actors(all_namespaces=True)
        except self._ray.exceptions.RayError as error:
            raise MedalbenchError(f"The Ray cluster does not answer: {_last_line(error)}", "Bring it back.") from error
        alive = {actor["name"] for actor in named}
        return {job.name: self._end_of(job) for job in jobs if job.name not in alive}

    def _end_of(self, job: Job) -> JobEnd:
        if job.name not in self._failures or Path(job.done).exists():
            return JobEnd()
        try:
            return JobEnd("raised", self._ray.get(self._failures[job.name], timeout=_ANSWER_SECONDS))
        except self._ray.exceptions.RayError as error:
            if isinstance(error, self._ray.exceptions.OutOfMemoryError) or "running low on memory" in str(error):
                # Ray picks its victim by start time, whoever used the memory.
                return JobEnd("lost", "Ray ended it, as its node ran out of memory.")
            return JobEnd("lost", f"Ray lost it: {_last_line(error)}")

    def cancel(self, jobs: Sequence[Job]) -> None:
        actors = []
        for job in jobs:
            with suppress(ValueError):
                actors.append(self._ray.get_actor(job.name, namespace=NAMESPACE))
        if actors:
            stopped = [actor.stop.remote() for actor in actors]
            self._ray.wait(stopped, num_returns=len(stopped), timeout=_ANSWER_SECONDS)
        for actor in actors:
            self._ray.kill(actor)

    def close(self) -> None:
        if self._connected_here:
            self._ray.shutdown()


def _unset_variables(names: list[str]) -> list[str]:
    return [name for name in names if not os.environ.get(name, "").strip()]


def _last_line(error: Exception) -> str:
    return (str(error).strip() or repr(error)).splitlines()[-1].strip()[:300]


def _words(resources: dict[str, int]) -> str:
    return ", ".join(
        f"{format_size(amount)} of memory" if name == "memory" else f"{amount:g} {name}"
        for name, amount in resources.items()
    )
