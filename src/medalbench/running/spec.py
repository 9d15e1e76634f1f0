"""What a run measures (its identity) and where it happens (its placement)."""

import hashlib

import msgspec

from medalbench.core.records import Edition

GIB = 1024**3


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """What each attempt may use. None is no limit."""

    time_seconds: float = 86400.0
    grace_seconds: float = 0.0
    steps: int | None = None
    cpus: int | None = None
    memory_bytes: int | None = None
    gpus: int = 0
    shm_bytes: int = 4 * GIB
    disk_bytes: int | None = None
    log_bytes: int = GIB // 4
    max_cost: float | None = None
    max_tokens: int | None = None


class AgentIdentity(msgspec.Struct, frozen=True, kw_only=True):
    name: str
    digest: str
    command: str | None = None
    settings: dict[str, str] = {}


class Identity(msgspec.Struct, frozen=True, kw_only=True):
    """All that can move a result. It is hashed when the run starts, and never changes."""

    agent: AgentIdentity
    competitions: tuple[str, ...]
    seeds: int = 1
    edition: Edition = "v1"
    description: str = "official"
    models: tuple[str, ...] = ()
    limits: Limits = Limits()
    snapshot_seconds: float | None = None
    network: str = "none"
    sandbox: str = "bubblewrap"
    image: str | None = None
    image_digest: str | None = None
    mounts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    preset: str | None = None
    declarations: tuple[str, ...] = ()

    @property
    def isolated(self) -> bool:
        return self.sandbox != "none"

    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()


class Placement(msgspec.Struct, frozen=True, kw_only=True):
    """Paths, addresses and pace, which `resume` may change without discarding anything."""

    data_dir: str
    competitions_dirs: tuple[str, ...] = ()
    environment: str | None = None
    scratch: str | None = None
    mount_sources: dict[str, str] = {}
    model_urls: tuple[str, ...] = ()
    model_keys: tuple[str, ...] = ()
    prices: tuple[str, ...] = ()
    max_run_cost: float | None = None
    workers: int = 1
    executor: str = "local"
    ray_address: str | None = None
    slurm_options: dict[str, str] = {}


class Spec(msgspec.Struct, frozen=True):
    identity: Identity
    placement: Placement
