"""Starting a run, and going on with one."""

import os
import platform
import shutil
from collections.abc import Mapping, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.agents.loading import load_agent
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.episode.sources import Sources, answer_folders
from medalbench.episode.spec import CompetitionRecord, Spec
from medalbench.runner import preflight
from medalbench.runner.display import Display, resume_command
from medalbench.runner.driving import drive
from medalbench.runner.executors import open_executor
from medalbench.runner.options import PlacementOptions, RunOptions
from medalbench.runner.planning import place, plan
from medalbench.runner.preset import departures
from medalbench.runner.recovery import mend
from medalbench.sandboxes.hardware import this_machine
from medalbench.store.layout import names_in
from medalbench.store.locks import RUN_LOCK, owning_run
from medalbench.store.reader import Run, load_run, read_run_record
from medalbench.store.records import RunRecord, now
from medalbench.store.writer import write_run_record


def start_run(options: RunOptions) -> Run:
    """Run every attempt, with progress on standard error. Nothing is written unless all checks pass.

    An attempt that ends in `harness_error` does not raise: it is in the run that is returned, and not `finished`.
    """
    out = Path(options.out).expanduser().resolve()
    agent = load_agent(options.agent, options.command, options.settings, options.secrets)
    spec = plan(options, agent)
    _check_vacant(out, spec)
    sources = Sources(spec)
    sources.prepare_own()
    competitions = sources.records()
    preflight.check_keys(spec)
    with closing(open_executor(spec)) as executor:
        executor.check()
        preflight.check_machine(spec, out, executor.capacity, sources.submission_bytes())
        was_there = out.exists()
        out.mkdir(parents=True, exist_ok=True)
        with owning_run(out):
            _check_vacant(out, spec)
            try:
                _create(out, spec, agent, competitions)
            except (MedalbenchError, OSError):
                shutil.rmtree(out / "agent" if was_there else out, ignore_errors=True)
                raise
            return drive(load_run(out), executor, redo={})


def resume_run(path: Path, options: PlacementOptions, redo: Sequence[str] = (), reason: str = "") -> Run:
    """Run the attempts that have no final result, and those that `redo` names, each as a new try."""
    path = Path(path).expanduser().resolve()
    read_run_record(path)
    with owning_run(path):
        run = load_run(path)
        reasons = _redo_reasons(run, redo, reason)
        spec = Spec(run.identity, place(run.record.spec.placement, options))
        preflight.check_same_identity(run.record, spec, path)
        record = replace(run.record, spec=spec)
        left = [attempt for attempt in run.attempts if not attempt.finished or attempt.name in reasons]
        if not left:
            _store(run, record)
            return load_run(path)
        sources = Sources(spec)
        for competition_id in dict.fromkeys(attempt.competition_id for attempt in left):
            sources.unchanged(competition_id, record.competitions[competition_id])
        preflight.check_same_image(spec.identity)
        preflight.check_keys(spec)
        with closing(open_executor(spec)) as executor:
            executor.check()
            preflight.check_machine(spec, path, executor.capacity)
            _store(run, record)
            return drive(load_run(path), executor, reasons)


def _create(out: Path, spec: Spec, agent: Agent, competitions: dict[str, CompetitionRecord]) -> None:
    """`run.json` comes last, so a folder without one holds nothing of value."""
    shutil.rmtree(out / "agent", ignore_errors=True)
    prepared = list(map(Sources(spec).prepared, competitions))
    digest = agent.copy_to(out / "agent", [out, *answer_folders(spec.placement)], prepared)
    identity = replace(spec.identity, agent=replace(spec.identity.agent, digest=digest))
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
        hardware=hardware,
    )
    write_run_record(out, record)


def _store(run: Run, record: RunRecord) -> None:
    if record != run.record:
        write_run_record(run.path, record)
    for attempt in run.attempts:
        if mend(attempt):
            Display().say(f"{attempt.name}: result.json was cut off or absent, and is restored from its copy.")


def _check_vacant(out: Path, spec: Spec) -> None:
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


def _redo_reasons(run: Run, redo: Sequence[str], reason: str) -> Mapping[str, str]:
    if bool(redo) != bool(reason.strip()):
        raise UsageError(
            "--redo and --reason go together, since a second try gives the agent a second chance.",
            'Write: --redo ID/seed-N --reason "what went wrong". Reports show the reason.',
        )
    attempts = [run.attempt(name) for name in redo]
    for attempt in attempts:
        if not attempt.finished and not attempt.result_destroyed:
            raise UsageError(f"{attempt.name} has no final result to redo.", "Leave it out: `resume` runs it anyway.")
    return {attempt.name: reason.strip() for attempt in attempts}
