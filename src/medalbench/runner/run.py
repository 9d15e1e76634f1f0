"""A run from start to end: its checks, its directory, the scheduler, and what the user is told when it stops early."""

import errno
import os
import platform
import shutil
import signal
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from importlib.metadata import version
from pathlib import Path

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.agents.loading import load_agent
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.quantities import format_duration
from medalbench.core.text import counted
from medalbench.episode.records import now
from medalbench.episode.sources import Sources, answer_folders
from medalbench.episode.spec import CompetitionRecord, Spec
from medalbench.runner import preflight
from medalbench.runner.config import OPTIONS, RunConfig, flags_of
from medalbench.runner.display import Display, open_display, resume_command, shown_path
from medalbench.runner.executors import open_executor
from medalbench.runner.executors.protocol import Executor
from medalbench.runner.planning import place, plan
from medalbench.runner.preset import departures
from medalbench.runner.scheduler import Scheduler
from medalbench.sandboxes.hardware import this_machine
from medalbench.store.layout import names_in
from medalbench.store.locks import RUN_LOCK, owning_run
from medalbench.store.reader import Run, load_run, read_run_record
from medalbench.store.records import RunRecord
from medalbench.store.sharing import require_own_run
from medalbench.store.writer import restore_result, write_run_record


class StoppedError(MedalbenchError):
    """The user stopped the run."""

    exit_status = 130


class _Terminated(BaseException):
    pass


def start_run(config: RunConfig) -> Run:
    """Run every attempt, with progress on standard error. Nothing is written unless all checks pass.

    An attempt that ends in `harness_error` does not raise: it is in the run that is returned, and not `finished`.
    """
    if config.out is None:
        raise UsageError("The run has no folder.", "Give a new one, as in --out runs/first.")
    out = config.out.resolve()
    agent = load_agent(config.agent, config.command, config.settings, config.secret)
    spec = plan(config, agent)
    _check_vacant(out, spec)
    competitions = preflight.check_inputs(spec, config)
    with closing(_executor_for(spec)) as executor:
        executor.check()
        preflight.check_machine(spec, out, executor.capacity, Sources(spec).submission_bytes())
        was_there = out.exists()
        out.mkdir(parents=True, exist_ok=True)
        with owning_run(out):
            _check_vacant(out, spec)
            try:
                _create(out, spec, agent, competitions)
            except (MedalbenchError, OSError):
                shutil.rmtree(out / "agent" if was_there else out, ignore_errors=True)
                raise
            return _schedule(load_run(out), executor, redo={})


def resume_run(
    path: Path, config: RunConfig, redo: Sequence[str] = (), reason: str = "", *, trust: bool = False
) -> Run:
    """Run the attempts that have no final result, and those that `redo` names, each as a new try."""
    if fixed := [name for name in config.given() if not OPTIONS[name].movable]:
        raise UsageError(
            f"{flags_of(fixed[0])[0]} is part of the run's identity, which all its attempts share.",
            "Leave it out to keep the run's own, or start a new run with it.",
        )
    read_run_record(path)
    require_own_run(path, trust=trust)
    path = path.resolve()
    with owning_run(path):
        run = load_run(path)
        reasons = _redo_reasons(run, redo, reason)
        spec = Spec(run.identity, place(run.record.spec.placement, config))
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
        preflight.install_again(spec, path)
        with closing(_executor_for(spec)) as executor:
            executor.check()
            preflight.check_machine(spec, path, executor.capacity)
            _store(run, record)
            return _schedule(load_run(path), executor, reasons)


def require_complete(run: Run) -> None:
    """Raise if the run still lacks a result or a grade through a fault of ours."""
    resume = resume_command(run.path)
    if destroyed := [attempt.name for attempt in run.attempts if attempt.result_destroyed]:
        raise MedalbenchError(
            f"Both copies of the result of {', '.join(destroyed)} are damaged.",
            f"Restore one from a backup, or repeat the attempt: {resume} --redo {destroyed[0]} --reason TEXT",
        )
    if unfinished := sum(not attempt.finished for attempt in run.attempts):
        raise MedalbenchError(
            f"{counted(unfinished, 'attempt')} ended in harness_error, which is not the agent's fault.",
            f"Fix what its line above names, then try again with: {resume}",
        )
    if ungraded := sum(attempt.grade is not None and attempt.grade.status == "error" for attempt in run.attempts):
        raise MedalbenchError(
            f"{counted(ungraded, 'submission')} could not be graded, which is not the agent's fault.",
            f"Fix what its line above names, then run: medalbench regrade {shown_path(run.path)}",
        )


def _executor_for(spec: Spec) -> Executor:
    placement = replace(spec.placement, workers=min(spec.placement.workers, spec.identity.attempts))
    return open_executor(placement, spec.identity.limits, spec.secret_variables())


def _schedule(run: Run, executor: Executor, redo: Mapping[str, str]) -> Run:
    go_on = f"Finished attempts are kept. Go on with: {resume_command(run.path)}"
    placement = run.record.spec.placement
    with open_display() as display, _signals_as_exceptions():
        _announce(run, executor, display, len(redo))
        scheduler = Scheduler(run, executor, display, redo)
        try:
            scheduler.run()
        except KeyboardInterrupt:
            display.say(f"Stopping {counted(len(scheduler.active), 'attempt')}, whose work so far is kept.")
            scheduler.cancel()
            raise StoppedError("The run was stopped.", go_on) from None
        except _Terminated:
            jobs = "" if placement.executor == "local" else " Its jobs carry on."
            raise StoppedError(f"The runner was terminated.{jobs}", go_on) from None
        except MedalbenchError as error:
            raise MedalbenchError(error.cause, f"{error.next_step} {go_on}".strip()) from error
        except OSError as error:
            if error.errno in (errno.ENOSPC, errno.EDQUOT):
                cause = f"The disk of {run.path} is full ({error.strerror})."
                raise MedalbenchError(cause, f"Free some space there. No work is lost. {go_on}") from error
            raise MedalbenchError(f"The run could not go on: {error}.", go_on) from error
        finally:
            with suppress(OSError):
                placement.workspaces(run.record.run_id).rmdir()
    return load_run(run.path)


def _announce(run: Run, executor: Executor, display: Display, redone: int) -> None:
    identity, placement = run.identity, run.record.spec.placement
    left = sum(not attempt.finished for attempt in run.attempts) + redone
    sandbox = (
        f"in {identity.sandbox}" if identity.isolated else "with NO sandbox (the result is marked as not isolated)"
    )
    where = "" if placement.executor == "local" else f" on {placement.executor}"
    display.say(
        f"{identity.agent.name}: {counted(left, 'attempt')} of up to {format_duration(identity.limits.time_seconds)}, "
        f"{min(left, executor.capacity)} at a time{where}, {sandbox}."
    )
    if placement.executor == "local" and run.record.hardware.gpus and not identity.limits.gpus:
        display.say("The attempts get none of this machine's GPUs, as --gpus was not given.")
    if identity.preset:
        for departure in run.record.departures:
            display.say(f"Departs from the paper. {departure}")


@contextmanager
def _signals_as_exceptions() -> Iterator[None]:
    def terminate(*_: object) -> None:
        raise _Terminated

    handlers: dict[int, Callable[..., None]] = {signal.SIGINT: signal.default_int_handler}
    handlers |= dict.fromkeys((signal.SIGTERM, signal.SIGHUP), terminate)
    if signal.getsignal(signal.SIGHUP) == signal.SIG_IGN:  # Under nohup.
        del handlers[signal.SIGHUP]
    in_main_thread = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handler) for number, handler in handlers.items() if in_main_thread}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)


def _create(out: Path, spec: Spec, agent: Agent, competitions: dict[str, CompetitionRecord]) -> None:
    """`run.json` comes last, so a folder without one holds nothing of value."""
    shutil.rmtree(out / "agent", ignore_errors=True)
    prepared = list(map(Sources(spec).prepared, competitions))
    digest = agent.copy_to(out / "agent", [out, *answer_folders(spec.placement)], prepared)
    identity = replace(spec.identity, agent=replace(spec.identity.agent, digest=digest))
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


def _store(run: Run, record: RunRecord) -> None:
    if record != run.record:
        write_run_record(run.path, record)
    for attempt in run.attempts:
        if restore_result(attempt):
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
