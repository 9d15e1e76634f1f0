"""How `run` and `resume` end."""

import os
import re
import sys
from collections.abc import Iterator
from pathlib import Path

from medalbench.core.text import printable
from medalbench.runner.display import format_status, shown_path
from medalbench.runner.run import require_complete
from medalbench.store.reader import Run
from medalbench.store.status import status_of


def show_ended_run(run: Run) -> None:
    print(format_status(status_of(run)), flush=True)
    for hint in _hints(run):
        print(printable(hint), file=sys.stderr)
    require_complete(run)
    print(f"See the medal rates with: medalbench report {shown_path(run.path)}", file=sys.stderr)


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
