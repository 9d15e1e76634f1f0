"""An Environment as one of Inspect's sandboxes."""

import errno
import os
from collections.abc import Sequence
from functools import partial
from typing import Any

from anyio import CapacityLimiter, to_thread
from inspect_ai.util import (
    ExecResult,
    LimitExceededError,
    OutputLimitExceededError,
    SandboxEnvironment,
    SandboxEnvironmentLimits,
    SandboxUserUnsupportedError,
    sample_limits,
    sandboxenv,
)

from medalbench.api.environment import End, Environment
from medalbench.sandboxes import protocol

_USERS = (None, "agent")
_FILE_ERRORS = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.EACCES, errno.EROFS)
_FILE_SECONDS = 600
_WRITE = 'mkdir -p -- "$(dirname -- "$1")" && cat > "$1"'


@sandboxenv(name="medalbench")
class EpisodeSandbox(SandboxEnvironment):
    """A sample's metadata names the `competition_id` and the Environment's `options`. The task's set-up starts it.

    Files are read and written by commands inside, so that no path of the agent's is ever opened on the host.
    """

    def __init__(self, environment: Environment) -> None:
        super().__init__()
        self.environment = environment
        self._end: End | None = None

    async def submit(self) -> End:
        """End the episode. A solver that asks for its score in between gets the final one, and no second try."""
        self._end = self._end or await self.environment.asubmit()
        return self._end

    def stop_if_done(self) -> None:
        """With one of the sample's own limits as its source, the error ends the solver, and what is there is scored."""
        if self.environment.done:
            message = "The attempt was scored, or has reached its limit of time, memory or disk."
            raise LimitExceededError("custom", value=1, limit=1, message=message, source=sample_limits().time)

    @classmethod
    def default_concurrency(cls) -> int:
        """As in `run`, an attempt has the machine to itself unless the user divides it."""
        return 1

    @classmethod
    async def sample_init(cls, task_name: str, config: Any, metadata: dict[str, Any]) -> dict[str, SandboxEnvironment]:
        make = partial(Environment, metadata["competition_id"], **metadata.get("options", {}))
        return {"default": cls(await to_thread.run_sync(make))}

    @classmethod
    async def sample_cleanup(
        cls, task_name: str, config: Any, environments: dict[str, SandboxEnvironment], interrupted: bool
    ) -> None:
        for sandbox in environments.values():
            await sandbox.as_type(cls).environment.aclose()

    async def exec(
        self,
        cmd: list[str],
        input: str | bytes | None = None,
        cwd: str | None = None,
        env: dict[str, str] | None = None,
        user: str | None = None,
        timeout: int | None = None,
        timeout_retry: bool = True,
        concurrency: bool = True,
    ) -> ExecResult[str]:
        settings = [
            *([f"--chdir={cwd}"] if cwd else []),
            "--",
            *(f"{name}={each}" for name, each in (env or {}).items()),
        ]
        argv = ["/usr/bin/env", *settings, *cmd] if cwd or env else cmd
        result = await self._run(argv, user, timeout, input, SandboxEnvironmentLimits.MAX_EXEC_OUTPUT_SIZE)
        stdout, stderr = (stream.decode(errors="replace") for stream in (result.stdout, result.stderr))
        if result.code == 126 and stderr.startswith(f"Cannot start {argv[0]}: {os.strerror(errno.EACCES)}"):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), cmd[0])
        return ExecResult(result.code == 0, result.code, stdout, stderr)

    async def write_file(self, file: str, contents: str | bytes, *, user: str | None = None) -> None:
        _check(await self._run(["sh", "-c", _WRITE, "sh", file], user, _FILE_SECONDS, contents), file)

    async def read_file(self, file: str, text: bool = True, *, user: str | None = None) -> Any:
        most = SandboxEnvironmentLimits.MAX_READ_FILE_SIZE
        argv = ["head", "-c", str(most + 1), "--", os.path.join(".", file)]  # noqa: PTH118 (a lone dash is no file)
        result = await self._run(argv, user, _FILE_SECONDS, max_output=most + 2**12)
        _check(result, file)
        if len(result.stdout) > most:
            raise OutputLimitExceededError(SandboxEnvironmentLimits.MAX_READ_FILE_SIZE_STR, None)
        return result.stdout.decode() if text else result.stdout

    async def _run(
        self,
        argv: Sequence[str],
        user: str | None,
        timeout: float | None,
        input: str | bytes | None = None,
        max_output: int = protocol.MAX_OUTPUT,
    ) -> protocol.ExecResult:
        if user not in _USERS:
            raise SandboxUserUnsupportedError(f"The sandbox has no user {user}: all runs as the agent.")
        self.stop_if_done()
        stdin = input.encode() if isinstance(input, str) else input or b""
        call = partial(self.environment.exec, argv, timeout, stdin=stdin, max_output=max_output)
        # With anyio's shared limiter, long commands of other samples could hold up this one.
        result = await to_thread.run_sync(call, abandon_on_cancel=True, limiter=CapacityLimiter(1))
        self.stop_if_done()
        if result.timed_out:
            raise TimeoutError(f"The command was killed after {timeout} seconds.")
        return result


def _check(result: protocol.ExecResult, file: str) -> None:
    """Raise the OSError that a failed command on a file describes, as the kinds that Inspect shows to the model."""
    if result.code:
        message = result.stderr.decode(errors="replace").strip()
        number = next((each for each in _FILE_ERRORS if message.endswith(os.strerror(each))), errno.EACCES)
        kind = {errno.ENOTDIR: errno.ENOENT, errno.EROFS: errno.EACCES}.get(number, number)
        raise OSError(kind, message, file)
