from typing import Annotated, Any

from typer import Option

from medalbench.cli.run_options import RunArgument, TrustOption, with_options
from medalbench.runner.config import GROWING, OPTIONS, RunConfig

_TAKEN = [name for name, option in OPTIONS.items() if option.movable or name in GROWING]


# The others are taken only in order to say why they are refused.
@with_options(_TAKEN, hidden=[name for name in OPTIONS if name not in _TAKEN])
def command(
    run: RunArgument,
    redo: Annotated[
        list[str] | None, Option(metavar="ID/seed-N", help="Repeat an attempt that has a final result; repeatable.")
    ] = None,
    reason: Annotated[
        str, Option(metavar="TEXT", help="Why it is repeated. Reports show this.", show_default=False)
    ] = "",
    trust: TrustOption = False,
    **options: Any,
) -> None:
    """Finish a run that was stopped, or add seeds and competitions to one.

    Finished attempts stay as they are, and an option that is left out keeps the run's value. The agent, models, limits
    and edition are the run's identity: to change them, start a new run.
    """
    from medalbench.cli.run_output import show_ended_run
    from medalbench.runner.run import resume_run

    show_ended_run(resume_run(run, RunConfig(**options), redo or (), reason, trust=trust))
