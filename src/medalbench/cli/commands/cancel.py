from typing import Annotated

import typer

from medalbench.cli.run_options import AttemptArgument, RunArgument
from medalbench.runner.cancelling import cancel_attempt


def command(
    run: RunArgument,
    attempt: AttemptArgument,
    reason: Annotated[str, typer.Option(metavar="TEXT", help="Why. It is shown in status, reports and bundles.")],
) -> None:
    """End one attempt for good, and grade what is there. The rest of the run goes on.

    An attempt that has not begun never starts its agent, and counts as no medal. One that has ended stays as it is.
    """
    print(cancel_attempt(run, attempt, reason))
