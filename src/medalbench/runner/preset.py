"""The paper's set-up, and where a run departs from it."""

from collections.abc import Mapping

from medalbench.core.quantities import format_duration, format_size
from medalbench.episode.spec import GIB, CompetitionRecord, Identity, Limits
from medalbench.sandboxes.hardware import Hardware

PAPER = Limits(time_seconds=86400.0, cpus=36, memory_bytes=440 * 10**9, gpus=1)
PAPER_NETWORK = "open"

_PAPER_DISK_BYTES = 4095 * GIB
_PAPER_SEEDS = 3


def departures(
    identity: Identity, competitions: Mapping[str, CompetitionRecord], hardware: Hardware | None
) -> tuple[str, ...]:
    """A sentence for each difference. `hardware` is the machine of the attempts, where that is known."""
    limits = identity.limits
    memory = limits.memory or (hardware.memory_bytes if hardware else None)
    other_gpus = (
        sorted({name for name in hardware.gpus if "A10" not in name.split()}) if hardware and limits.gpus else []
    )
    described = sorted({record.description for record in competitions.values()} - {"official"})
    private_split = any(record.split_key_digest for record in competitions.values())
    # The same memory is quoted in gigabytes and in gibibytes, and with or without the kernel's part.
    same_memory = memory is not None and 0.95 < memory / (PAPER.memory_bytes or 1) < 1.1
    differences = [
        ("Time limit", format_duration(limits.time_seconds), "24h", limits.time_seconds != PAPER.time_seconds),
        ("CPU cores", limits.cores or "not fixed", PAPER.cpus, limits.cores != PAPER.cpus),
        ("Memory", format_size(memory) if memory else "not fixed", "440 GB", not same_memory),
        ("GPUs", limits.gpus, PAPER.gpus, limits.gpus != PAPER.gpus),
        ("GPU model", ", ".join(other_gpus), "A10", other_gpus),
        ("Disk", format_size(limits.disk_bytes or 0), "4 TiB", limits.disk_bytes not in (None, _PAPER_DISK_BYTES)),
        ("Network", identity.network, PAPER_NETWORK, identity.network != PAPER_NETWORK),
        ("Seeds", identity.seeds, f"at least {_PAPER_SEEDS}", identity.seeds < _PAPER_SEEDS),
        ("Description", " and ".join(described), "official", described),
        ("Edition", identity.edition, "v1", identity.edition != "v1"),
        ("Split", "private", "the published one", private_split),
        ("Sandbox", "none, not isolated", "a container", not identity.isolated),
        ("Mounts", ", ".join(identity.mounts), "none", identity.mounts),
        ("Scored submissions", identity.scored_submissions, "none", identity.scored_submissions),
        ("Training rows", identity.train_rows, "all", identity.train_rows),
        ("Token limit", f"{limits.max_tokens or 0:,}", "none", limits.max_tokens),
        ("Cost limit", f"${limits.max_cost or 0:g}", "none", limits.max_cost),
    ]
    return tuple(f"{what}: {ours} (paper: {theirs})" for what, ours, theirs, differs in differences if differs)
