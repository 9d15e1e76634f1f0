"""The cores and NVIDIA GPUs that this process may hand to attempts."""

import os
import platform
import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import msgspec

from medalbench.sandboxes.cgroups import own_memory_limit
from medalbench.sandboxes.programs import run_program
from medalbench.sandboxes.protocol import SandboxError

_SHARED_DEVICES = ("nvidiactl", "nvidia-uvm", "nvidia-uvm-tools", "nvidia-modeset")


@dataclass(frozen=True)
class Gpu:
    # Its index in `nvidia-smi`, or the name that CUDA_VISIBLE_DEVICES gives it.
    id: str
    name: str
    memory: int | None = None


def usable_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def usable_memory() -> int:
    """The machine's memory, within the limit of the container or the job in which this process runs."""
    return min(filter(None, [physical_memory(), own_memory_limit()]))


def physical_memory() -> int:
    return os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")


def visible_gpus() -> list[Gpu]:
    """The GPUs that `nvidia-smi` lists, narrowed by CUDA_VISIBLE_DEVICES as a scheduler or the user set it."""
    rows = _listed()
    chosen = os.environ.get("CUDA_VISIBLE_DEVICES")
    if chosen is None:
        return [gpu for gpu, _ in rows]
    gpus = []
    for name in dict.fromkeys(name.strip() for name in chosen.split(",")):
        if gpu := _find(name, rows):
            gpus.append(gpu[0])
        elif name.startswith("MIG-") and rows:
            gpus.append(Gpu(name, "MIG slice"))
        else:
            break  # As CUDA does.
    return gpus


def cuda_names(gpus: Sequence[str]) -> str:
    """A value for CUDA_VISIBLE_DEVICES. UUIDs hold wherever the devices are numbered anew."""
    rows = _listed() if gpus else []
    return ",".join(found[1] if (found := _find(name, rows)) else name for name in gpus)


def device_files(gpus: Sequence[str], devices: Path = Path("/dev")) -> list[Path]:
    """What a sandbox needs in order to use these GPUs, and no others."""
    if not gpus:
        return []
    if (devices / "dxg").exists():  # WSL 2 has one device for all GPUs.
        return [devices / "dxg"]
    if not (devices / "nvidia-uvm").exists():
        # CUDA would load this module at its first use, which it cannot from a sandbox.
        run_program("nvidia-modprobe", "--unified-memory", "--create-nvidia-device-file=0")
    if any(name.startswith("MIG-") for name in gpus):
        return sorted(devices.glob("nvidia*"))
    # A device file's number is the GPU's minor number, which need not be its index.
    minors = [re.search(r"Minor Number\s*: (\d+)", _nvidia_smi("--query", f"--id={name}")) for name in gpus]
    own = [devices / f"nvidia{minor[1] if minor else name}" for minor, name in zip(minors, gpus, strict=True)]
    for name, file in zip(gpus, own, strict=True):
        if not file.exists():
            raise SandboxError(f"GPU {name} has no device file {file}.", "Check the driver with: nvidia-smi")
    return [*own, *(devices / name for name in _SHARED_DEVICES if (devices / name).exists())]


def gpu_load(gpus: Sequence[str]) -> tuple[float, int] | None:
    """Their mean use in percent and the bytes that they hold, where the driver says."""
    fields = "--query-gpu=utilization.gpu,memory.used"
    said, _ = run_program("nvidia-smi", fields, f"--id={','.join(gpus)}", "--format=csv,noheader,nounits", timeout=10)
    rows = [(int(percent), int(mib)) for percent, mib in re.findall(r"^(\d+), *(\d+)$", said, re.MULTILINE)]
    return (sum(row[0] for row in rows) / len(rows), sum(row[1] for row in rows) * 2**20) if rows else None


def _find(name: str, rows: list[tuple[Gpu, str]]) -> tuple[Gpu, str] | None:
    matches = (row for row in rows if name == row[0].id or (name.startswith("GPU-") and row[1].startswith(name)))
    return next(matches, None)


def _listed() -> list[tuple[Gpu, str]]:
    """Each GPU with its UUID."""
    rows = []
    for line in _nvidia_smi("--query-gpu=index,uuid,memory.total,name", "--format=csv,noheader,nounits").splitlines():
        with suppress(ValueError):
            index, uuid, mib, name = (cell.strip() for cell in line.split(",", 3))
            rows.append((Gpu(index, name, int(mib) * 2**20 if mib.isdigit() else None), uuid))
    return rows


def _nvidia_smi(*arguments: str) -> str:
    output, failure = run_program("nvidia-smi", *arguments)
    return "" if failure else output


class Hardware(msgspec.Struct, frozen=True, kw_only=True):
    """A whole machine. An attempt's share of it is in its limits."""

    cpu_model: str = ""
    cpus: int = 0
    memory_bytes: int = 0
    gpus: tuple[str, ...] = ()


def this_machine() -> Hardware:
    named = re.search(r"^model name\s*:(.+)$", Path("/proc/cpuinfo").read_text(), re.MULTILINE)
    return Hardware(
        cpu_model=named[1].strip() if named else platform.machine(),
        cpus=len(usable_cores()),
        memory_bytes=physical_memory(),
        gpus=tuple(gpu.name for gpu in visible_gpus()),
    )
