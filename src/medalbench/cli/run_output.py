"""How `run` and `resume` end."""

import sys

from medalbench.running.directory import Run
from medalbench.running.display import format_status, shown_path
from medalbench.running.driving import require_complete
from medalbench.running.status import status_of


def show_ended_run(run: Run) -> None:
    print(format_status(status_of(run)), flush=True)
    require_complete(run)
    print(f"See the medal rates with: medalbench report {shown_path(run.path)}", file=sys.stderr)
