"""From options as they were typed to a spec."""

import math
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.quantities import parse_duration, parse_size
from medalbench.data.descriptions import DESCRIPTION_KINDS
from medalbench.data.layout import DataDir
from medalbench.episode.spec import MOST_ATTEMPTS, AgentIdentity, Identity, Limits, Placement, Spec
from medalbench.gateway.settings import parse_models, parse_network, with_endpoints
from medalbench.runner.executors import NAMES
from medalbench.runner.options import PlacementOptions, SetupOptions
from medalbench.runner.preset import PAPER, PAPER_NETWORK
from medalbench.sandboxes.checks import parse_mount
from medalbench.sandboxes.choice import choose_sandbox, sandbox_named

Choice = TypeVar("Choice", bound=str)

_CLUSTER_WORKERS = 32


def plan(options: SetupOptions, agent: Agent) -> Spec:
    """The agent's digest is left empty, since it is that of the copy that the run keeps."""
    catalog = Catalog(options.competitions_dirs)
    competitions = tuple(dict.fromkeys(map(catalog.resolve, options.competitions)))
    if not competitions:
        raise UsageError("No competition is selected.", "Name one with -c ID, or a suite with --suite NAME.")
    _at_least(1, {"--seeds": options.seeds})
    if options.seeds * len(competitions) > MOST_ATTEMPTS:
        raise UsageError(f"A run holds at most {MOST_ATTEMPTS:,} attempts.", "Lower --seeds.")
    blank = Placement(
        data_dir=str(DataDir.at(options.data_dir).root),
        routes=parse_models(options.models, prices=options.prices),
    )
    placement = place(blank, options)
    preset = options.preset and _one_of("preset", options.preset, ["paper"])
    # A cluster's nodes may have a sandbox that the machine which submits to them lacks.
    on_trust = placement.executor != "local" and options.sandbox != "auto"
    sandbox = sandbox_named(options.sandbox) if on_trust else choose_sandbox(options.sandbox, options.image)
    image = _absolute(Path(options.image)) if options.image and sandbox.name == "apptainer" else options.image
    identity = Identity(
        agent=AgentIdentity(
            name=agent.name,
            digest="",
            command=agent.command,
            settings=_pairs(options.settings, "--set"),
            launch=replace(agent, source=None),
        ),
        competitions=competitions,
        seeds=options.seeds,
        edition=options.edition,
        description=_one_of("description", options.description, DESCRIPTION_KINDS),
        models=tuple(route.name for route in placement.routes),
        limits=_limits(options, agent),
        snapshot_seconds=parse_duration(options.snapshot_every) if options.snapshot_every is not None else None,
        network=str(parse_network(options.network or (PAPER_NETWORK if preset else "none"))),
        sandbox=sandbox.name,
        image=image,
        image_digest=sandbox.image_digest(image) if image else None,
        mounts=tuple(placement.mount_sources),
        secrets=agent.secrets,
        preset=preset,
        declarations=tuple(filter(None, map(str.strip, options.declarations))),
    )
    return Spec(identity, placement)


def place(placement: Placement, options: PlacementOptions) -> Placement:
    """The placement with what the options change in it."""
    _at_least(1, {"--workers": options.workers})
    if options.max_run_cost is not None and not 0 < options.max_run_cost < math.inf:
        raise UsageError(f"--max-run-cost is {options.max_run_cost}.", "Give a number of dollars above zero.")
    executor = _one_of("executor", options.executor or placement.executor, NAMES)
    for flag, value, needed in (("--ray-address", options.ray_address, "ray"), ("--slurm", options.slurm, "slurm")):
        if value and executor != needed:
            raise UsageError(f"{flag} does nothing with the {executor} executor.", f"Add --executor {needed}.")
    usual_workers = (
        placement.workers if executor == placement.executor else 1 if executor == "local" else _CLUSTER_WORKERS
    )
    mounts = [parse_mount(typed) for typed in options.mounts]
    # Those in MEDALBENCH_COMPETITIONS are stored too, since a cluster's node may not have the variable.
    own = Catalog(options.competitions_dirs).competitions_dirs
    if len({mount.inside for mount in mounts}) < len(mounts):
        raise UsageError("Two of the mounts have the same place inside.", "Give each --mount a place of its own.")
    return Placement(
        data_dir=_absolute(options.data_dir) or _data_dir(placement),
        competitions_dirs=tuple(map(str, own)) or placement.competitions_dirs,
        environment=_absolute(options.env) or placement.environment,
        scratch=_absolute(options.scratch) or placement.scratch,
        mount_sources=placement.mount_sources | {mount.inside: str(mount.host) for mount in mounts},
        routes=with_endpoints(placement.routes, options.model_urls, options.model_keys),
        max_run_cost=options.max_run_cost or placement.max_run_cost,
        workers=options.workers or usual_workers,
        executor=executor,
        ray_address=options.ray_address or placement.ray_address,
        slurm_options=placement.slurm_options | _pairs(options.slurm, "--slurm"),
    )


def _data_dir(placement: Placement) -> str:
    """Where a run has moved to another machine, that machine's usual data directory."""
    usual = DataDir.at().root
    return str(usual) if usual.is_dir() and not Path(placement.data_dir).is_dir() else placement.data_dir


def _limits(options: SetupOptions, agent: Agent) -> Limits:
    """A flag goes before the preset, and the preset before the agent's own configuration."""
    _at_least(1, {"--step-limit": options.step_limit, "--cpus": options.cpus})
    _at_least(0, {"--gpus": options.gpus})
    usual = PAPER if options.preset else Limits(time_seconds=agent.time_limit or Limits().time_seconds)
    seconds = usual.time_seconds if options.time_limit is None else parse_duration(options.time_limit)
    return Limits(
        time_seconds=seconds,
        grace_seconds=_grace(options.grace, seconds),
        steps=options.step_limit or agent.step_limit,
        cpus=options.cpus or usual.cpus,
        memory_bytes=usual.memory_bytes if options.memory is None else parse_size(options.memory),
        gpus=usual.gpus if options.gpus is None else options.gpus,
        shm_bytes=parse_size(options.shm_size),
        disk_bytes=None if options.disk is None else parse_size(options.disk),
        log_bytes=parse_size(options.log_size),
        max_cost=options.max_cost,
        max_tokens=options.max_tokens,
    )


def _grace(typed: str | None, time_limit: float) -> float:
    """Agents made for the reference stop themselves at the limit, and only then copy their results into place."""
    if typed is None:
        return round(min(300.0, max(0.5, time_limit / 20)), 3)
    return 0.0 if re.fullmatch(r"0+ ?[smh]?", typed.strip()) else parse_duration(typed)


def _one_of(what: str, typed: str, choices: Sequence[Choice]) -> Choice:
    for choice in choices:
        if typed.strip().lower() == choice:
            return choice
    raise unknown_name(what, typed, choices)


def _at_least(least: int, values: dict[str, int | None]) -> None:
    for flag, value in values.items():
        if value is not None and value < least:
            raise UsageError(f"{flag} is {value}.", f"Give {least} or more.")


def _pairs(typed: Sequence[str], flag: str) -> dict[str, str]:
    pairs = {}
    for text in typed:
        key, equals, value = text.partition("=")
        if not equals or not key.strip():
            raise UsageError(f"{flag} {text!r} is not KEY=VALUE.", f"Write it like {flag} name=value.")
        pairs[key.strip().removeprefix("--")] = value
    return pairs


def _absolute(path: Path | None) -> str | None:
    return None if path is None else str(Path(path).expanduser().resolve())
