from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option

from medalbench.cli.run_options import with_options
from medalbench.runner.config import OPTIONS, RunConfig


@with_options(name for name, option in OPTIONS.items() if option.scope == "episode")
def command(
    competition_id: Annotated[str, Argument(metavar="ID", help="A prepared competition.")],
    out: Annotated[Path | None, Option(metavar="DIR", help="Keep submission/, code/ and logs/ here.")] = None,
    **options: Any,
) -> None:
    """Open a shell in the sandbox that an agent gets, or run a --command there.

    With --agent, its files and variables are there too. Without --time-limit, the shell has no deadline.
    """
    from medalbench.runner.shell import open_shell

    raise Exit(open_shell(RunConfig(competitions=(competition_id,), **options), keep=out))
