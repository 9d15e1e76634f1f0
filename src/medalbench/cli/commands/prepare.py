import os
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from medalbench.catalog import Catalog, Selection
from medalbench.cli import options
from medalbench.core.errors import MedalbenchError
from medalbench.core.progress import tell

if TYPE_CHECKING:
    from medalbench.competitions.competition import Competition
    from medalbench.data.batch import PrepareOptions
    from medalbench.data.layout import DataDir


def command(
    selection: Selection,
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
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Only show the disk and memory needed, and the rules to accept.")
    ] = False,
    skip_resource_check: Annotated[
        bool, typer.Option("--skip-resource-check", help="Start even where disk or memory seems too small.")
    ] = False,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Competitions to prepare at once: 2, or 8 on a cluster.")
    ] = None,
    executor: Annotated[str, typer.Option(metavar="NAME", help="local, ray, slurm, or MODULE:CLASS.")] = "local",
    ray_address: Annotated[
        str | None, typer.Option(metavar="HOST:PORT", help="The Ray cluster; also RAY_ADDRESS.")
    ] = None,
    slurm: Annotated[
        list[str] | None, typer.Option(metavar="KEY=VALUE", help="An option of sbatch, like partition=cpu; repeatable.")
    ] = None,
    time_limit: Annotated[
        str | None, typer.Option(help="Of each Slurm job, like 12h; by default it follows the largest download.")
    ] = None,
    data_dir: options.DataDirOption = None,
    editions: options.EditionsOption = None,
    competitions_dir: options.CompetitionsDirOption = None,
) -> None:
    """Turn downloads into the agent's data and hidden answers. Repeating it goes on, and repairs damage."""
    from medalbench.data.batch import PrepareOptions, prepare_all
    from medalbench.data.layout import DataDir

    catalog, data = Catalog(competitions_dir), DataDir.at(data_dir)
    competitions = catalog.get_all(catalog.select(selection), editions or ())
    is_local = executor.strip().lower() == "local"
    settings = PrepareOptions(
        source=source,
        reference_dir=reference_dir,
        offline=offline,
        verify=not skip_verification,
        keep_raw=keep_raw,
        answers_only=answers_only,
        split_key=split_key,
        check_resources=not skip_resource_check,
        workers=workers or (2 if is_local else 8),
    )
    placement = None
    if not is_local or ray_address or slurm or time_limit:
        from medalbench.runner.preparation import placement_for, prepare_on_cluster

        placement = placement_for(data, catalog, settings.workers, executor, ray_address, slurm or (), time_limit)
    if dry_run:
        _show_plan(competitions, data, settings)
        return
    with _leaving_at_once_on_ctrl_c():
        if placement:
            outcomes = prepare_on_cluster(competitions, placement, settings, time_limit)
        else:
            outcomes = prepare_all(competitions, data, settings)
    _explain([(outcome.competition_id, outcome.error) for outcome in outcomes if outcome.error], "error")
    states = Counter(outcome.state for outcome in outcomes)
    print(f"{', '.join(f'{count} {state}' for state, count in states.items())}. Data directory: {data.root}")
    if states["failed"]:
        raise typer.Exit(1)


def _show_plan(competitions: "list[Competition]", data: "DataDir", settings: "PrepareOptions") -> None:
    from medalbench.data.batch import plan_all
    from medalbench.data.downloads import rules_to_accept
    from medalbench.data.plan import describe

    steps = plan_all(competitions, data, settings)
    print(describe(steps, data.root, settings.workers))
    if unaccepted := list(dict.fromkeys(step.competition.id for step in steps if step.rules_to_accept)):
        print(f"\n{rules_to_accept(unaccepted)}")
    _explain([(step.competition.id, step.error) for step in steps if step.error], "note")


@contextmanager
def _leaving_at_once_on_ctrl_c() -> Iterator[None]:
    """An ordinary exit would wait for the workers. Nothing needs them to end: data is installed whole or not at all."""
    try:
        yield
    except KeyboardInterrupt:
        tell("Stopped. Repeat the command to go on.")
        os._exit(130)


def _explain(failures: list[tuple[str, MedalbenchError]], level: str) -> None:
    """Each cause once, with the competitions that it stopped."""
    from medalbench.data.downloads import rules_to_accept

    unaccepted, by_cause = [], dict[tuple[str, str], list[str]]()
    for competition_id, error in dict.fromkeys(failures):
        if hasattr(error, "rules_page"):
            unaccepted.append(competition_id)
        else:
            by_cause.setdefault((error.cause, error.next_step), []).append(competition_id)
    for (cause, next_step), ids in by_cause.items():
        tell(f"\n{level}: {ids[0] if len(ids) == 1 else f'{len(ids)} competitions'}: {cause}\n{next_step}")
    if unaccepted:
        tell(f"\nerror: {rules_to_accept(list(dict.fromkeys(unaccepted)))}")
        tell("Then repeat this command. Or save ID.zip from each one's Data tab, and give the folder as --source.")
