"""Starting and resuming runs: all checks first, then their directories, then the scheduler."""

import dataclasses
import os
import shutil
import tempfile
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack, closing
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.agents.loading import load_agent
from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.text import counted
from medalbench.episode.sampling import training_table
from medalbench.episode.sources import Sources
from medalbench.episode.spec import Spec
from medalbench.gateway.routes import PROVIDER_URL_VARIABLES
from medalbench.runner import preflight
from medalbench.runner.config import GROWING, OPTIONS, SELECTING, RunConfig, flags_of
from medalbench.runner.directory import check_vacant, copy_agent, create_run, extended
from medalbench.runner.display import Display, resume_command, shown_path
from medalbench.runner.estimate import Estimate, estimate, total
from medalbench.runner.executors import open_executor
from medalbench.runner.executors.protocol import Executor
from medalbench.runner.foreground import schedule
from medalbench.runner.planning import place, plan, selected
from medalbench.runner.scheduler import Scheduled, Source
from medalbench.store.locks import owning_run
from medalbench.store.reader import Run, load_run, read_run_record
from medalbench.store.records import RunRecord
from medalbench.store.sharing import require_own_run
from medalbench.store.writer import restore_result, write_run_record


def start_run(config: RunConfig) -> Run:
    """Run every attempt, with progress on standard error. Nothing is written unless all checks pass.

    An attempt that ends in `harness_error` does not raise: it is in the run that is returned, and not `finished`.
    """
    with Runner() as runner:
        runner.add_new(config)
        return runner.run()[0]


def dry_run(config: RunConfig) -> Estimate:
    """Make every check of `start_run`, write nothing, and say what the run can take."""
    with Runner(dry_run=True) as runner:
        runner.add_new(config)
        return runner.estimate()


def resume_run(
    path: Path, config: RunConfig, redo: Sequence[str] = (), reason: str = "", *, trust: bool = False
) -> Run:
    """Run the attempts that have no final result, those that `redo` names, and those that `config` adds."""
    if fixed := [name for name in config.given() if not OPTIONS[name].movable and name not in GROWING]:
        raise UsageError(
            f"{flags_of(fixed[0])[0]} is part of the run's identity, which all its attempts share.",
            "Leave it out to keep the run's own, or start a new run with it.",
        )
    identity = read_run_record(path).spec.identity
    if identity.interactive:
        raise UsageError(f"{path} was made by an Environment, and has no agent to start.", "Give it as out= again.")
    if identity.sequential:
        raise UsageError(f"{path} is part of a sweep that runs until it is decided.", "Repeat the `sweep` command.")
    with Runner() as runner:
        runner.add_stored(path, config, redo, reason, trust=trust)
        return runner.run()[0]


class _Checked(NamedTuple):
    path: Path
    # None if nothing is left to run.
    executor: Executor | None
    estimate: Estimate
    write: Callable[[], None]
    redo: Mapping[str, str]


class Runner(ExitStack):
    """Checks one run or several, and only then writes and runs them all, on the executors that they can share.

    `most_attempts` is given for runs whose attempts a sequential test chooses.
    """

    def __init__(self, *, dry_run: bool = False, runs: int = 1, most_attempts: int | None = None) -> None:
        super().__init__()
        self._dry_run, self._runs, self._most_attempts = dry_run, runs, most_attempts
        self._checked: list[_Checked] = []
        self._executors: dict[str, Executor] = {}

    @property
    def capacity(self) -> int:
        return max((executor.capacity for executor in self._executors.values()), default=1)

    def add_new(self, config: RunConfig) -> None:
        if config.out is None:
            raise UsageError("The run has no folder.", "Give a new one, as in --out runs/first.")
        out = config.out.resolve()
        agent, spec = self._plan(config)
        check_vacant(out, spec)
        pending = preflight.pending_steps(spec) if self._dry_run else {}
        competitions = preflight.check_inputs(spec, config, skip=pending)
        submission_bytes = Sources(spec).submission_bytes()
        executor = self._checked_executor(spec, out, submission_bytes, pending)

        def write() -> None:
            was_there = out.exists()
            out.mkdir(parents=True, exist_ok=True)
            self.enter_context(owning_run(out))
            check_vacant(out, spec)
            try:
                create_run(out, spec, agent, competitions)
            except (MedalbenchError, OSError):
                shutil.rmtree(out / "agent" if was_there else out, ignore_errors=True)
                raise

        attempts = self._most_attempts or spec.identity.attempts
        bounds = estimate(spec, attempts, executor.capacity, submission_bytes, list(pending.values()))
        self._checked.append(_Checked(out, executor, bounds, write, {}))

    def add_stored(
        self, path: Path, config: RunConfig, redo: Sequence[str] = (), reason: str = "", *, trust: bool = False
    ) -> None:
        read_run_record(path)
        require_own_run(path, trust=trust)
        path = path.resolve()
        self.enter_context(owning_run(path))
        run = load_run(path)
        reasons = _redo_reasons(run, redo, reason)
        spec = Spec(run.identity, place(run.record.spec.placement, config))
        preflight.check_same_identity(run.record, spec, path)
        record = _grown(replace(run.record, spec=spec), config)
        spec, done = record.spec, [each for each in run.attempts if each.finished and each.name not in reasons]
        left = Counter(dict.fromkeys(spec.identity.competitions, spec.identity.seeds))
        left -= Counter(attempt.competition_id for attempt in done)
        executor, submission_bytes = None, 0
        if left:
            sources = Sources(spec)
            for competition_id in left:
                sources.unchanged(competition_id, record.competitions[competition_id])
            preflight.check_same_image(spec.identity)
            preflight.check_keys(spec)
            pending = preflight.pending_steps(spec) if self._dry_run else {}
            if not self._dry_run:
                preflight.install_again(spec, path)
            if not pending:
                preflight.check_same_packages(spec)
            executor, submission_bytes = self._checked_executor(spec, path, 0, pending), sources.submission_bytes()
        attempts = max(0, (self._most_attempts or spec.identity.attempts) - len(done))
        bounds = estimate(spec, attempts, executor.capacity if executor else 1, submission_bytes, ())
        self._checked.append(_Checked(path, executor, bounds, lambda: _store(run, record), reasons))

    def add_or_continue(self, config: RunConfig, *, same_files: bool) -> None:
        """Start the run at `config.out`, or go on with it if it has the same set-up, and if asked the same files."""
        assert config.out
        if not (config.out / "run.json").exists():
            self.add_new(config)
            return
        stored = read_run_record(config.out).spec.identity
        agent, spec = self._plan(config)
        differing = preflight.setup_differences(spec.identity, stored)
        if same_files and agent.source:
            with tempfile.TemporaryDirectory() as copy:
                if copy_agent(agent, Spec(stored, spec.placement), Path(copy), config.out) != stored.agent.digest:
                    differing.append("the agent's files")
        if differing:
            raise UsageError(
                f"{config.out} began with another set-up, which differs in: {', '.join(differing)}.",
                "Undo that change, or choose another --out.",
            )
        self.add_stored(config.out, dataclasses.replace(config, seeds=max(config.seeds or 1, stored.seeds)))

    def estimate(self) -> Estimate:
        return total([each.estimate for each in self._checked])

    def run(self, source: Source | None = None) -> list[Run]:
        for each in self._checked:
            each.write()
        scheduled = [
            Scheduled(load_run(each.path), each.executor, each.redo, f"{each.path.name}/" if self._runs > 1 else "")
            for each in self._checked
            if each.executor
        ]
        if scheduled:
            schedule(scheduled, source)
        return [load_run(each.path) for each in self._checked]

    def _plan(self, config: RunConfig) -> tuple[Agent, Spec]:
        agent = load_agent(config.agent, config.command, config.settings, config.secret)
        spec = plan(config, agent)
        return agent, Spec(replace(spec.identity, sequential=self._most_attempts is not None), spec.placement)

    def _checked_executor(self, spec: Spec, run: Path, stored_bytes: int, pending: Mapping[str, str]) -> Executor:
        placement, limits, secrets = spec.placement, spec.identity.limits, spec.secret_variables()
        # A provider's URL variable is what allows a server its key, so a node needs it too.
        secrets |= {name: os.environ[name] for name in PROVIDER_URL_VARIABLES if name in os.environ}
        placement = replace(placement, workers=min(placement.workers, spec.identity.attempts * self._runs))
        needs = replace(limits, steps=None, max_cost=None, max_tokens=None)
        key = repr((replace(placement, routes=(), mount_sources={}, max_run_cost=None), needs, secrets))
        if key not in self._executors:
            self._executors[key] = self.enter_context(closing(open_executor(placement, limits, secrets)))
            self._executors[key].check()
        preflight.check_machine(spec, run, self._executors[key].capacity, stored_bytes, skip=pending)
        return self._executors[key]


def _grown(record: RunRecord, config: RunConfig) -> RunRecord:
    """The record with the seeds and competitions that the options add."""
    identity, placement = record.spec.identity, record.spec.placement
    added = {}
    if config.given().keys() & SELECTING:
        names, catalog = selected(
            dataclasses.replace(config, competitions_dir=tuple(map(Path, placement.competitions_dirs)))
        )
        if new := tuple(name for name in names if name not in identity.competitions):
            placement = replace(placement, competitions_dirs=tuple(map(str, catalog.competitions_dirs)))
            sources = Sources(Spec(replace(identity, competitions=new), placement))
            sources.prepare_own()
            added = sources.records()
            for name in added if identity.train_rows else ():
                training_table(sources.prepared(name))
    return extended(replace(record, spec=Spec(identity, placement)), config.seeds or identity.seeds, added)


def require_complete(run: Run) -> None:
    """Raise if the run still lacks a result or a grade through a fault of ours."""
    resume = resume_command(run.path)
    if destroyed := [attempt.name for attempt in run.attempts if attempt.result_destroyed]:
        raise MedalbenchError(
            f"Both copies of the result of {', '.join(destroyed)} are damaged.",
            f"Restore one from a backup, or repeat the attempt: {resume} --redo {destroyed[0]} --reason TEXT",
        )
    if unfinished := sum(bool(attempt.tries) and not attempt.finished for attempt in run.attempts):
        raise MedalbenchError(
            f"{counted(unfinished, 'attempt')} ended in harness_error, which is not the agent's fault.",
            f"Fix what its line above names, then try again with: {resume}",
        )
    if ungraded := sum(attempt.grade is not None and attempt.grade.status == "error" for attempt in run.attempts):
        raise MedalbenchError(
            f"{counted(ungraded, 'submission')} could not be graded, which is not the agent's fault.",
            f"Fix what its line above names, then run: medalbench regrade {shown_path(run.path)}",
        )


def _store(run: Run, record: RunRecord) -> None:
    if record != run.record:
        write_run_record(run.path, record)
    for attempt in run.attempts:
        if restore_result(attempt):
            Display().say(f"{attempt.name}: result.json was cut off or absent, and is restored from its copy.")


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
