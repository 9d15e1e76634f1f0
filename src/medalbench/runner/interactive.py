"""Episodes that a program drives command by command, kept as attempts of an ordinary run if that is asked for."""

import os
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import ClassVar

from msgspec.structs import replace

from medalbench.agents.agent import Agent
from medalbench.agents.loading import load_agent
from medalbench.core.errors import UsageError
from medalbench.core.masking import Masker
from medalbench.core.records import Grade
from medalbench.data.layout import DataDir
from medalbench.episode.episode import Episode
from medalbench.episode.grading import GuardedGrader
from medalbench.episode.outcome import Outcome, decide
from medalbench.episode.records import now
from medalbench.episode.spec import Spec
from medalbench.runner import preflight
from medalbench.runner.attempt import Try
from medalbench.runner.config import RunConfig
from medalbench.runner.directory import check_vacant, copy_agent, create_run, extended
from medalbench.runner.machine import check_fits, claimed_share, with_default_share
from medalbench.runner.planning import plan
from medalbench.store.layout import AttemptDir, names_in
from medalbench.store.locks import owning_run, working_on
from medalbench.store.reader import read_run_record
from medalbench.store.records import Plan, RunRecord, Start
from medalbench.store.writer import open_try, write_run_record

# Ends an episode, and gives its grade, its outcome and the sentence on that.
Finish = Callable[[], tuple[Grade, Outcome, str]]


class EpisodeFactory:
    """A competition with options that have passed every check. Its episodes share one grader, and so the answers."""

    _open: ClassVar["weakref.WeakValueDictionary[object, EpisodeFactory]"] = weakref.WeakValueDictionary()
    _opening: ClassVar[threading.Lock] = threading.Lock()

    def __init__(self, config: RunConfig) -> None:
        named = load_agent(config.agent, None if config.agent else "true", config.settings, config.secret)
        self.agent: Agent = named if config.agent else replace(named, name="environment")
        spec = plan(config, self.agent)
        # Any number of episodes may be open, so the workers all count.
        given, workers = replace(spec.identity.limits, share_cpus=None, share_memory_bytes=None), spec.placement.workers
        limits = with_default_share(given, workers, attempts=workers)
        self.spec = Spec(replace(spec.identity, interactive=True, limits=limits), spec.placement)
        self.out = config.out.resolve() if config.out else None
        ((self.competition_id, self.data),) = preflight.check_inputs(self.spec, config).items()
        check_fits(spec.identity.limits)
        preflight.check_machine(self.spec, self.out or spec.placement.scratch_root / "episode", workers=1)
        self.grader = GuardedGrader(self.spec, self.competition_id)
        if self.out and (self.out / "run.json").exists():
            # Its episodes get the share that the run began with.
            limits = self._stored_record(self.out).spec.identity.limits
            self.spec = Spec(replace(self.spec.identity, limits=limits), spec.placement)

    @classmethod
    def of(cls, config: RunConfig) -> "EpisodeFactory":
        """The one that is in use with the same options, or else a new one."""
        key = config, DataDir.at(config.data_dir).root, Path.cwd()
        with cls._opening:
            factory = cls._open[key] = cls._open.get(key) or cls(config)
        return factory

    @contextmanager
    def episode(self, seed: int) -> Iterator[tuple[Episode, Finish]]:
        """A started episode without a command. One that is stored and never submitted is recorded as cancelled."""
        spec, name = self.spec, self.competition_id
        with ExitStack() as stack:
            share = stack.enter_context(claimed_share(spec.identity.limits, spec.placement, "The episode"))
            if self.out is None:
                workspace = spec.placement.scratch_root / f"episode-{os.urandom(8).hex()}"
                episode = Episode(spec, name, seed, workspace=workspace, share=share, grader=self.grader)
                stack.enter_context(episode)
                if self.agent.source:
                    workspace.mkdir(mode=0o700, parents=True)
                    copy_agent(self.agent, spec, episode.home / "agent")
                episode.start((), expected=self.data)
                yield episode, lambda: _finish(episode)
                return
            stored = Try(*self._add_attempt(self.out, seed), 1, share, self.grader)
            stack.enter_context(working_on(stored.files))
            stack.callback(_cancel_unless_finished, stored)
            try:
                stored.beat()
                stored.start(())
            except Exception as error:
                stored.episode.record_failure(error)
                raise
            yield stored.episode, lambda: _finish_stored(stored)

    def log(self, episode: Episode, text: str) -> None:
        """Add to a stored episode's log, as far as its limit and the disk allow."""
        log = episode.artifacts.output
        with suppress(OSError):
            if self.out and log.stat().st_size < self.spec.identity.limits.log_bytes:
                with log.open("ab") as file:
                    file.write(Masker(self.spec.secret_values())(text.encode(errors="replace")))

    def _add_attempt(self, out: Path, seed: int) -> tuple[RunRecord, AttemptDir]:
        """Episodes are numbered as they start, since many may have one seed. Other processes may be adding theirs."""
        out.mkdir(parents=True, exist_ok=True)
        with owning_run(out, wait_seconds=300):
            if not (out / "run.json").exists():
                check_vacant(out, self.spec)
                create_run(out, self.spec, self.agent, {self.competition_id: self.data})
            before = self._stored_record(out)
            number = sum(name.startswith("seed-") for name in names_in(out / "attempts" / self.competition_id))
            added = {} if self.competition_id in before.competitions else {self.competition_id: self.data}
            record = extended(before, max(number + 1, before.spec.identity.seeds), added)
            if record is not before:
                # The first extension is all that the digest needs.
                write_run_record(out, record := replace(record, extensions=record.extensions[:1]))
            attempt = AttemptDir(out, self.competition_id, number)
            plan = Plan.of(record, attempt.name)
            open_try(attempt, 1, Start(created_at=now(), placement=self.spec.placement, plan=plan, seed=seed))
        return record, attempt

    def _stored_record(self, out: Path) -> RunRecord:
        record = read_run_record(out)
        if differing := preflight.setup_differences(self.spec.identity, record.spec.identity):
            raise UsageError(
                f"{out} holds a run of another set-up, which differs in: {', '.join(differing)}.",
                "Choose another out=.",
            )
        return record


def _finish(episode: Episode) -> tuple[Grade, Outcome, str]:
    grade = episode.submit()
    return grade, *decide(episode.end().evidence, episode.spec.identity.limits, grade.status)


def _finish_stored(stored: Try) -> tuple[Grade, Outcome, str]:
    result = stored.finish(stored.episode.end())
    return result.grade, result.outcome, result.detail


def _cancel_unless_finished(stored: Try) -> None:
    if stored.pending is None:
        if not stored.episode.wait(0):
            stored.episode.cancel("closed without submit")
        stored.episode.hurry()
        _finish_stored(stored)
