"""What a result was measured with, and that in words."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import msgspec

from medalbench.core.quantities import format_duration, format_size
from medalbench.core.records import Edition
from medalbench.core.text import counted
from medalbench.episode.spec import AgentIdentity, Limits
from medalbench.grading.reference_format import VARIANT_FIELDS
from medalbench.runner.preset import departures
from medalbench.sandboxes.hardware import Hardware
from medalbench.sandboxes.packages import packages_digest
from medalbench.store.reader import Run
from medalbench.store.sharing import without_keys


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """A grading report records little of the set-up, and leaves all after `interactive` empty."""

    name: str
    sources: tuple[str, ...]
    edition: Edition
    date: str | None = None
    split_key_digests: tuple[str, ...] = ()
    scored_submissions: int = 0
    train_rows: int | None = None
    interactive: bool = False
    sequential: bool = False
    suites: dict[str, str] = {}
    agent: AgentIdentity | None = None
    models: tuple[str, ...] = ()
    limits: Limits | None = None
    advisory_limits: tuple[str, ...] = ()
    hardware: tuple[Hardware, ...] = ()
    network: str | None = None
    sandbox: str | None = None
    isolated: bool | None = None
    image: str | None = None
    image_digest: str | None = None
    packages: dict[str, str] = {}
    mounts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    description: str | None = None
    departures: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    versions: dict[str, str] = {}
    # When attempts were added to the plan, and which.
    extensions: tuple[str, ...] = ()

    @property
    def variant(self) -> str:
        """How the task differs from the benchmark's, in words. Such results stand apart from all others."""
        return variant_of(self)


def variant_of(record: msgspec.Struct) -> str:
    """Of a set-up, an identity or an entry of a grading report."""
    scores, rows, interactive = (getattr(record, name) for name in VARIANT_FIELDS)
    parts = [counted(scores, "scored submission")] if scores else []
    parts += [counted(rows, "training row")] if rows else []
    return ", ".join([*parts, "driven step by step"] if interactive else parts)


def setup_of_run(run: Run, seeds: int | None = None) -> Setup:
    """`seeds` is the number of them all, where the run is pooled with others."""
    record, identity = run.record, run.identity
    results = [attempt.result for attempt in run.attempts if attempt.result]
    name = run.path.resolve().name
    advisory = {limit for result in results for limit, kind in result.limits.items() if kind == "advisory"}
    machines = tuple(dict.fromkeys(result.hardware for result in results if result.hardware.cpus))
    called = sorted({model for result in results for model in result.usage.models})
    return Setup(
        name=name,
        sources=(name,),
        edition=identity.edition,
        date=record.created_at[:10],
        split_key_digests=tuple(sorted({data.split_key_digest or "" for data in record.competitions.values()} - {""})),
        scored_submissions=identity.scored_submissions,
        train_rows=identity.train_rows,
        interactive=identity.interactive,
        sequential=identity.sequential,
        suites=identity.suites,
        agent=without_keys(identity.agent),
        models=tuple(dict.fromkeys([*identity.models, *called])),
        limits=identity.limits,
        advisory_limits=tuple(sorted(advisory)),
        hardware=machines or (record.hardware,),
        network=identity.network,
        sandbox=identity.sandbox,
        isolated=identity.isolated,
        image=identity.image,
        image_digest=identity.image_digest,
        packages=identity.packages,
        mounts=identity.mounts,
        secrets=identity.secrets,
        description=", ".join(sorted({data.description for data in record.competitions.values()})),
        departures=_departures(run, machines, seeds or identity.seeds),
        declarations=identity.declarations,
        versions=record.versions,
        extensions=tuple(_extensions(run)),
    )


def _extensions(run: Run) -> Iterator[str]:
    sizes = [(len(one.competitions_before), one.seeds_before) for one in run.record.extensions]
    sizes.append((len(run.identity.competitions), run.identity.seeds))
    plans = [f"{counted(competitions, 'competition')} × {counted(seeds, 'seed')}" for competitions, seeds in sizes]
    for extension, (before, after) in zip(run.record.extensions, pairwise(plans), strict=True):
        yield f"{extension.created_at[:10]}: from {before} to {after}"


def _departures(run: Run, machines: Sequence[Hardware], seeds: int) -> tuple[str, ...]:
    """Derived from the set-up and the attempts' machines. The list in run.json is not covered by any digest."""
    here = run.record.hardware if run.record.spec.placement.executor == "local" else None
    known: Sequence[Hardware | None] = machines or (here,)
    identity = msgspec.structs.replace(run.identity, seeds=seeds)
    lists = [departures(identity, run.record.competitions, hardware) for hardware in known]
    return tuple(dict.fromkeys(departure for found in lists for departure in found))


def conditions(setup: Setup) -> dict[str, str]:
    """What can move a result, in words. Two set-ups differ where these do."""
    data = f"edition {setup.edition}" + "".join(f", split key {digest[:12]}" for digest in setup.split_key_digests)
    if not setup.agent or not setup.limits:
        return {"Data": data, **({"Variant": setup.variant} if setup.variant else {})}
    rows = {
        "Agent": f"{setup.agent.name} ({setup.agent.digest[:12]})",
        "Command": setup.agent.command or "",
        "Settings": ", ".join(f"{key}={value}" for key, value in sorted(setup.agent.settings.items())),
        "Models": ", ".join(setup.models) or "none",
        "Runtime": _runtime(setup.limits),
        "Budget": _budget(setup.limits),
        "Resources": _resources(setup.limits, setup.advisory_limits),
        "Machine": "; ".join(sorted(map(_machine, setup.hardware))),
        "Network": setup.network or "",
        "Sandbox": f"{setup.sandbox}" if setup.isolated else "none: not isolated",
        "Image": " ".join(filter(None, [setup.image, setup.image_digest])),
        "Packages": f"{len(setup.packages)} ({packages_digest(setup.packages)[:12]})" if setup.packages else "",
        "Mounts": ", ".join(setup.mounts),
        "Secrets given": ", ".join(setup.secrets),
        "Suite": ", ".join(f"{name} ({digest[:12]})" for name, digest in sorted(setup.suites.items())),
        "Data": f"{data}, {setup.description} descriptions",
        "Variant": setup.variant,
        "Declared": "\n".join(setup.declarations),
        "Versions": ", ".join(f"{name} {version}" for name, version in setup.versions.items()),
    }
    return {label: text for label, text in rows.items() if text}


def _runtime(limits: Limits) -> str:
    grace = f" and {format_duration(limits.grace_seconds)} of grace" if limits.grace_seconds else ""
    steps = f", {counted(limits.steps, 'step')}" if limits.steps else ""
    return f"{format_duration(limits.time_seconds)}{grace}{steps} an attempt"


def _budget(limits: Limits) -> str:
    parts = [f"${limits.max_cost:g}"] if limits.max_cost else []
    parts += [counted(limits.max_tokens, "token")] if limits.max_tokens else []
    return f"{' and '.join(parts)} an attempt" if parts else ""


def _resources(limits: Limits, advisory: tuple[str, ...]) -> str:
    parts = [
        counted(limits.cores, "CPU") if limits.cores else "no CPU limit",
        f"{format_size(limits.memory)} of memory" if limits.memory else "no memory limit",
        counted(limits.gpus, "GPU") if limits.gpus else "no GPU",
        *([f"{format_size(limits.disk_bytes)} of disk"] if limits.disk_bytes else []),
    ]
    return ", ".join(parts) + (f" (advisory: {', '.join(advisory)})" if advisory else "")


def _machine(hardware: Hardware) -> str:
    gpus = [f"{hardware.gpus.count(name)} × {name}" for name in dict.fromkeys(hardware.gpus)]
    cpus = counted(hardware.cpus, "CPU") + (f" ({hardware.cpu_model})" if hardware.cpu_model else "")
    return ", ".join([cpus, format_size(hardware.memory_bytes), *gpus])
