"""The set-up of an evaluation: all that the paper asks people to report beside their figures."""

import msgspec

from medalbench.core.quantities import format_duration, format_size
from medalbench.core.records import Edition
from medalbench.core.text import counted
from medalbench.episode.spec import AgentIdentity, Limits
from medalbench.sandboxes.hardware import Hardware
from medalbench.store.reader import Run


class Setup(msgspec.Struct, frozen=True, kw_only=True):
    """A grading report records no set-up, and leaves all after `split_key_digests` empty."""

    name: str
    sources: tuple[str, ...]
    edition: Edition
    date: str | None = None
    split_key_digests: tuple[str, ...] = ()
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
    mounts: tuple[str, ...] = ()
    secrets: tuple[str, ...] = ()
    description: str | None = None
    departures: tuple[str, ...] = ()
    declarations: tuple[str, ...] = ()
    versions: dict[str, str] = {}


def setup_of_run(run: Run) -> Setup:
    record, identity = run.record, run.identity
    results = [attempt.result for attempt in run.attempts if attempt.result]
    name = run.path.resolve().name
    advisory = {limit for result in results for limit, kind in result.limits.items() if kind != "enforced"}
    machines = dict.fromkeys(result.hardware for result in results if result.hardware.cpus)
    called = sorted({model for result in results for model in result.usage.models})
    return Setup(
        name=name,
        sources=(name,),
        edition=identity.edition,
        date=record.created_at[:10],
        split_key_digests=tuple(sorted({data.split_key_digest or "" for data in record.competitions.values()} - {""})),
        agent=identity.agent,
        models=tuple(dict.fromkeys([*identity.models, *called])),
        limits=identity.limits,
        advisory_limits=tuple(sorted(advisory)),
        hardware=tuple(machines) or (record.hardware,),
        network=identity.network,
        sandbox=identity.sandbox,
        isolated=identity.isolated,
        image=identity.image,
        image_digest=identity.image_digest,
        mounts=identity.mounts,
        secrets=identity.secrets,
        description=", ".join(sorted({data.description for data in record.competitions.values()})),
        departures=record.departures,
        declarations=identity.declarations,
        versions=record.versions,
    )


def conditions(setup: Setup) -> dict[str, str]:
    """What can move a result, in words. Two set-ups differ where these do."""
    data = f"edition {setup.edition}" + "".join(f", split key {digest[:12]}" for digest in setup.split_key_digests)
    if not setup.agent or not setup.limits:
        return {"Data": data}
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
        "Mounts": ", ".join(setup.mounts),
        "Secrets given": ", ".join(setup.secrets),
        "Data": f"{data}, {setup.description} descriptions",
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
        counted(limits.cpus, "CPU") if limits.cpus else "no CPU limit",
        f"{format_size(limits.memory_bytes)} of memory" if limits.memory_bytes else "no memory limit",
        counted(limits.gpus, "GPU") if limits.gpus else "no GPU",
        *([f"{format_size(limits.disk_bytes)} of disk"] if limits.disk_bytes else []),
    ]
    return ", ".join(parts) + (f" (advisory: {', '.join(advisory)})" if advisory else "")


def _machine(hardware: Hardware) -> str:
    gpus = [f"{hardware.gpus.count(name)} × {name}" for name in dict.fromkeys(hardware.gpus)]
    cpus = counted(hardware.cpus, "CPU") + (f" ({hardware.cpu_model})" if hardware.cpu_model else "")
    return ", ".join([cpus, format_size(hardware.memory_bytes), *gpus])
