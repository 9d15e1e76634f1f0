"""The scheduler on a terminal: what is announced, signals, and what the user is told when it stops early."""

import errno
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress

from medalbench.core.errors import MedalbenchError
from medalbench.core.quantities import format_duration, format_size
from medalbench.core.text import counted
from medalbench.runner.display import Display, open_display, resume_command
from medalbench.runner.scheduler import Scheduled, Scheduler, Source


class StoppedError(MedalbenchError):
    """The user stopped the run."""

    exit_status = 130


class _Terminated(BaseException):
    pass


def schedule(runs: Sequence[Scheduled], source: Source | None) -> None:
    run, placement = runs[0].run, runs[0].record.spec.placement
    again = "by repeating the command" if runs[0].prefix else f"with: {resume_command(run.path)}"
    go_on = f"Finished attempts are kept. Go on {again}"
    with open_display() as display, _signals_as_exceptions():
        for each in runs:
            _announce(each, display)
        scheduler = Scheduler(runs, display, source)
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
            for each in runs:
                with suppress(OSError):
                    each.record.spec.placement.workspaces(each.record.run_id).rmdir()


def _announce(scheduled: Scheduled, display: Display) -> None:
    run, executor = scheduled.run, scheduled.executor
    identity, placement = run.identity, run.record.spec.placement
    left = sum(not attempt.finished for attempt in run.attempts) + len(scheduled.redo)
    name = scheduled.prefix[:-1] or identity.agent.name
    how_many = "attempts" if identity.sequential else counted(left, "attempt")
    sandbox = (
        f"in {identity.sandbox}" if identity.isolated else "with NO sandbox (the result is marked as not isolated)"
    )
    where = "" if placement.executor == "local" else f" on {placement.executor}"
    display.say(
        f"{name}: {how_many} of up to {format_duration(identity.limits.time_seconds)}, "
        f"{min(left, executor.capacity)} at a time{where}, {sandbox}."
    )
    if placement.executor == "local" and identity.limits.cores and identity.limits.memory:
        share = f"{counted(identity.limits.cores, 'core')} and {format_size(identity.limits.memory)} of memory"
        fewer = executor.capacity < min(left, placement.workers)
        display.say(f"Each gets {share}" + (", so this machine has no room for more workers." if fewer else "."))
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
