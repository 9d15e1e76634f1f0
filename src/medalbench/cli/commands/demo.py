from itertools import count
from pathlib import Path
from typing import Annotated

import typer

from medalbench.catalog import Catalog
from medalbench.catalog.lookup import GENERATED_STARTER
from medalbench.cli import options
from medalbench.core.errors import UsageError
from medalbench.core.progress import tell
from medalbench.core.records import Edition

SEEDS = 2
MOST_WORKERS = 4


def command(
    out: Annotated[
        Path | None,
        typer.Option(metavar="RUN", help="A new folder for the run. [default: runs/demo, runs/demo-2, ...]"),
    ] = None,
    data_dir: options.DataDirOption = None,
    edition: options.EditionOption = options.DEFAULT_EDITION,
) -> None:
    """Prepare the starter suite, run the baseline agent on it, and show the report. Needs no account or network."""
    from medalbench.results.loading import load_report
    from medalbench.results.terminal import print_reports
    from medalbench.runner.config import RunConfig
    from medalbench.runner.display import shown_path
    from medalbench.runner.run import require_complete, start_run
    from medalbench.sandboxes.hardware import usable_cores

    chosen = options.parse_edition(edition)
    tell("Preparing the starter suite.")
    competitions = _prepare_starter_suite(data_dir, chosen)
    run = start_run(
        RunConfig(
            competitions=tuple(competitions),
            out=out or _unused_folder(),
            agent="baseline",
            seeds=SEEDS,
            edition=chosen,
            time_limit="2m",
            sandbox=_sandbox(),
            workers=min(len(usable_cores()), MOST_WORKERS),
            data_dir=data_dir,
        )
    )
    page = run.path / "report.html"
    tell("")
    print_reports([load_report([run.path], html=page)])
    print(f"\nThe run is in {shown_path(run.path)}. For each attempt's log and code, open {shown_path(page)}")
    hard = " and ".join(GENERATED_STARTER)
    print(f"On {hard}, default models reach bronze. Gold takes a careful agent. Try yours with:")
    print("  medalbench run --suite starter --agent YOUR_SCRIPT.py --out runs/mine")
    require_complete(run)


def _prepare_starter_suite(data_dir: Path | None, edition: Edition) -> list[str]:
    from medalbench.data.batch import PrepareOptions, prepare_all
    from medalbench.data.layout import DataDir

    catalog = Catalog()
    ids = catalog.suite("starter")
    competitions = [catalog.get(competition_id, edition) for competition_id in ids]
    for outcome in prepare_all(competitions, DataDir.at(data_dir), PrepareOptions(offline=True)):
        if outcome.error:
            raise outcome.error
    return ids


def _sandbox() -> str:
    """The baseline is our own code, so the demo alone may go without a sandbox."""
    from medalbench.sandboxes.choice import choose_sandbox

    try:
        return choose_sandbox("bubblewrap").name
    except UsageError as error:
        tell(f"warning: {error}\nThe demo goes on without a sandbox, and its report says that it was not isolated.")
        return "none"


def _unused_folder() -> Path:
    folders = (Path("runs", "demo" if number == 1 else f"demo-{number}") for number in count(1))
    return next(folder for folder in folders if not folder.exists())
