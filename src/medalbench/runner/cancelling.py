"""Asking for an attempt's end, through a file that whichever machine holds the attempt looks for."""

import time
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.core.files import write_record
from medalbench.core.progress import tell
from medalbench.core.text import printable
from medalbench.episode.records import now
from medalbench.runner.display import one_line, resume_command, shown_path
from medalbench.store.layout import AttemptDir
from medalbench.store.locks import SILENCE_SECONDS, has_runner
from medalbench.store.reader import load_attempt, load_run
from medalbench.store.records import Cancellation, count_redos
from medalbench.store.status import AttemptStatus, attempt_status

_LONGEST_REASON = 1000
_POLL_SECONDS = 0.2


def cancel_attempt(run: Path, name: str, reason: str) -> str:
    """Record the request, wait for a running attempt's result, and say what became of the attempt."""
    reason = printable(" ".join(reason.split()))
    if not 0 < len(reason) <= _LONGEST_REASON:
        raise UsageError(
            f"The reason is {'too long' if reason else 'empty'}.",
            f"Say why in up to {_LONGEST_REASON:,} characters. It goes on the record.",
        )
    loaded = load_run(run)
    if loaded.identity.interactive:
        raise UsageError(f"{run} was made by an Environment.", "End its episodes there, with close().")
    attempt = loaded.attempt(name)
    directory = attempt.directory
    row = _status(directory)
    if attempt.finished or row.state in ("grading", "damaged"):
        state = row.state.replace("_", " ")
        raise UsageError(
            f"{attempt.name} has ended already ({state}), so nothing was changed.",
            f"See its result with: medalbench status {shown_path(run)}",
        )
    write_record(directory.cancel, Cancellation(created_at=now(), reason=reason, redos=count_redos(attempt.restarts)))
    if row.state == "running":
        tell(f"Waiting for {attempt.name} to end and be graded. Ctrl-C stops only the waiting.")
        row = _wait_for_end(directory)
    return printable(_what_follows(directory, row))


def _status(directory: AttemptDir) -> AttemptStatus:
    return attempt_status(load_attempt(directory), runner_active=has_runner(directory.run))


def _wait_for_end(directory: AttemptDir) -> AttemptStatus:
    """A shared file system may take a minute to show the request to another machine."""
    deadline = time.monotonic() + SILENCE_SECONDS
    while (row := _status(directory)).state in ("running", "grading") and time.monotonic() < deadline:
        time.sleep(_POLL_SECONDS)
    return row


def _what_follows(directory: AttemptDir, row: AttemptStatus) -> str:
    if load_attempt(directory).finished:
        row = _status(directory)
        return one_line(row) + ("" if row.state == "cancelled" else " It ended by itself first.")
    if row.state in ("running", "grading"):
        return f"{row.name} is cancelled, and has no result yet. See: medalbench status {shown_path(directory.run)}"
    what = "What it left is graded" if row.state == "interrupted" else "It ends without a submission"
    again = " again" if row.state in ("interrupted", "harness_error") else ""
    later = row.state == "queued" or has_runner(directory.run)
    when = "when its turn comes." if later else f"at the next: {resume_command(directory.run)}"
    return f"{row.name} is cancelled, and its agent will not start{again}. {what} {when}"
