"""Making a run's directory, and adding attempts to its plan."""

import os
import platform
import shutil
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.episode.records import now
from medalbench.episode.sources import Sources, answer_folders
from medalbench.episode.spec import MOST_ATTEMPTS, CompetitionRecord, Spec
from medalbench.runner import preflight
from medalbench.runner.display import resume_command
from medalbench.runner.preset import departures
from medalbench.sandboxes.hardware import this_machine
from medalbench.store.layout import names_in
from medalbench.store.locks import RUN_LOCK
from medalbench.store.reader import read_run_record
from medalbench.store.records import Extension, RunRecord
from medalbench.store.writer import write_run_record


def check_vacant(out: Path, spec: Spec) -> None:
    if (out / "run.json").exists():
        go_on = f"Choose another --out, or go on with that run: {resume_command(out)}"
        differing: list[str] = []
        with suppress(MedalbenchError):
            differing = preflight.differences(spec.identity, read_run_record(out).spec.identity)
        other = f" that differs from this one in: {', '.join(differing)}" if differing else ""
        raise UsageError(f"{out} already holds a run{other}.", go_on)
    names = {name for name in names_in(out) if not name.startswith((".run.json.", "..run.json."))}
    left_by_a_crash = {RUN_LOCK, "agent"} if RUN_LOCK in names else set()
    if names - left_by_a_crash - {"lost+found"}:
        raise UsageError(f"{out} is not empty, and holds no run.", "Give --out a new or empty folder.")


def copy_agent(agent: Agent, spec: Spec, target: Path, *also_hidden: Path) -> str:
    """Copy the agent's files, less all that could give these competitions' answers away, and give their digest."""
    prepared = list(map(Sources(spec).prepared, spec.identity.competitions)) if agent.source else []
    return agent.copy_to(target, [*also_hidden, *answer_folders(spec.placement)], prepared)


def create_run(out: Path, spec: Spec, agent: Agent, competitions: dict[str, CompetitionRecord]) -> None:
    """`run.json` comes last, so a folder without one holds nothing of value."""
    shutil.rmtree(out / "agent", ignore_errors=True)
    digest = copy_agent(agent, spec, out / "agent", out)
    identity = replace(
        spec.identity, agent=replace(spec.identity.agent, digest=digest), packages=preflight.packages_of(spec)
    )
    installation = spec.agent.installation(spec.placement.env)
    hardware = this_machine()
    libraries = ("medalbench", "numpy", "polars")
    record = RunRecord(
        run_id=os.urandom(6).hex(),
        created_at=now(),
        spec=Spec(identity, spec.placement),
        identity_digest=identity.digest(),
        competitions=competitions,
        departures=departures(identity, competitions, hardware if spec.placement.executor == "local" else None),
        versions={name: version(name) for name in libraries} | {"python": platform.python_version()},
        agent_packages=installation.record().packages if installation else {},
        hardware=hardware,
    )
    write_run_record(out, record)


def extended(record: RunRecord, seeds: int, added: dict[str, CompetitionRecord]) -> RunRecord:
    """The record with more seeds or competitions. It keeps the plan from before, which the run's digest covers."""
    before = record.spec.identity
    if seeds == before.seeds and not added:
        return record
    if seeds < before.seeds:
        raise UsageError(f"The run has {before.seeds} seeds, and cannot lose any.", "Give --seeds the new total.")
    identity = replace(before, seeds=seeds, competitions=(*before.competitions, *added))
    if identity.attempts > MOST_ATTEMPTS:
        raise UsageError(f"A run holds at most {MOST_ATTEMPTS:,} attempts.", "Lower --seeds.")
    competitions, local = record.competitions | added, record.spec.placement.executor == "local"
    return replace(
        record,
        spec=Spec(identity, record.spec.placement),
        competitions=competitions,
        departures=departures(identity, competitions, record.hardware if local else None),
        extensions=(*record.extensions, Extension(now(), before.seeds, before.competitions)),
    )
