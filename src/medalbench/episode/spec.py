"""What a run measures (its identity) and where it happens (its placement)."""

import hashlib
import os
from pathlib import Path
from typing import Literal

import msgspec

from medalbench.agents.agent import Agent
from medalbench.core.masking import keys_in
from medalbench.core.records import Edition, MedalSource
from medalbench.gateway.policy import parse_network
from medalbench.gateway.routes import ModelRoute
from medalbench.gateway.settings import Budget, GatewaySettings
from medalbench.sandboxes.workspace import default_scratch

GIB = 1024**3
MOST_ATTEMPTS = 1_000_000


class Limits(msgspec.Struct, frozen=True, kw_only=True):
    """What each attempt may use. None is its share of the machine, or else no limit."""

    time_seconds: float = 86400.0
    grace_seconds: float = 0.0
    steps: int | None = None
    cpus: int | None = None
    memory_bytes: int | None = None
    # The share that stands in for `cpus` or `memory_bytes`, fixed when the run starts. Release 0.1 stored none.
    share_cpus: int | None = None
    share_memory_bytes: int | None = None
    processes: int | None = None
    gpus: int = 0
    shm_bytes: int = 4 * GIB
    disk_bytes: int | None = None
    log_bytes: int = GIB // 4
    max_cost: float | None = None
    max_tokens: int | None = None

    @property
    def cores(self) -> int | None:
        return self.cpus or self.share_cpus

    @property
    def memory(self) -> int | None:
        return self.memory_bytes or self.share_memory_bytes


class Share(msgspec.Struct, frozen=True, kw_only=True):
    """The part of a machine that one attempt is given."""

    cores: tuple[int, ...] = ()
    # Whether another attempt held some of them at the start.
    shares_cores: bool = False
    # By UUID.
    gpus: tuple[str, ...] = ()
    # It applies where the limits name no memory.
    memory_bytes: int | None = None
    disk_bytes: int | None = None
    # How many attempts divide the disk.
    disk_parts: int = 1


class AgentIdentity(msgspec.Struct, frozen=True, kw_only=True):
    """`digest` covers the agent's files, `settings` are the user's `--set`, and `launch` is how it starts."""

    name: str
    digest: str
    command: str | None = None
    settings: dict[str, str] = {}
    launch: Agent = Agent(name="")

    @property
    def keys(self) -> set[str]:
        """The keys among the agent's settings, its variables and its command."""
        settings = [*self.settings.items(), *self.launch.kwargs.items(), *self.launch.env_vars.items()]
        return keys_in("\n".join([*(f"{name}={value};" for name, value in settings), self.command or ""]))


class Identity(msgspec.Struct, frozen=True, kw_only=True):
    """All that can move a result. It is hashed when the run starts, and can only gain seeds and competitions."""

    agent: AgentIdentity
    competitions: tuple[str, ...]
    # The name and digest of each folder that was selected as a suite.
    suites: dict[str, str] = {}
    seeds: int = 1
    edition: Edition = "v1"
    description: Literal["official", "obfuscated", "brief"] = "official"
    models: tuple[str, ...] = ()
    limits: Limits = Limits()
    snapshot_seconds: float | None = None
    network: str = "none"
    sandbox: str = "bubblewrap"
    image: str | None = None
    image_digest: str | None = None
    # The version of each package that the agent finds outside an image.
    packages: dict[str, str] = {}
    mounts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    preset: str | None = None
    declarations: tuple[str, ...] = ()
    # Set for a third party's sandbox that says of itself that it does not isolate.
    unisolated: bool = False
    first_seed: int = 0
    # How many test scores each attempt may see.
    scored_submissions: int = 0
    # A sequential test chose which attempts to make, so they give no rate.
    sequential: bool = False
    # The agent gets a sample of this many training rows.
    train_rows: int | None = None
    # A program drove the attempts through an Environment, so there is no agent to start.
    interactive: bool = False

    @property
    def isolated(self) -> bool:
        return self.sandbox != "none" and not self.unisolated

    @property
    def seed_numbers(self) -> range:
        return range(self.first_seed, self.first_seed + self.seeds)

    @property
    def attempts(self) -> int:
        return self.seeds * len(self.competitions)

    def digest(self) -> str:
        return hashlib.sha256(msgspec.json.encode(_stated(msgspec.to_builtins(self)), order="sorted")).hexdigest()


class CompetitionRecord(msgspec.Struct, frozen=True, kw_only=True):
    """A competition's data as the run found it, and the kind of description that its agents got."""

    data_digest: str | None = None
    split_key_digest: str | None = None
    medal_source: MedalSource = "kaggle"
    description: str = "official"


class Placement(msgspec.Struct, frozen=True, kw_only=True):
    """Paths, addresses and pace, which `resume` may change without discarding anything."""

    data_dir: str
    competitions_dirs: tuple[str, ...] = ()
    environment: str | None = None
    scratch: str | None = None
    mount_sources: dict[str, str] = {}
    routes: tuple[ModelRoute, ...] = ()
    max_run_cost: float | None = None
    workers: int = 1
    executor: str = "local"
    ray_address: str | None = None
    slurm_options: dict[str, str] = {}

    def workspaces(self, run_id: str) -> Path:
        """Where this machine's agents of one run work."""
        return self.scratch_root / f"work-{run_id}"

    @property
    def env(self) -> Path | None:
        return Path(self.environment) if self.environment else None

    @property
    def scratch_root(self) -> Path:
        return Path(self.scratch) if self.scratch else default_scratch()


class Spec(msgspec.Struct, frozen=True):
    identity: Identity
    placement: Placement

    @property
    def agent(self) -> Agent:
        """The agent as it starts, with this run's limits and the gateway's address in its settings."""
        limits, urls = self.identity.limits, [route.url for route in self.placement.routes]
        return self.identity.agent.launch.in_run(limits.time_seconds, limits.steps, urls)

    def gateway_settings(self) -> GatewaySettings:
        limits = self.identity.limits
        budget = Budget(max_tokens=limits.max_tokens, max_cost=limits.max_cost)
        return GatewaySettings(
            self.placement.routes, parse_network(self.identity.network), budget, self.identity.scored_submissions
        )

    def secret_variables(self) -> dict[str, str]:
        """The variables of this process that hold the agent's secrets and the providers' keys."""
        names = [*self.identity.secrets, *(route.key_variable for route in self.placement.routes)]
        return {name: os.environ[name] for name in names if name and name in os.environ}

    def secret_values(self) -> list[str]:
        """What is masked in all that an attempt stores: those variables, and the keys among the agent's settings."""
        return [*self.secret_variables().values(), *self.identity.agent.keys]


def _stated(value: object) -> object:
    """Less the empty fields, so that a field added in a later version leaves the digests of stored runs alone."""
    if isinstance(value, dict):
        return {key: _stated(inner) for key, inner in value.items() if inner or inner == ""}
    return value
