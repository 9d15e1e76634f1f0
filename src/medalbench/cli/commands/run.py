from pathlib import Path
from typing import Annotated, Any

from typer import Option

from medalbench.cli.run_options import with_options
from medalbench.runner.config import OPTIONS, RunConfig


@with_options(OPTIONS)
def command(
    config: Annotated[
        Path | None, Option(metavar="FILE", help="A YAML file with these flags as keys. Flags override it.")
    ] = None,
    **options: Any,
) -> None:
    """Run an agent on competitions, each attempt in a sandbox."""
    from medalbench.cli.run_output import show_ended_run
    from medalbench.runner.run import start_run

    from_file = RunConfig.from_file(config) if config else RunConfig()
    show_ended_run(start_run(from_file.overridden_by(RunConfig(**options))))
