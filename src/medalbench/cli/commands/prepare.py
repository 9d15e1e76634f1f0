import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.progress import tell

if TYPE_CHECKING:
    from medalbench.data.batch import Outcome


def command(
    ids: options.IdsOption = None,
    suites: options.SuiteOption = None,
    lite: options.LiteOption = False,
    everything: options.AllOption = False,
    list_file: options.ListOption = None,
    source: Annotated[Path | None, typer.Option(help="A folder of ID.zip downloads, in place of Kaggle.")] = None,
    reference_dir: Annotated[
        Path | None, typer.Option(help="A checkout of openai/mle-bench to take the official texts from.")
    ] = None,
    offline: Annotated[bool, typer.Option("--offline", help="Use no network; also MEDALBENCH_OFFLINE=1.")] = False,
    skip_verification: Annotated[
        bool,
        typer.Option("--skip-verification", help="Skip the published checksums. Every grade says so."),
    ] = False,
    keep_raw: Annotated[bool, typer.Option("--keep-raw", help="Keep what was downloaded from Kaggle.")] = False,
    answers_only: Annotated[bool, typer.Option("--answers-only", help="Keep just what grading needs.")] = False,
    split_key: Annotated[
        str | None, typer.Option(envvar="MEDALBENCH_SPLIT_KEY", help="A secret that makes the split private.")
    ] = None,
    workers: Annotated[int, typer.Option(min=1, help="Competitions to prepare at once.")] = 2,
    data_dir: options.DataDirOption = None,
    editions: options.EditionsOption = None,
    competitions_dir: options.CompetitionsDirOption = None,
) -> None:
    """Turn downloads into the agent's data and hidden answers. Repeating it goes on, and repairs damage."""
    from medalbench.data.batch import PrepareOptions, prepare_all
    from medalbench.data.layout import DataDir

    catalog, data = Catalog(competitions_dir), DataDir.at(data_dir)
    selected = catalog.select(Selection(ids, suites, lite, everything, list_file))
    with _leaving_at_once_on_ctrl_c():
        outcomes = prepare_all(
            catalog.get_all(selected, editions or ()),
            data,
            PrepareOptions(
                source=source,
                reference_dir=reference_dir,
                offline=offline,
                verify=not skip_verification,
                keep_raw=keep_raw,
                answers_only=answers_only,
                split_key=split_key,
                workers=workers,
            ),
        )
    _explain_failures(outcomes)
    states = Counter(outcome.state for outcome in outcomes)
    print(f"{', '.join(f'{count} {state}' for state, count in states.items())}. Data directory: {data.root}")
    if states["failed"]:
        raise typer.Exit(1)


@contextmanager
def _leaving_at_once_on_ctrl_c() -> Iterator[None]:
    """An ordinary exit would wait for the workers. Nothing needs them to end: data is installed whole or not at all."""
    try:
        yield
    except KeyboardInterrupt:
        tell("Stopped. Repeat the command to go on.")
        os._exit(130)


def _explain_failures(outcomes: "list[Outcome]") -> None:
    """Each cause once, with the competitions that it stopped."""
    from medalbench.data.downloads import rules_to_accept

    unaccepted, by_cause = [], dict[tuple[str, str], list[str]]()
    for outcome in outcomes:
        if hasattr(outcome.error, "rules_page"):
            unaccepted.append(outcome.competition_id)
        elif outcome.error:
            by_cause.setdefault((outcome.error.cause, outcome.error.next_step), []).append(outcome.competition_id)
    for (cause, next_step), ids in by_cause.items():
        tell(f"\nerror: {ids[0] if len(ids) == 1 else f'{len(ids)} competitions'}: {cause}\n{next_step}")
    if unaccepted:
        tell(f"\nerror: {rules_to_accept(unaccepted)}")
        tell("Then repeat this command. Or save ID.zip from each one's Data tab, and give the folder as --source.")
