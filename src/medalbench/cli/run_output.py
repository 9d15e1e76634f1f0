"""How `run`, `resume` and `sweep` end."""

import os
import re
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from medalbench.core.text import printable
from medalbench.runner.display import format_status, shown_path, summary
from medalbench.runner.run import require_complete
from medalbench.store.reader import Run
from medalbench.store.status import status_of, summarise

if TYPE_CHECKING:
    from medalbench.results.experiment import Verdict


def show_ended_run(run: Run) -> None:
    print(format_status(status_of(run)), flush=True)
    for hint in _hints(run):
        print(printable(hint), file=sys.stderr)
    require_complete(run)
    print(f"See the medal rates with: medalbench report {shown_path(run.path)}", file=sys.stderr)


def format_folder(runs: Sequence[Run], verdict: "Verdict | None") -> str:
    """A line for each run. One that a sequential test chose from counts only the attempts that have begun."""
    from medalbench.results.experiment import format_verdict

    lines = []
    for run in runs:
        status = status_of(run)
        begun = [row for row in status.attempts if row.tries]
        shown = summarise(run.record, begun, active=status.active) if verdict and begun else status
        lines.append(f"{run.path.name}: {summary(shown)}")
    return printable("\n".join([*lines, *(["", format_verdict(verdict)] if verdict else [])]))


def _hints(run: Run) -> Iterator[str]:
    """Where to look, for the first agent that handed in nothing."""
    empty = next((attempt for attempt in run.attempts if attempt.grade and attempt.grade.status == "missing"), None)
    if not (empty and empty.files and empty.files.output.is_file()):
        return
    yield f"The output of {empty.name} is in {shown_path(empty.files.output)}"
    with empty.files.output.open(errors="replace") as output:
        start = output.read(2000)
    for word in re.findall(r"[\w./-]{1,200}\.(?:py|sh)\b", run.identity.agent.command or ""):
        if Path(word).name in start and "No such file" in start and os.path.isfile(word):  # noqa: PTH113
            yield f"A --command does not see your files. To run {word}, give it or its folder to --agent."
