"""From a RunConfig to the spec of a run."""

import os
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.catalog import Catalog, Selection
from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home
from medalbench.core.records import DEFAULT_EDITION
from medalbench.data.layout import DataDir
from medalbench.episode.spec import MOST_ATTEMPTS, AgentIdentity, Identity, Limits, Placement, Spec
from medalbench.gateway.policy import parse_network
from medalbench.gateway.routes import parse_models, with_endpoints
from medalbench.runner.config import RunConfig
from medalbench.runner.executors import executor_name
from medalbench.runner.machine import with_default_share
from medalbench.runner.preset import PAPER, PAPER_NETWORK
from medalbench.sandboxes.checks import parse_mount
from medalbench.sandboxes.choice import choose_sandbox, sandbox_named

_CLUSTER_WORKERS = 32


def plan(config: RunConfig, agent: Agent) -> Spec:
    """The agent's digest is left empty, since it is that of the copy that the run keeps."""
    competitions, catalog = selected(config)
    first = Placement(
        data_dir=str(DataDir.at(config.data_dir).root),
        competitions_dirs=tuple(map(str, catalog.competitions_dirs)),
        routes=parse_models(config.model, prices=config.price),
    )
    placement = replace(place(first, config), competitions_dirs=first.competitions_dirs)
    typed = (config.sandbox or "auto").strip()
    # A cluster's nodes may have a sandbox that the machine which submits to them lacks.
    on_trust = placement.executor != "local" and typed != "auto"
    sandbox = sandbox_named(typed) if on_trust else choose_sandbox(typed, config.image)
    image = str(expand_home(config.image).resolve()) if config.image and sandbox.name == "apptainer" else config.image
    identity = Identity(
        agent=AgentIdentity(
            name=agent.name,
            digest="",
            command=agent.command,
            settings=parse_pairs(config.settings, "--set"),
            launch=replace(agent.in_image() if image else agent, source=None),
        ),
        competitions=competitions,
        suites=catalog.own_suites,
        edition=DEFAULT_EDITION,
        models=tuple(route.name for route in placement.routes),
        limits=_limits(config, agent),
        network=str(parse_network(config.network or (PAPER_NETWORK if config.preset else "none"))),
        sandbox=typed if ":" in typed else sandbox.name,
        unisolated=":" in typed and not sandbox.isolated,
        image=image,
        image_digest=sandbox.image_digest(image) if image else None,
        mounts=tuple(placement.mount_sources),
        secrets=agent.secrets,
    )
    identity = replace(identity, **config.stored_in("identity"))
    if identity.attempts > MOST_ATTEMPTS:
        raise UsageError(f"A run holds at most {MOST_ATTEMPTS:,} attempts.", "Lower --seeds.")
    if placement.executor == "local":
        limits = with_default_share(identity.limits, placement.workers, identity.attempts)
    else:
        # A job's memory is not known before it has a node.
        limits = replace(identity.limits, share_cpus=None if identity.limits.cpus else 1)
    return Spec(replace(identity, limits=limits), placement)


def selected(config: RunConfig) -> tuple[tuple[str, ...], Catalog]:
    """The competitions, and a catalog that also knows the folders of the suites that were named."""
    catalog = Catalog(config.competitions_dir)
    selection = Selection(config.competitions, config.suite, config.lite, config.all, config.list)
    return tuple(catalog.select(selection)), catalog


def place(placement: Placement, config: RunConfig) -> Placement:
    """The placement with what the options change in it."""
    executor = executor_name(config.executor or placement.executor)
    for flag, value, needed in (("--ray-address", config.ray_address, "ray"), ("--slurm", config.slurm, "slurm")):
        if value and executor != needed:
            raise UsageError(f"{flag} does nothing with the {executor} executor.", f"Add --executor {needed}.")
    usual_workers = 1 if executor == "local" else _CLUSTER_WORKERS
    mounts = [parse_mount(typed) for typed in config.mount]
    if len({mount.inside for mount in mounts}) < len(mounts):
        raise UsageError("Two of the mounts have the same place inside.", "Give each --mount a place of its own.")
    # Those in MEDALBENCH_COMPETITIONS are stored too, since a cluster's node may not have the variable.
    own = Catalog(config.competitions_dir).competitions_dirs
    kept = [folder for folder in placement.competitions_dirs if Path(folder).exists() and not config.competitions_dir]
    moved = replace(
        placement,
        data_dir=_data_dir(placement),
        competitions_dirs=tuple(dict.fromkeys([*map(str, own), *kept])) or placement.competitions_dirs,
        mount_sources=placement.mount_sources | {mount.inside: str(mount.host) for mount in mounts},
        routes=with_endpoints(placement.routes, config.model_url, config.model_key),
        workers=placement.workers if executor == placement.executor else usual_workers,
        executor=executor,
        slurm_options=placement.slurm_options | parse_pairs(config.slurm, "--slurm"),
    )
    return replace(moved, **config.stored_in("placement"))


def _data_dir(placement: Placement) -> str:
    """Where a run has moved to another machine, that machine's usual data directory."""
    usual = DataDir.at().root
    return str(usual) if not Path(placement.data_dir).is_dir() and os.access(usual, os.R_OK) else placement.data_dir


def _limits(config: RunConfig, agent: Agent) -> Limits:
    """A flag goes before the preset, and the preset before the agent's own configuration."""
    for variable, flag in (("TIME_LIMIT_SECS", config.time_limit or config.preset), ("STEP_LIMIT", config.step_limit)):
        if flag and variable in parse_pairs(config.settings, "--set"):
            raise UsageError(f"--set {variable} gives a limit that another option gives too.", "Leave that --set out.")
    usual = PAPER if config.preset else Limits(time_seconds=agent.time_limit or Limits().time_seconds)
    given = config.stored_in("limits")
    # Agents made for the reference stop themselves at the limit, and only then copy their results into place.
    grace = round(min(300.0, max(0.5, given.get("time_seconds", usual.time_seconds) / 20)), 3)
    return replace(usual, **{"steps": agent.step_limit, "grace_seconds": grace, **given})


def parse_pairs(typed: Sequence[str], flag: str) -> dict[str, str]:
    pairs = {}
    for text in typed:
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{flag} {text!r} is not KEY=VALUE.", f"Write it like {flag} name=value.")
        pairs[key.strip().removeprefix("--")] = value
    return pairs
