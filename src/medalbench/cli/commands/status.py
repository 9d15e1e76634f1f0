from medalbench.cli.options import JsonOption
from medalbench.cli.run_options import RunArgument
from medalbench.core.files import to_json
from medalbench.runner.display import format_status, resume_command
from medalbench.store.reader import load_run, runs_in
from medalbench.store.status import status_of


def command(run: RunArgument, as_json: JsonOption = False) -> None:
    """Show how far a run or a folder of runs is, also while it goes on."""
    if not (run / "run.json").exists() and (runs := list(map(load_run, runs_in(run)))):
        from medalbench.cli.run_output import format_folder
        from medalbench.results.experiment import Experiment, read_design

        design = read_design(run)
        verdict = Experiment(run, design).verdict() if design else None
        statuses = {each.path.name: status_of(each) for each in runs}
        print(to_json({"runs": statuses, "verdict": verdict}) if as_json else format_folder(runs, verdict))
        return
    status = status_of(load_run(run))
    print(to_json(status) if as_json else format_status(status))
    if not as_json and not status.active and (status.finished < status.total or status.damage):
        print(f"No runner is at work on it. Go on with: {resume_command(run)}")
