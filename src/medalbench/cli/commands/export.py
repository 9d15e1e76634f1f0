import sys
from pathlib import Path
from typing import Annotated

from typer import Argument

from medalbench.cli.run_options import RunArgument
from medalbench.core.text import counted
from medalbench.exports.reference import export
from medalbench.store.reader import load_run


def command(run: RunArgument, folder: Annotated[Path, Argument(metavar="DIR", help="Where the files go.")]) -> None:
    """Write a run in the reference's formats: submission.jsonl, and a grading report for each seed."""
    loaded = load_run(run)
    print(*export(loaded, folder), sep="\n")
    if unfinished := sum(not attempt.finished for attempt in loaded.attempts):
        print(f"The run lacks a final result for {counted(unfinished, 'attempt')}.", file=sys.stderr)
