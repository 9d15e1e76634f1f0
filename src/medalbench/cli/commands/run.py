from pathlib import Path
from typing import Annotated, Any

from typer import Option

from medalbench.cli.run_options import DryRunOption, with_options
from medalbench.runner.config import OPTIONS, RunConfig


@with_options(OPTIONS)
def command(
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML file with these flags as keys. Flags override it.")
    ] = None,
    dry_run: DryRunOption = False,
    **options: Any,
) -> None:
    """Run an agent on competitions, each attempt in a sandbox."""
    from medalbench.cli.run_output import show_ended_run
    from medalbench.runner import run
    from medalbench.runner.estimate import format_estimate

    from_file = RunConfig.from_file(config) if config else RunConfig()
    asked = from_file.overridden_by(RunConfig(**options))
    if dry_run:
        print(format_estimate(run.dry_run(asked)))
    else:
        show_ended_run(run.start_run(asked))
