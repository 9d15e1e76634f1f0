import getpass
from pathlib import Path
from typing import Annotated

import typer

from medalbench.core.errors import UsageError


def command(
    run: Annotated[Path, typer.Argument(help="An audited run.")],
    findings: Annotated[list[str] | None, typer.Argument(help="Findings' ids. With none, all are listed.")] = None,
    confirm: Annotated[bool, typer.Option("--confirm", help="They are breaches: disqualify the attempt.")] = False,
    clear: Annotated[bool, typer.Option("--clear", help="They are innocent.")] = False,
    reason: Annotated[str, typer.Option(help="Why; it is shown with the finding.", show_default=False)] = "",
    reviewer: Annotated[str | None, typer.Option(help="Who decided. [default: your login name]")] = None,
) -> None:
    """Confirm or clear an audit's findings. A later review overrules an earlier one, and both are kept."""
    from medalbench.audit.auditor import review, stored_summary
    from medalbench.audit.terminal import finding_lines, summary_lines
    from medalbench.store.reader import load_run

    loaded = load_run(run)
    if not (findings or confirm or clear or reason):
        attempts = dict(map(stored_summary, loaded.attempts))
        print("\n".join([*finding_lines(attempts), *summary_lines(attempts)]))
    elif not findings:
        raise UsageError("No finding is named.", f"List their ids with: medalbench review {run}")
    elif confirm == clear:
        raise UsageError("A review is one decision.", "Give either --confirm or --clear.")
    else:
        touched = review(loaded, findings, "confirmed" if confirm else "cleared", reason, reviewer or _login_name())
        print("\n".join(finding_lines(touched)).rstrip())


def _login_name() -> str:
    try:
        return getpass.getuser()
    except (KeyError, OSError) as error:
        raise UsageError("This user has no login name to sign the review with.", "Give --reviewer NAME.") from error
