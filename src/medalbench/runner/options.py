"""What a user asks of `run` and `resume`, as they typed it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medalbench.core.records import Edition


@dataclass(frozen=True, kw_only=True)
class PlacementOptions:
    """What `resume` may change. None, or an empty list, keeps what the run had."""

    data_dir: Path | None = None
    competitions_dirs: Sequence[Path] = ()
    env: Path | None = None
    scratch: Path | None = None
    mounts: Sequence[str] = ()
    model_urls: Sequence[str] = ()
    model_keys: Sequence[str] = ()
    max_run_cost: float | None = None
    workers: int | None = None
    executor: str | None = None
    ray_address: str | None = None
    slurm: Sequence[str] = ()


@dataclass(frozen=True, kw_only=True)
class SetupOptions(PlacementOptions):
    """Each field is the flag of the same name. Durations and sizes are text, such as `90s` and `4G`."""

    competitions: Sequence[str]
    agent: str | None = None
    command: str | None = None
    settings: Sequence[str] = ()
    secrets: Sequence[str] = ()
    seeds: int = 1
    edition: Edition = "v1"
    description: str = "official"
    preset: str | None = None
    declarations: Sequence[str] = ()
    time_limit: str | None = None
    grace: str | None = None
    step_limit: int | None = None
    cpus: int | None = None
    memory: str | None = None
    gpus: int | None = None
    shm_size: str = "4G"
    disk: str | None = None
    log_size: str = "256M"
    snapshot_every: str | None = None
    sandbox: str = "auto"
    image: str | None = None
    network: str | None = None
    models: Sequence[str] = ()
    prices: Sequence[str] = ()
    max_cost: float | None = None
    max_tokens: int | None = None


@dataclass(frozen=True, kw_only=True)
class RunOptions(SetupOptions):
    out: Path
