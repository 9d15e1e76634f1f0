"""Writing competitions as Harbor tasks. Only the verifier's image gets the answers."""

import json
import math
import shutil
import sys
import tempfile
from collections.abc import Iterator, Mapping
from importlib import metadata
from pathlib import Path

from msgspec.structs import replace
from packaging.requirements import Requirement

import medalbench
from medalbench.agents.loading import load_agent
from medalbench.core.errors import UsageError
from medalbench.core.files import link_or_copy, write_atomically, write_record
from medalbench.core.quantities import format_size
from medalbench.core.records import DEFAULT_EDITION
from medalbench.core.text import counted
from medalbench.data.descriptions import describe
from medalbench.data.layout import MANIFEST, DataDir, Prepared
from medalbench.episode.episode import SUBMISSION
from medalbench.episode.instructions import instructions, task_json
from medalbench.episode.sources import Sources
from medalbench.episode.spec import AgentIdentity, CompetitionRecord, Identity, Limits, Placement, Spec
from medalbench.integrations.harbor import verifier
from medalbench.runner.config import RunConfig
from medalbench.runner.planning import selected
from medalbench.runner.preflight import check_inputs
from medalbench.sandboxes.building import STANDARD_FOLDER
from medalbench.sandboxes.home import FOLDERS, HOME, PLACES

# The fields of RunConfig that a task can state.
OPTIONS = ("edition", "description", "time_limit", "cpus", "memory", "gpus", "disk", "data_dir", "competitions_dir")

# The standard image takes long to build the first time, and some competitions' answers take long to read.
_BUILD_SECONDS, _GRADING_SECONDS = 7200, 3600
_CACHES = shutil.ignore_patterns("__pycache__", ".git")
# Harbor's own agent, Terminus, needs these, and cannot install them without a network.
_TERMINAL = "RUN apt-get update && DEBIAN_FRONTEND=noninteractive apt-get install -y asciinema tmux"
_VERIFIER_IMAGE = f"""\
FROM python:{sys.version_info.major}.{sys.version_info.minor}-slim
COPY requirements.txt /tmp/requirements.txt
RUN pip install --no-cache-dir -r /tmp/requirements.txt
COPY . {verifier.TESTS}
"""


def write_tasks(config: RunConfig, out: Path, image: str | None = None) -> Iterator[Path]:
    """Write `out/ID` for each selected competition, and yield it once it is whole. `image` is the agent's base."""
    if image is not None and len(image.split()) != 1:
        raise UsageError(f"{image!r} is not the name of an image.", "Give one like registry/name:tag.")
    spec = _plan(config)
    if taken := [name for name in spec.identity.competitions if (out / name).exists()]:
        raise UsageError(f"{out / taken[0]} is there already.", "Choose another --out, or remove it.")
    records, sources = check_inputs(spec, config, skip=["agent"]), Sources(spec)
    out.mkdir(parents=True, exist_ok=True)
    for name, record in records.items():
        prepared, identity = sources.prepared(name), replace(spec.identity, competitions=(name,))
        with tempfile.TemporaryDirectory(prefix=".task-", dir=out) as draft:
            task = Path(draft, name)
            _write_environment(task, prepared, identity, image)
            _write_verifier(task / "tests", prepared, identity)
            _write_solution(task / "solution")
            write_atomically(task / "task.toml", _configuration(prepared, identity, record))
            yield task.rename(out / name)


def _plan(config: RunConfig) -> Spec:
    competitions, catalog = selected(config)
    agent, limits = AgentIdentity(name="harbor", digest=""), Limits(**config.stored_in("limits"))
    identity = Identity(agent=agent, competitions=competitions, edition=DEFAULT_EDITION, limits=limits)
    own = tuple(map(str, catalog.competitions_dirs))
    placement = Placement(data_dir=str(DataDir.at(config.data_dir).root), competitions_dirs=own)
    return Spec(replace(identity, **config.stored_in("identity")), placement)


def _write_environment(task: Path, prepared: Prepared, identity: Identity, image: str | None) -> None:
    folder, obfuscated = task / "environment", identity.description == "obfuscated"
    rules = instructions(identity, _hardware(identity.limits), obfuscated=obfuscated, can_validate=False)
    description = describe(prepared.competition, prepared, identity.description).text
    shutil.copytree(prepared.public, folder / "home/data", copy_function=link_or_copy)
    # Atomic writes replace a hard link, and so leave the prepared data as it is.
    write_atomically(folder / "home/data/description.md", description)
    write_atomically(folder / "home/instructions.txt", rules)
    write_atomically(folder / "home/task.json", task_json(prepared, obfuscated=obfuscated))
    write_atomically(task / "instruction.md", f"{rules}\n{description}")

    if image is None:
        shutil.copyfile(STANDARD_FOLDER / "requirements.txt", folder / "requirements.txt")
    places = {name: f"{HOME}/{place}" for name, place in PLACES.items() if name != "VALIDATE_SCRIPT"}
    variables = places | {"TIME_LIMIT_SECS": str(math.ceil(identity.limits.time_seconds))}
    lines = [
        f"FROM {image}" if image else (STANDARD_FOLDER / "Containerfile").read_text(encoding="utf-8") + _TERMINAL,
        f"RUN mkdir -p {' '.join(places[name] for name in FOLDERS)}",
        *(f"ENV {name}={value}" for name, value in variables.items()),
        f"COPY home {HOME}",
        f"WORKDIR {HOME}",
    ]
    write_atomically(folder / "Dockerfile", "\n".join(lines) + "\n")


def _hardware(limits: Limits) -> str:
    cores = limits.cpus and counted(limits.cpus, "CPU core")
    memory = limits.memory_bytes and f"{format_size(limits.memory_bytes)} of memory"
    return ", ".join(part for part in (cores, memory, counted(limits.gpus, "GPU") if limits.gpus else "no GPU") if part)


def _write_verifier(folder: Path, prepared: Prepared, identity: Identity) -> None:
    """It holds a copy of this very package, so that a task grades alike for ever and needs no registry to have us."""
    competition = prepared.competition
    data = folder / "data" / competition.id / prepared.folder.name
    shutil.copytree(prepared.private, data / "private")
    if prepared.stored_manifest:
        shutil.copyfile(prepared.folder / MANIFEST, data / MANIFEST)
    if competition.source:
        shutil.copytree(competition.source, folder / "competitions" / competition.id, ignore=_CACHES)
    own = (str(verifier.TESTS / "competitions"),) if competition.source else ()
    placement = Placement(data_dir=str(verifier.TESTS / "data"), competitions_dirs=own)
    write_record(folder / verifier.SPEC_FILE, Spec(identity, placement))
    shutil.copytree(Path(medalbench.__file__).parent, folder / "medalbench", ignore=_CACHES)
    needed = [each.name for each in map(Requirement, metadata.requires("medalbench") or ()) if not each.marker]
    write_atomically(folder / "requirements.txt", "".join(f"{name}=={metadata.version(name)}\n" for name in needed))
    write_atomically(folder / "Dockerfile", _VERIFIER_IMAGE)
    _write_script(folder / "test.sh", f"PYTHONPATH={verifier.TESTS} exec python -P -m {verifier.__name__}")


def _write_solution(folder: Path) -> None:
    """For Harbor's `oracle`: the agent `dummy`, which shows that the task runs and is graded."""
    load_agent("dummy").copy_to(folder / "dummy")
    _write_script(folder / "solve.sh", "AGENT_DIR=/solution/dummy exec bash /solution/dummy/start.sh")


def _write_script(path: Path, command: str) -> None:
    write_atomically(path, f"#!/bin/bash\n{command}\n")
    path.chmod(0o755)


def _configuration(prepared: Prepared, identity: Identity, record: CompetitionRecord) -> str:
    name, limits = prepared.competition.id, identity.limits
    offline = {"network_mode": "no-network", "build_timeout_sec": _BUILD_SECONDS}
    sizes = {"memory_mb": limits.memory_bytes, "storage_mb": limits.disk_bytes}
    megabytes = {key: math.ceil(size / 2**20) for key, size in sizes.items() if size}
    tables: dict[str, Mapping[str, object]] = {
        "": {"schema_version": "1.4", "artifacts": [f"{HOME}/{SUBMISSION}"]},
        "[task]": {"name": f"medalbench/{name}", "description": f"The competition {name}.", "keywords": ["mle-bench"]},
        "[metadata]": {
            "medalbench_version": medalbench.__version__,
            "edition": identity.edition,
            "revision": prepared.revision,
            **{field: getattr(record, field) for field in record.__struct_fields__},
        },
        "[agent]": {"timeout_sec": limits.time_seconds},
        "[environment]": {**offline, "workdir": HOME, "cpus": limits.cpus, "gpus": limits.gpus, **megabytes},
        "[verifier]": {"environment_mode": "separate", "timeout_sec": _GRADING_SECONDS},
        "[verifier.environment]": {**offline, "memory_mb": megabytes.get("memory_mb")},
    }
    lines = []
    for header, table in tables.items():
        # These values are spelled alike in JSON and TOML.
        lines += ["", header, *(f"{key} = {json.dumps(value)}" for key, value in table.items() if value)]
    return "\n".join(lines).lstrip() + "\n"
