"""A runner's life: its progress display, Ctrl-C, and what the user is told when it ends early."""

import errno
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress

from medalbench.core.errors import MedalbenchError
from medalbench.core.quantities import format_duration
from medalbench.core.text import counted
from medalbench.runner.display import Display, open_display, resume_command, shown_path
from medalbench.runner.executors.protocol import Executor
from medalbench.runner.loop import Runner
from medalbench.store.reader import Run, load_run


class StoppedError(MedalbenchError):
    """The user stopped the run."""

    exit_status = 130


class _Terminated(BaseException):
    pass


def drive(run: Run, executor: Executor, redo: Mapping[str, str]) -> Run:
    go_on = f"Finished attempts are kept. Go on with: {resume_command(run.path)}"
    with open_display() as display, _signals_as_exceptions():
        _announce(run, executor, display, len(redo))
        runner = Runner(run, executor, display, redo)
        try:
            runner.run()
        except KeyboardInterrupt:
            display.say(f"Stopping {counted(len(runner.active), 'attempt')}.")
            runner.cancel()
            raise StoppedError("The run was stopped.", go_on) from None
        except _Terminated:
            on_cluster = run.record.spec.placement.executor != "local"
            raise StoppedError("The runner was terminated." + " Its jobs carry on." * on_cluster, go_on) from None
        except MedalbenchError as error:
            raise MedalbenchError(error.cause, f"{error.next_step} {go_on}".strip()) from error
        except OSError as error:
            full = error.errno in (errno.ENOSPC, errno.EDQUOT)
            cause = f"The disk of {run.path} is full." if full else f"The run could not go on: {error}."
            raise MedalbenchError(cause, "Free some space there. " * full + go_on) from error
        finally:
            with suppress(OSError):
                run.record.spec.placement.workspaces(run.record.run_id).rmdir()
    return load_run(run.path)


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
            f"Mend the cause, then try again with: {resume}",
        )
    if ungraded := sum(attempt.grade is not None and attempt.grade.status == "error" for attempt in run.attempts):
        raise MedalbenchError(
            f"{counted(ungraded, 'submission')} could not be graded, which is not the agent's fault.",
            f"Mend the cause, then run: medalbench regrade {shown_path(run.path)}",
        )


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

    handlers: dict[int, Callable[..., None]] = {signal.SIGINT: signal.default_int_handler, signal.SIGTERM: terminate}
    in_main_thread = threading.current_thread() is threading.main_thread()
    earlier = {number: signal.signal(number, handler) for number, handler in handlers.items() if in_main_thread}
    try:
        yield
    finally:
        for number, handler in earlier.items():
            signal.signal(number, handler or signal.SIG_DFL)
