"""Running agents, and reading their results."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from medalbench.api.arguments import AnyPath, Names, Paths, as_names, as_path, as_paths, catalog_of, selection_of
from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home
from medalbench.runner.config import RunConfig
from medalbench.store import reader
from medalbench.store.reader import Run

if TYPE_CHECKING:
    from medalbench.results.report import Report
    from medalbench.runner.estimate import Estimate


def run(competitions: Names | None = None, *, config: RunConfig | AnyPath | None = None, **options: Any) -> Run:
    """Run an agent as `medalbench run` does, and return the run when it has ended.

    The options are the fields of `RunConfig`. They override `config`, which is one of those or a YAML file.
    """
    from medalbench.runner.run import start_run

    return start_run(_config(competitions, config, options))


def dry_run(
    competitions: Names | None = None, *, config: RunConfig | AnyPath | None = None, **options: Any
) -> "Estimate":
    """Make every check of `run`, write nothing, and give the attempts, hours, disk and bound on cost."""
    from medalbench.runner.run import dry_run

    return dry_run(_config(competitions, config, options))


def _config(competitions: Names | None, config: RunConfig | AnyPath | None, options: dict[str, Any]) -> RunConfig:
    base = config if isinstance(config, RunConfig) else RunConfig.from_file(expand_home(config)) if config else None
    given = RunConfig.from_mapping({"competitions": competitions, **options})
    return base.overridden_by(given) if base else given


def resume(
    run: Run | AnyPath, *, redo: Names | None = None, reason: str = "", trust: bool = False, **options: Any
) -> Run:
    """Finish a run that was stopped, as `medalbench resume` does and with its options."""
    from medalbench.runner.run import resume_run

    path = run.path if isinstance(run, Run) else expand_home(run)
    return resume_run(path, RunConfig.from_mapping(options), as_names(redo), reason, trust=trust)


def load_run(path: AnyPath) -> Run:
    """Read a run directory, whether the run has ended or not."""
    return reader.load_run(expand_home(path))


def report(
    *results: Run | AnyPath,
    competitions: Names | None = None,
    suite: str | None = None,
    html: AnyPath | None = None,
    after: str | None = None,
    against: Sequence[Run | AnyPath] = (),
    data_dir: AnyPath | None = None,
    competitions_dir: Paths | None = None,
) -> "Report":
    """The figures of runs or of the reference's grading reports, as `medalbench report --json` prints them."""
    from medalbench.results.loading import load_report

    if not results:
        raise UsageError("There is nothing to report on.", "Give a run, or grading reports.")
    others = [against] if isinstance(against, str | Path | Run) else against
    paths, rivals = (
        as_paths([one.path if isinstance(one, Run) else one for one in some]) for some in (results, others)
    )
    selection, catalog = selection_of(competitions, suite), catalog_of(competitions_dir)
    return load_report(paths, selection, catalog, as_path(data_dir), html=as_path(html), after=after, against=rivals)
