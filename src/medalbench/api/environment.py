"""A competition as an environment for training: the public face of an Episode."""

import asyncio
import os
import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self, TypeVar

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.records import Grade, Verdict
from medalbench.episode.episode import Episode
from medalbench.episode.outcome import Outcome
from medalbench.grading import reward_of
from medalbench.runner.config import OPTIONS, RunConfig
from medalbench.runner.interactive import EpisodeFactory, Finish
from medalbench.sandboxes.protocol import MAX_OUTPUT, ExecResult

Value = TypeVar("Value")

_ALSO_TAKEN = ("out", "declare", "snapshot_every", "log_size", "max_run_cost", "workers")
_STEP_OUTPUT = 2**16
# Longer commands go through standard input, since the kernel bounds an argument.
_LONGEST_ARGUMENT = 30_000
# Joins the two streams, and reports on the one that this frees where the command left the working directory.
_STEP = """exec 9>&2 2>&1; cd -- "$1" 2>/dev/null; trap 'printf %s "$PWD" >&9' EXIT
_step=${2-$(cat)}; set --; eval "$_step" 9>&-"""


@dataclass(frozen=True)
class Step:
    """`output` joins both streams, less its middle past 64 KiB. With `done`, a limit has ended the episode."""

    output: str
    exit_code: int
    timed_out: bool = False
    done: bool = False


@dataclass(frozen=True)
class End:
    grade: Grade
    reward: float
    outcome: Outcome


class Environment:
    """One competition in the sandbox of `run`, driven command by command.

    The options are those of `RunConfig` that concern one attempt. With `out`, episodes are stored as an ordinary run.
    `reward` is a function of the grade; the default is the share of the leaderboard that the submission beats. Use
    one Environment for each episode that is open at a time.
    """

    def __init__(self, competition: str, *, reward: Callable[[Grade], float] = reward_of, **options: Any) -> None:
        given = RunConfig.from_mapping(options).given()
        for name in given:
            if name == "command" or (OPTIONS[name].scope == "run" and name not in _ALSO_TAKEN):
                raise UsageError(f"An Environment has no use for {name}=.", "Leave it out, or call medalbench.run.")
        if "max_run_cost" in given and "out" not in given:
            raise UsageError("max_run_cost= bounds the episodes of one run.", "Give out= too, or use max_cost=.")
        self._factory = EpisodeFactory.of(RunConfig(**{"grace": "0", **given}, competitions=(competition,)))
        self._reward = reward
        self._open = ExitStack()
        self._running: tuple[Episode, Finish] | None = None
        self._folder, self._steps = ".", 0
        weakref.finalize(self, _close_if_ours, self._open, os.getpid())

    def reset(self, seed: int = 0) -> str:
        """End any episode, start one from nothing, and give its instructions with the task's description."""
        if not isinstance(seed, int) or seed < 0:
            raise UsageError(f"The seed is {seed!r}.", "Give a whole number, 0 or more.")
        self.close()
        self._running = self._open.enter_context(self._factory.episode(seed))
        self._folder, self._steps = ".", 0
        return self._episode.stage.task_text()

    def step(self, command: str, timeout: float | None = None) -> Step:
        """Run a command in bash. Files, the working directory and background processes last until the next `reset`.

        A command that times out or floods its output is killed with its children, and the episode goes on.
        """
        episode = self._episode
        if timeout is not None and not timeout > 0:
            raise UsageError(
                f"The timeout is {timeout}.", "Give seconds above zero, or None for the time that is left."
            )
        if self.done:
            return Step("The episode has reached a limit, and runs no more commands.", 137, done=True)
        self._steps += 1
        long = len(command) > _LONGEST_ARGUMENT
        argv = ["bash", "-c", _STEP, "bash", self._folder, *([] if long else [command])]
        stdin = command.encode(errors="replace") if long else b""
        result = episode.exec(argv, timeout, stdin=stdin, max_output=_STEP_OUTPUT)
        started = result.stderr.startswith(b"/") or not result.stderr
        self._folder = os.fsdecode(result.stderr) if started and result.stderr else self._folder
        output = (result.stdout if started else result.stderr).decode(errors="replace")
        self._log(command, output, result)
        return Step(output, result.code, result.timed_out, self.done)

    def exec(
        self, argv: Sequence[str], timeout: float | None = None, *, stdin: bytes = b"", max_output: int = MAX_OUTPUT
    ) -> ExecResult:
        """Run a program in /home with no shell, for a bridge that needs its input and its two streams as bytes."""
        if self._running and self.done:
            return ExecResult(137)
        result = self._episode.exec(argv, timeout, stdin=stdin, max_output=max_output)
        self._log(" ".join(argv), (result.stdout + result.stderr)[:_STEP_OUTPUT].decode(errors="replace"), result)
        return result

    @property
    def done(self) -> bool:
        """Whether no more commands run, since the episode has reached a limit or none is under way."""
        most_steps = self._factory.spec.identity.limits.steps
        return not self._running or self._episode.wait(0) or (most_steps is not None and self._steps >= most_steps)

    def validate(self) -> Verdict:
        """Whether the submission as it stands is valid. It never gives a score."""
        return self._episode.validate()

    def submit(self) -> End:
        """End the episode and grade it. A fault that is not the agent's raises, and never passes for a reward."""
        _ = self._episode
        assert self._running
        try:
            grade, outcome, detail = self._running[1]()
        finally:
            self.close()
        if outcome == "harness_error" or grade.status == "error":
            raise MedalbenchError(f"The episode has no reward: {detail or grade.message}", "Call reset to try again.")
        return End(grade, float(self._reward(grade)), outcome)

    def close(self) -> None:
        """End any episode, with all its processes and files. `reset` can still be called."""
        self._running = None
        self._open.close()

    async def areset(self, seed: int = 0) -> str:
        return await self._in_thread(partial(self.reset, seed))

    async def astep(self, command: str, timeout: float | None = None) -> Step:
        return await self._in_thread(partial(self.step, command, timeout))

    async def avalidate(self) -> Verdict:
        return await self._in_thread(self.validate)

    async def asubmit(self) -> End:
        return await self._in_thread(self.submit)

    async def aclose(self) -> None:
        # A step whose caller was cancelled may still hold the thread.
        if self._running:
            await asyncio.to_thread(self._episode.cancel, "closed without submit")
        await self._in_thread(self.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    @property
    def _episode(self) -> Episode:
        if self._running is None:
            raise UsageError("No episode is under way.", "Call reset() first, and again after submit() or close().")
        return self._running[0]

    @cached_property
    def _thread(self) -> ThreadPoolExecutor:
        """One of its own, since asyncio's few shared ones would make episodes wait for each other's steps."""
        return ThreadPoolExecutor(1, thread_name_prefix="environment")

    async def _in_thread(self, call: Callable[[], Value]) -> Value:
        return await asyncio.get_running_loop().run_in_executor(self._thread, call)

    def _log(self, command: str, output: str, result: ExecResult) -> None:
        if self._factory.out and self._running:
            ending = "[timed out]" if result.timed_out else f"[exit status {result.code}]" if result.code else ""
            lines = [f"$ {command}", *filter(None, [output.removesuffix("\n"), ending])]
            self._factory.log(self._episode, "\n".join(lines) + "\n")


def _close_if_ours(episode: ExitStack, pid: int) -> None:
    """For an Environment that is dropped. A forked copy of the trainer must not end the original's episode."""
    if os.getpid() == pid:
        episode.close()
