"""What an agent uses of the machine: a time series in `resources.jsonl`, and its totals."""

from contextlib import suppress
from pathlib import Path

import msgspec

from medalbench.episode.records import ResourceUse
from medalbench.episode.spec import Share
from medalbench.sandboxes.hardware import gpu_load
from medalbench.sandboxes.pool import are_shared
from medalbench.sandboxes.protocol import Handle

# A line covers a second, or a hundredth of the time so far. That makes under 800 lines in a day.
_SHORTEST_SECONDS, _PART = 1.0, 0.01
_GPU_SECONDS, _POOL_SECONDS = 5.0, 30.0


class Sample(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True):
    """Since the sample before: the mean of `cpus` (cores kept busy) and `gpu_percent`, and the peak of the others."""

    seconds: float
    cpus: float
    memory_bytes: int
    processes: int
    gpu_percent: float | None = None
    gpu_memory_bytes: int | None = None


def read_samples(path: Path) -> list[Sample]:
    """The whole lines so far, also while the agent runs."""
    samples = []
    with suppress(FileNotFoundError):
        for line in path.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                samples.append(msgspec.json.decode(line, type=Sample))
    return samples


class ResourceLog:
    def __init__(self, path: Path, handle: Handle, share: Share) -> None:
        self._path, self._handle, self._gpus, self._cores = path, handle, share.gpus, share.cores
        self._shared_cores, self._next_pool = share.shares_cores, _POOL_SECONDS
        self._written_at = self._written_cpu = self._next_gpu = 0.0
        self._memory = self._processes = 0
        # The percent and the bytes of each reading, and how many of them are in a line.
        self._gpu: list[tuple[float, int]] = []
        self._gpu_written = 0

    def sample(self, seconds: float) -> None:
        load = self._handle.load
        self._memory, self._processes = max(self._memory, load.memory), max(self._processes, load.processes)
        if self._gpus and seconds >= self._next_gpu:
            self._next_gpu = seconds + _GPU_SECONDS
            self._gpu += filter(None, [gpu_load(self._gpus)])
        if not self._shared_cores and seconds >= self._next_pool:
            self._shared_cores, self._next_pool = are_shared(self._cores), seconds + _POOL_SECONDS
        passed = seconds - self._written_at
        if passed < max(_SHORTEST_SECONDS, _PART * seconds):
            return
        percent, gpu_memory = _mean_and_peak(self._gpu[self._gpu_written :] or self._gpu[-1:])
        sample = Sample(
            seconds=round(seconds, 1),
            cpus=round((load.cpu_seconds - self._written_cpu) / passed, 2),
            memory_bytes=self._memory,
            processes=self._processes,
            gpu_percent=percent,
            gpu_memory_bytes=gpu_memory,
        )
        self._written_at, self._written_cpu, self._gpu_written = seconds, load.cpu_seconds, len(self._gpu)
        self._memory = self._processes = 0
        with suppress(OSError), self._path.open("ab") as file:
            file.write(msgspec.json.encode(sample) + b"\n")

    def totals(self, peak_memory: int) -> ResourceUse:
        percent, gpu_memory = _mean_and_peak(self._gpu)
        return ResourceUse(
            peak_memory_bytes=peak_memory,
            cpu_seconds=round(self._handle.load.cpu_seconds, 2),
            shared_cores=self._shared_cores or are_shared(self._cores),
            gpu_percent=percent,
            gpu_peak_memory_bytes=gpu_memory,
        )


def _mean_and_peak(readings: list[tuple[float, int]]) -> tuple[float | None, int | None]:
    if not readings:
        return None, None
    return round(sum(percent for percent, _ in readings) / len(readings), 1), max(size for _, size in readings)
