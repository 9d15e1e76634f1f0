"""Running agents, and reading their results."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from medalbench.api.arguments import AnyPath, Names, Paths, as_names, as_path, as_paths, catalog_of, selection_of
from medalbench.core.errors import UsageError
from medalbench.core.records import Edition, parse_edition
from medalbench.store import reader
from medalbench.store.reader import Run

if TYPE_CHECKING:
    from medalbench.results.report import Report


def run(
    competitions: Names | None = None,
    *,
    out: AnyPath,
    suite: str | None = None,
    agent: AnyPath | None = None,
    command: str | None = None,
    settings: Mapping[str, object] | None = None,
    seeds: int = 1,
    description: str = "official",
    preset: str | None = None,
    time_limit: str | float | None = None,
    snapshot_every: str | float | None = None,
    cpus: int | None = None,
    memory: str | None = None,
    gpus: int | None = None,
    sandbox: str = "auto",
    image: str | None = None,
    env: AnyPath | None = None,
    network: str | None = None,
    model: Names | None = None,
    model_url: Names | None = None,
    max_cost: float | None = None,
    max_tokens: int | None = None,
    workers: int | None = None,
    executor: str | None = None,
    edition: Edition = "v1",
    data_dir: AnyPath | None = None,
    competitions_dir: Paths | None = None,
) -> Run:
    """Run an agent as `medalbench run` does, and return the run when it has ended.

    Each argument is the flag of the same name; `settings` is `--set`, and a duration may be a number of seconds.
    """
    from medalbench.runner.options import RunOptions
    from medalbench.runner.start import start_run

    options = RunOptions(
        competitions=catalog_of(competitions_dir).select(selection_of(competitions, suite)),
        out=Path(out),
        agent=None if agent is None else os.fspath(agent),
        command=command,
        settings=[f"{name}={value}" for name, value in (settings or {}).items()],
        seeds=seeds,
        description=description,
        preset=preset,
        time_limit=None if time_limit is None else str(time_limit),
        snapshot_every=None if snapshot_every is None else str(snapshot_every),
        cpus=cpus,
        memory=memory,
        gpus=gpus,
        sandbox=sandbox,
        image=image,
        env=as_path(env),
        network=network,
        models=as_names(model),
        model_urls=as_names(model_url),
        max_cost=max_cost,
        max_tokens=max_tokens,
        workers=workers,
        executor=executor,
        edition=parse_edition(edition),
        data_dir=as_path(data_dir),
        competitions_dirs=as_paths(competitions_dir),
    )
    return start_run(options)


def load_run(path: AnyPath) -> Run:
    """Read a run directory, whether the run has ended or not."""
    return reader.load_run(Path(path).expanduser())


def report(
    *results: Run | AnyPath,
    competitions: Names | None = None,
    suite: str | None = None,
    html: AnyPath | None = None,
    data_dir: AnyPath | None = None,
    competitions_dir: Paths | None = None,
) -> "Report":
    """The figures of runs or of the reference's grading reports, as `medalbench report --json` prints them."""
    from medalbench.results.loading import load_report

    if not results:
        raise UsageError("There is nothing to report on.", "Give a run, or grading reports.")
    paths = as_paths([result.path if isinstance(result, Run) else result for result in results])
    selection, catalog = selection_of(competitions, suite), catalog_of(competitions_dir)
    return load_report(paths, selection, catalog, as_path(data_dir), html=as_path(html))
