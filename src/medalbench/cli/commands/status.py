from medalbench.cli.options import JsonOption
from medalbench.cli.run_options import RunArgument
from medalbench.core.files import to_json
from medalbench.runner.display import format_status, resume_command
from medalbench.store.reader import load_run
from medalbench.store.status import status_of


def command(run: RunArgument, as_json: JsonOption = False) -> None:
    """Show how far a run is, also while it runs."""
    status = status_of(load_run(run))
    print(to_json(status) if as_json else format_status(status))
    if not as_json and not status.active and (status.finished < status.total or status.damage):
        print(f"No runner is at work on it. Go on with: {resume_command(run)}")
