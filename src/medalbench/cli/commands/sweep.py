from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from medalbench.cli.run_options import DryRunOption, with_options
from medalbench.runner.config import OPTIONS, RunConfig

_SHOWN = [name for name, option in OPTIONS.items() if option.movable or name == "seeds"]


@with_options(_SHOWN, hidden=[name for name in OPTIONS if name not in (*_SHOWN, "out")])
def command(
    file: Annotated[Path, Argument(metavar="FILE", help="A YAML file of `run`'s options, with a `matrix`.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="The folder for the runs.")] = None,
    until_decided: Annotated[
        bool, Option("--until-decided", help="Run pairs of attempts, and stop when B is shown better or worse than A.")
    ] = False,
    margin: Annotated[
        float | None, Option(metavar="POINTS", help="Also stop at a difference within this. [default: 2]")
    ] = None,
    prior: Annotated[
        list[Path] | None,
        Option(metavar="RUN|REPORT", help="Earlier results, by which the most telling competitions are chosen."),
    ] = None,
    dry_run: DryRunOption = False,
    **options: Any,
) -> None:
    """Make a run for each combination in a matrix, seed by seed. Repeat the command to go on.

    Any flag of `run` overrides the file.
    """
    from medalbench.api.sweeps import sweep
    from medalbench.cli.run_output import format_folder
    from medalbench.runner.display import Display, shown_path
    from medalbench.runner.estimate import format_estimate
    from medalbench.runner.run import require_complete

    given = RunConfig(out=out, **options).given()
    done = sweep(file, until_decided=until_decided, margin=margin, prior=prior, dry_run=dry_run, **given)
    if done.estimate:
        print(format_estimate(done.estimate))
        return
    print(format_folder(done.runs, done.verdict), flush=True)
    if done.verdict is None or done.verdict.decision == "undecided":
        for run in done.runs:
            require_complete(run)
    if done.verdict is None:
        Display().say(f"Compare them with: medalbench report {shown_path(done.runs[0].path.parent)}")
