import shutil
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from typing import Annotated

import typer

from medalbench.cli.run_options import AttemptArgument, RunArgument
from medalbench.core.progress import tell
from medalbench.runner.display import one_line
from medalbench.store.files import is_inside
from medalbench.store.layout import AttemptDir, TryDir
from medalbench.store.locks import has_runner
from medalbench.store.logs import pieces
from medalbench.store.reader import load_attempt, load_run
from medalbench.store.status import UNDER_WAY, attempt_status

_POLL_SECONDS = 0.3


def command(
    run: RunArgument,
    attempt: AttemptArgument,
    follow: Annotated[bool, typer.Option("-f", "--follow", help="Keep printing until the attempt ends.")] = False,
) -> None:
    """Print an attempt's output, without colours and with only the last state of each progress bar."""
    directory = load_run(run).attempt(attempt).directory
    output: _Output | None = None
    # A reader such as `head` may have had enough.
    with suppress(BrokenPipeError):
        for files in _tries(directory, follow=follow):
            if output and output.files != files:
                output.close()
                tell(f"Try {files.number} starts.")
            output = output if output and output.files == files else _Output(files)
            output.print_new()
        if output:
            output.close()
    row = attempt_status(load_attempt(directory), runner_active=has_runner(run))
    if not output:
        tell(f"{directory.name} has not begun, so it has no output.")
    elif follow or output.is_empty:
        tell(f"{'There is no output. ' if output.is_empty else ''}{one_line(row)}")


def _tries(directory: AttemptDir, *, follow: bool) -> Iterator[TryDir]:
    """The current try, again and again for as long as more may come of it or of a later one."""
    while True:
        attempt, active = load_attempt(directory), has_runner(directory.run)
        state = attempt_status(attempt, runner_active=active).state
        if attempt.files:
            yield attempt.files
        if not follow or attempt.finished or not (active or state in UNDER_WAY):
            return
        time.sleep(_POLL_SECONDS)


class _Output:
    """Prints whole lines. On a terminal it also shows the line that is being written, and redraws it."""

    def __init__(self, files: TryDir) -> None:
        self.files = files
        self._offset, self._unfinished = 0, ""
        self._redraws = sys.stdout.isatty()

    @property
    def is_empty(self) -> bool:
        return not self._offset and not self._unfinished

    def print_new(self) -> None:
        if not is_inside(self.files.output, self.files.run) or not self.files.output.is_file():
            return
        with self.files.output.open("rb") as file:
            for piece in pieces(file, self._offset):
                self._write(piece.lines)
                self._offset, self._unfinished = piece.end, piece.unfinished
        if self._redraws:
            self._write(self._unfinished[: shutil.get_terminal_size().columns - 1])

    def close(self) -> None:
        self._write(self._unfinished and self._unfinished + "\n")

    def _write(self, text: str) -> None:
        sys.stdout.write(f"\r\x1b[K{text}" if self._redraws else text)
        sys.stdout.flush()
