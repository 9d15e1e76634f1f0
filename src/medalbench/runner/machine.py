"""An attempt's share of the machine: how large it is, how many fit, and claiming one from the pool."""

import os
import threading
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from msgspec.structs import replace

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import free_space
from medalbench.core.progress import tell
from medalbench.core.quantities import format_size
from medalbench.episode.spec import Limits, Placement, Share
from medalbench.runner.executors.protocol import HARNESS_MEMORY_BYTES
from medalbench.sandboxes.cgroups import own_memory_limit
from medalbench.sandboxes.hardware import cuda_names, physical_memory, usable_cores, usable_memory, visible_gpus
from medalbench.sandboxes.pool import Claim, Demand, Holdings

# The rest is for the system, the gateway and the grader.
_FOR_AGENTS = 0.9
_ASK_EVERY_SECONDS = 0.5
_WORDS = {"core": "cores", "gpu": "GPUs", "memory": "memory"}
_held_here: set[Claim] = set()
# How many shares with these limits each thread holds.
_opened: Counter[tuple[threading.Thread, Limits]] = Counter()


def with_default_share(limits: Limits, workers: int, attempts: int = 1) -> Limits:
    """The limits with the cores and memory that they leave open: an equal part of what no other run has reserved."""
    holdings, cores, memory = Holdings(), usable_cores(), usable_memory()
    # Workers beyond the attempts count up to one for each core, so that a trial gets the share of the full run.
    parts = min(room_for(limits, workers), max(attempts, len(cores)))
    free_cores = sum(("core", str(core)) not in holdings.exclusive for core in cores) or len(cores)
    free_memory = min(memory, physical_memory() - holdings.memory)
    each = _rounded_down(_FOR_AGENTS * (free_memory if free_memory > memory / 10 else memory) / parts)
    return replace(
        limits,
        share_cpus=limits.share_cpus if limits.cores else max(1, free_cores // parts),
        share_memory_bytes=limits.share_memory_bytes if limits.memory else each,
    )


def room_for(limits: Limits, workers: int) -> int:
    """How many of the workers fit. Those whose share is one core may outnumber the cores."""
    demands = _demands(replace(limits, share_cpus=None) if limits.share_cpus == 1 else limits)
    return max(1, min([workers, *(there // needed for needed, there in demands.values() if needed)]))


def check_fits(limits: Limits) -> None:
    """Refuse limits that even one attempt cannot have here, naming them all at once."""
    lacking = {}
    for flag, (needed, there) in _demands(limits).items():
        if needed > there:
            show = format_size if flag == "--memory" else str
            lacking[flag] = f"{flag} is {show(needed)} and it has {show(there)}"
    if lacking:
        given = {"--cpus": limits.cpus, "--gpus": limits.gpus, "--memory": limits.memory_bytes}
        advice = f"Lower {', '.join(lacking)}, or use a cluster (--executor). `medalbench doctor` shows what is here."
        raise UsageError(
            f"This machine is too small for one attempt: {'; '.join(lacking.values())}.",
            advice
            if all(map(given.get, lacking))
            else "That is the share which the run began with. Resume it on a machine as large, or start a new run.",
        )


class Shares:
    """The shares of this machine for `placement.workers` attempts at once."""

    def __init__(self, limits: Limits, placement: Placement) -> None:
        self._limits = with_default_share(limits, placement.workers, placement.workers)
        self._scratch = placement.scratch_root
        self.count = room_for(self._limits, placement.workers)
        self._free_at_start = free_space(self._scratch)
        self._gpus = _uuids([gpu.id for gpu in visible_gpus()]) if limits.gpus else []

    def claim(self) -> Claim:
        """What was asked for by number is reserved. A default share of cores overlaps others' if none is free."""
        limits = self._limits
        cores = Demand("core", _core_names(), limits.cores or 1, exclusive=limits.cpus is not None)
        gpus = Demand("gpu", self._gpus, limits.gpus, exclusive=True)
        return Claim([cores, gpus], limits.memory_bytes or 0, physical_memory())

    def share_of(self, claim: Claim) -> Share:
        disk = max(self._free_at_start, free_space(self._scratch)) // self.count
        return replace(_share_of(claim, self._limits.memory), disk_bytes=disk, disk_parts=self.count)


@contextmanager
def claimed_share(limits: Limits, placement: Placement, label: str = "The attempt") -> Iterator[Share]:
    """One share of this machine, for as long as the block lasts. It waits until the pool has it."""
    check_fits(limits)
    shares, mine = Shares(limits, placement), (threading.current_thread(), limits)
    reserved = replace(limits, share_cpus=None, share_memory_bytes=None)
    if room_for(reserved, _opened[mine] + 1) <= _opened[mine]:
        raise UsageError(
            f"{label} would wait for ever: the {_opened[mine]} that this thread has open reserve the whole machine.",
            "Close one first, or give workers=N in place of cpus= and memory=, which reserves nothing.",
        )
    with _waited_for(shares.claim(), label, threading.Event()) as claim:
        _opened[mine] += 1
        try:
            yield shares.share_of(claim)
        finally:
            _opened[mine] -= 1
            if not _opened[mine]:
                del _opened[mine]


@contextmanager
def claimed_on_node(cpus: int, gpus: int, label: str, stop: threading.Event) -> Iterator[Share]:
    """The share of a cluster's job. Ray, and Slurm without affinity, count cores and leave it to us to pick them."""
    devices = tuple(filter(None, os.environ.get("CUDA_VISIBLE_DEVICES", "").split(",")))[:gpus]
    if len(devices) < gpus:
        raise MedalbenchError(f"The job asked for {gpus} GPUs, and the cluster gave it {len(devices)}.")
    cores = _core_names()
    demands = [
        Demand("core", cores, min(cpus, len(cores)), exclusive=False),
        Demand("gpu", _uuids(devices), gpus, exclusive=False),
    ]
    with _waited_for(Claim(demands, 0, 0), label, stop) as claim:
        yield _share_of(claim, _job_memory(cpus))


def why_queued(claim: Claim, label: str) -> str:
    lacking = " and ".join(_WORDS[kind] for kind in claim.lacking) or "cores"
    return f"{label} is queued: other attempts on this machine hold the {lacking} that it needs."


@contextmanager
def _waited_for(claim: Claim, label: str, stop: threading.Event) -> Iterator[Claim]:
    try:
        # Those ahead may be waiting for what this process holds, which it keeps until this call returns.
        if not claim.try_to_take(in_turn=not _held_here):
            tell(why_queued(claim, label))
            while not claim.try_to_take(in_turn=not _held_here):
                if stop.wait(_ASK_EVERY_SECONDS):
                    raise MedalbenchError(f"{label} was stopped while it was queued.")
        _held_here.add(claim)
        yield claim
    finally:
        _held_here.discard(claim)
        claim.release()


def _share_of(claim: Claim, memory: int | None) -> Share:
    cores = tuple(sorted(map(int, claim.held["core"])))
    gpus = tuple(claim.held.get("gpu", ()))
    return Share(cores=cores, shares_cores=claim.shares_cores, gpus=gpus, memory_bytes=memory)


def _job_memory(cpus: int) -> int:
    """What a job leaves its agent, so that we end the agent before the cluster ends the job and its files are lost."""
    per_node, per_cpu = (os.environ.get(name, "") for name in ("SLURM_MEM_PER_NODE", "SLURM_MEM_PER_CPU"))
    granted = 2**20 * (int(per_node) if per_node.isdigit() else int(per_cpu) * cpus if per_cpu.isdigit() else 0)
    if "SLURM_JOB_ID" in os.environ and (known := list(filter(None, [granted, own_memory_limit()]))):
        job = min(physical_memory(), *known)
        return job - min(HARNESS_MEMORY_BYTES, job // 4)
    # Slurm's affinity shows a job its own cores alone.
    cores = (os.cpu_count() or 1) if "SLURM_JOB_ID" in os.environ else len(usable_cores())
    return _rounded_down(_FOR_AGENTS * usable_memory() * min(1, cpus / cores))


def _demands(limits: Limits) -> dict[str, tuple[int, int]]:
    return {
        "--cpus": (limits.cores or 0, len(usable_cores())),
        "--gpus": (limits.gpus, len(visible_gpus()) if limits.gpus else 0),
        "--memory": (limits.memory or 0, usable_memory()),
    }


def _rounded_down(size: float) -> int:
    """To five binary digits, so that machines of one kind agree though each kernel keeps a little more or less."""
    dropped = max(0, int(size).bit_length() - 5)
    return int(size) >> dropped << dropped


def _core_names() -> list[str]:
    return list(map(str, usable_cores()))


def _uuids(gpus: Sequence[str]) -> list[str]:
    return cuda_names(gpus).split(",") if gpus else []
