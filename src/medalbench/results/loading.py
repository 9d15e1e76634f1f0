"""From the paths that a person names to evaluations, reports and comparisons."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from medalbench.catalog import Catalog, Selection
from medalbench.catalog.selection import split_names
from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically
from medalbench.core.quantities import parse_date
from medalbench.core.records import Edition
from medalbench.data.layout import DataDir
from medalbench.results.comparison import Comparison, compare
from medalbench.results.evaluation import Evaluation, refuse_mixed, refuse_sequential
from medalbench.results.grading_reports import evaluation_of_reports
from medalbench.results.pairs import tested_pairs
from medalbench.results.ranks import ranked_against, with_ranks
from medalbench.results.report import Report, summarise
from medalbench.results.runs import evaluations_of_runs
from medalbench.store.reader import Run, load_run, runs_in

_REPORTS = "*grading_report*.json"
_NEXT_STEP = "Name a folder that `medalbench run --out` wrote, or a grading report."


def load_report(
    paths: Sequence[Path],
    selection: Selection | None = None,
    catalog: Catalog | None = None,
    data_dir: Path | None = None,
    *,
    edition: Edition | None = None,
    html: Path | None = None,
    after: str | None = None,
    against: Sequence[Path] = (),
) -> Report:
    """The report of the first run, with those of the others `beside` it. With `html`, also write the page there.

    `data_dir` is only searched for leaderboards. `edition` is the one that the results must be of. Percentiles are
    among the solutions in `against`, if any are named.
    """
    if html and html.exists() and (html.is_dir() or html.suffix.lower() not in (".html", ".htm")):
        raise UsageError(f"{html} is there already, and is not a page.", "Give --html a file such as report.html.")
    catalog, cut_off = catalog or Catalog(), None if after is None else parse_date(after)
    evaluations = load_evaluations(paths, catalog)
    _refuse_other_edition(evaluations, edition)
    if selected := _selected(selection, catalog, evaluations):
        evaluations = [evaluation.on(selected) for evaluation in evaluations]
    refuse_mixed(evaluations)
    evaluations = _ranked(evaluations, against, catalog, data_dir)
    reports = [summarise(one, catalog, DataDir.at(data_dir or one.data_dir), cut_off) for one in evaluations]
    if html:
        from medalbench.results.viewer.standalone import standalone_page

        write_atomically(html, standalone_page(reports, evaluations, catalog))
    return msgspec.structs.replace(reports[0], beside=tuple(reports[1:]), pairs=tuple(tested_pairs(evaluations)))


def load_comparison(
    a: Path,
    b: Path,
    selection: Selection | None = None,
    catalog: Catalog | None = None,
    *,
    edition: Edition | None = None,
    data_dir: Path | None = None,
    against: Sequence[Path] = (),
) -> Comparison:
    """Each side is a run, a grading report, or a folder of either that makes one result."""
    catalog = catalog or Catalog()
    named = zip((a, b), distinct_names([a, b]), strict=True)
    sides = [_renamed(load_evaluation(path, catalog), name) for path, name in named]
    _refuse_other_edition(sides, edition)
    selected = _selected(selection, catalog, sides)
    sides = _ranked([side.on({*side.competitions, *selected}) for side in sides], against, catalog, data_dir)
    return compare(sides[0], sides[1], catalog, selected, DataDir.at(data_dir))


def _ranked(
    evaluations: Sequence[Evaluation], against: Sequence[Path], catalog: Catalog, data_dir: Path | None
) -> list[Evaluation]:
    if against:
        others = load_evaluations(against, catalog)
        return [ranked_against(one, others) for one in evaluations]
    return [with_ranks(one, catalog, DataDir.at(data_dir or one.data_dir)) for one in evaluations]


def _selected(selection: Selection | None, catalog: Catalog, evaluations: Sequence[Evaluation]) -> list[str]:
    """A competition that the results hold can be named even where the catalog does not know it."""
    if not selection:
        return []
    attempted = {name for evaluation in evaluations for name in evaluation.competitions}
    typed = [name for text in selection.ids or () for name in split_names(text)]
    selected = [name for name in typed if name in attempted]
    rest = replace(selection, ids=[name for name in typed if name not in attempted])
    selected += catalog.select(rest) if rest or not selected else []
    for evaluation in evaluations:
        if set(selected).isdisjoint(evaluation.competitions):
            raise UsageError(
                f"{evaluation.setup.name} has none of the selected competitions.",
                f"Leave the selection out, or choose among its own, such as {evaluation.competitions[0]}.",
            )
    return selected


def _refuse_other_edition(evaluations: Sequence[Evaluation], edition: Edition | None) -> None:
    for setup in (evaluation.setup for evaluation in evaluations):
        if edition not in (None, setup.edition):
            raise UsageError(f"{setup.name} is of edition {setup.edition}, not {edition}.", "Leave --edition out.")


def load_evaluation(path: Path, catalog: Catalog) -> Evaluation:
    first, *others = load_evaluations([path], catalog)
    refuse_sequential(first.setup)
    if others:
        raise UsageError(
            f"{path} holds {1 + len(others)} results, and one is needed.",
            f"Name one of its runs, such as {runs_in(path)[0]}. `medalbench report` takes them all.",
        )
    return first


def load_evaluations(paths: Sequence[Path], catalog: Catalog) -> list[Evaluation]:
    """One for each run or pool of runs, for each folder of grading reports, and for all those named as files."""
    paths = [found for path in paths for found in _runs_or_itself(path)]
    _refuse_absent_or_repeated(paths)
    named = list(zip(distinct_names(paths), paths, strict=True))
    runs = [(name, load_run(path)) for name, path in named if (path / "run.json").exists()]
    pools = {evaluation.setup.sources[0]: evaluation for evaluation in evaluations_of_runs(runs)}
    files = [path for path in paths if not path.is_dir()]
    evaluations: list[Evaluation] = []
    for name, path in named:
        if not path.is_dir():
            if path == files[0]:
                title = path.stem if len(files) == 1 else "grading reports"
                evaluations.append(evaluation_of_reports(files, title, catalog))
        elif not (path / "run.json").exists():
            evaluations.append(evaluation_of_reports(_reports_in(path), name, catalog))
        elif name in pools:
            evaluations.append(pools[name])
    return evaluations


def _runs_or_itself(path: Path) -> list[Path]:
    if path.name == "run.json":
        return [path.parent]
    holds_runs = path.is_dir() and not (path / "run.json").exists() and not any(path.glob(_REPORTS))
    # By their numbers, so that lr=2 comes before lr=10.
    return (sorted(runs_in(path), key=_in_number_order) if holds_runs else []) or [path]


def _in_number_order(path: Path) -> list[str | float]:
    parts = re.split(r"([0-9]+(?:\.[0-9]+)?)", path.name)
    return [float(part) if place % 2 else part for place, part in enumerate(parts)]


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """For each path, as much of its end as tells it from the others: `gpt/lite` and `claude/lite`."""
    places = [(path.parent if path.name == "run.json" else path).resolve() for path in paths]
    names = [(place if place.is_dir() else place.with_suffix("")).parts for place in places]

    def shortest(parts: tuple[str, ...]) -> str:
        ends = (parts[-length:] for length in range(1, len(parts) + 1))
        own = (end for end in ends if not any(other != parts and other[-len(end) :] == end for other in names))
        return str(Path(*next(own, parts)))

    return list(map(shortest, names))


def evaluation_of_run(run: Run) -> Evaluation:
    return evaluations_of_runs([(run.path.resolve().name, run)])[0]


def _renamed(evaluation: Evaluation, name: str) -> Evaluation:
    return replace(evaluation, setup=msgspec.structs.replace(evaluation.setup, name=name))


def _reports_in(folder: Path) -> list[Path]:
    if reports := list(folder.glob(_REPORTS)) or list(folder.glob(f"*/{_REPORTS}")):
        return reports
    raise UsageError(f"{folder} holds neither a run.json, nor runs, nor a {_REPORTS}.", _NEXT_STEP)


def _refuse_absent_or_repeated(paths: Sequence[Path]) -> None:
    if not paths:
        raise UsageError("There is nothing to report on.", _NEXT_STEP)
    seen = set()
    for path in paths:
        if not path.exists():
            raise UsageError(f"{path} does not exist.", _NEXT_STEP)
        if path.resolve() in seen:
            raise UsageError(f"{path} is named twice, and would count twice.", "Name it once.")
        seen.add(path.resolve())
