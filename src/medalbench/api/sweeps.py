"""Several runs from one file."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from medalbench.api.arguments import AnyPath, Paths, as_paths
from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home, write_record
from medalbench.results.experiment import FILE_NAME, Design, Experiment, Verdict, covered_by, read_design
from medalbench.results.sequential import DEFAULT_MARGIN
from medalbench.runner.config import RunConfig
from medalbench.runner.estimate import Estimate
from medalbench.runner.planning import selected
from medalbench.runner.run import Runner
from medalbench.runner.sweep import read_sweep
from medalbench.store.reader import Run

_USUAL_MOST_PAIRS = 400


@dataclasses.dataclass(frozen=True)
class Sweep:
    """What `sweep` gives: the runs, with the verdict of `until_decided`; or only the estimate of a `dry_run`."""

    runs: Sequence[Run] = ()
    verdict: Verdict | None = None
    estimate: Estimate | None = None


def sweep(
    file: AnyPath,
    *,
    until_decided: bool = False,
    margin: float | None = None,
    prior: Paths | None = None,
    dry_run: bool = False,
    **options: Any,
) -> Sweep:
    """Make a run for each cell of the file's matrix, as `medalbench sweep` does. Calling it again goes on.

    The options are the fields of `RunConfig`, and override the file.
    """
    configs = read_sweep(expand_home(file), RunConfig.from_mapping(options))
    first = next(iter(configs.values()))
    if first.out is None:
        raise UsageError("The sweep has no folder.", "Give one, as in --out sweeps/first.")
    folder, design = first.out.resolve(), None
    if (folder / "run.json").exists():
        raise UsageError(f"{folder} is a run, and a sweep is a folder of runs.", "Choose another --out.")
    if until_decided:
        design = _design(folder, configs, margin, as_paths(prior))
        chosen = RunConfig(competitions=design.covered, seeds=design.seeds)
        own = selected(first)[1].competitions_dirs
        configs = {
            name: dataclasses.replace(each.overridden_by(chosen), competitions_dir=tuple(own))
            for name, each in configs.items()
        }
    elif margin is not None or prior or read_design(folder):
        raise UsageError("--margin, --prior and a sweep that began so need --until-decided.", "Add that flag.")

    with Runner(dry_run=dry_run, runs=len(configs), most_attempts=len(design.draws) if design else None) as runner:
        # A new run takes the agent as it is now, so the runs beside it must have begun with the same files.
        grows = not all((folder / name / "run.json").exists() for name in configs)
        for name, config in configs.items():
            runner.add_or_continue(dataclasses.replace(config, out=folder / name), same_files=grows)
        if dry_run:
            return Sweep(estimate=runner.estimate())
        if design is None:
            return Sweep(runner.run())
        write_record(folder / FILE_NAME, design)
        experiment = Experiment(folder, design, ahead=2 * runner.capacity + 2)
        return Sweep(runner.run(experiment.next_attempts), experiment.verdict())


def _design(folder: Path, configs: dict[str, RunConfig], margin: float | None, priors: Sequence[Path]) -> Design:
    if len(configs) != 2:
        raise UsageError(
            f"--until-decided compares two runs, and the matrix makes {len(configs)}.", "List two values: A, then B."
        )
    if margin is not None and not 0 <= margin <= 50:
        raise UsageError(f"--margin is {margin:g}.", "Give percentile points, from 0 to 50.")
    a, b = configs.values()
    competitions = selected(a)[0]
    if (competitions, a.edition, a.seeds, a.first_seed) != (selected(b)[0], b.edition, b.seeds, b.first_seed):
        raise UsageError("Pairs need the same competitions, edition and seeds.", "Take those out of the matrix.")
    covered = covered_by(priors, competitions, Catalog(a.competitions_dir))
    names, wanted = list(configs), DEFAULT_MARGIN if margin is None else margin
    design = Design(a=names[0], b=names[1], margin=wanted, covered=covered, first_seed=a.first_seed or 0)
    stored = read_design(folder)
    if stored and (stored.a, stored.b, stored.margin, stored.covered) != (design.a, design.b, wanted, covered):
        raise UsageError(
            f"{folder} began with other runs, competitions, --margin or --prior, "
            "which cannot change once results are in.",
            "Repeat the first command, or choose another --out.",
        )
    return (stored or design).with_pairs(a.seeds * len(competitions) if a.seeds else _USUAL_MOST_PAIRS)
