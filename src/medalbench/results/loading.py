"""From the paths that a person names to evaluations, reports and comparisons."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from medalbench.catalog import Catalog, Selection
from medalbench.catalog.selection import split_names
from medalbench.core.errors import UsageError
from medalbench.core.files import write_atomically
from medalbench.core.quantities import parse_date
from medalbench.core.records import Edition, Grade
from medalbench.data.layout import DataDir
from medalbench.results.comparison import Comparison, compare
from medalbench.results.evaluation import Evaluation, GradedAttempt, conditions, refuse_mixed, setup_of_run
from medalbench.results.grading_reports import evaluation_of_reports
from medalbench.results.report import Report, summarise
from medalbench.store.reader import Attempt, Run, load_run
from medalbench.store.records import Result
from medalbench.store.reviews import load_audit_summary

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
) -> Report:
    """The report of the first run, with those of the others `beside` it. With `html`, also write the page there.

    `data_dir` is only searched for leaderboards. `edition` is the one that the results must be of.
    """
    if html and html.exists() and (html.is_dir() or html.suffix.lower() not in (".html", ".htm")):
        raise UsageError(f"{html} is there already, and is not a page.", "Give --html a file such as report.html.")
    catalog, cut_off = catalog or Catalog(), None if after is None else parse_date(after)
    evaluations = load_evaluations(paths, catalog)
    _refuse_other_edition(evaluations, edition)
    if selected := _selected(selection, catalog, evaluations):
        evaluations = [evaluation.on(selected) for evaluation in evaluations]
    refuse_mixed(evaluations)
    reports = [summarise(one, catalog, DataDir.at(data_dir or one.data_dir), cut_off) for one in evaluations]
    if html:
        from medalbench.results.viewer.standalone import standalone_page

        write_atomically(html, standalone_page(reports, evaluations, catalog))
    return msgspec.structs.replace(reports[0], beside=tuple(reports[1:]))


def load_comparison(
    a: Path,
    b: Path,
    selection: Selection | None = None,
    catalog: Catalog | None = None,
    *,
    edition: Edition | None = None,
) -> Comparison:
    """Each side is a run, a grading report, or a folder of grading reports."""
    catalog = catalog or Catalog()
    named = zip((a, b), distinct_names([a, b]), strict=True)
    sides = [_renamed(load_evaluations([path], catalog)[0], name) for path, name in named]
    _refuse_other_edition(sides, edition)
    return compare(sides[0], sides[1], catalog, _selected(selection, catalog, sides))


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


def load_evaluations(paths: Sequence[Path], catalog: Catalog) -> list[Evaluation]:
    """One for each folder, and one for all the grading reports named as files. The parts of a split run are joined."""
    paths = [path.parent if path.name == "run.json" else path for path in paths]
    _refuse_absent_or_repeated(paths)
    files = [path for path in paths if not path.is_dir()]
    evaluations: list[Evaluation] = []
    for path, name in zip(paths, distinct_names(paths), strict=True):
        if path.is_dir():
            _add_or_join(evaluations, _renamed(_evaluation_of_folder(path, catalog), name))
        elif path == files[0]:
            evaluations.append(
                evaluation_of_reports(files, path.stem if len(files) == 1 else "grading reports", catalog)
            )
    return evaluations


def distinct_names(paths: Sequence[Path]) -> list[str]:
    """For each path, as much of its end as tells it from the others: `gpt/lite` and `claude/lite`."""
    places = [(path.parent if path.name == "run.json" else path).resolve() for path in paths]
    names = [(place if place.is_dir() else place.with_suffix("")).parts for place in places]

    def shortest(parts: tuple[str, ...]) -> str:
        ends = (parts[-length:] for length in range(1, len(parts) + 1))
        own = (end for end in ends if not any(other != parts and other[-len(end) :] == end for other in names))
        return str(Path(*next(own, parts)))

    return list(map(shortest, names))


def _renamed(evaluation: Evaluation, name: str) -> Evaluation:
    setup = evaluation.setup
    sources = (name,) if setup.agent else setup.sources
    return replace(evaluation, setup=msgspec.structs.replace(setup, name=name, sources=sources))


def evaluation_of_run(run: Run) -> Evaluation:
    ended = [(attempt, attempt.result, attempt.grade) for attempt in run.attempts]
    evaluation = Evaluation(
        setup=setup_of_run(run),
        competitions=(),
        seeds=run.identity.seeds,
        first_seed=run.identity.first_seed,
        attempts=tuple(_graded(attempt, result, grade) for attempt, result, grade in ended if result and grade),
        stored={attempt.id: attempt for attempt in run.attempts},
        damage=tuple(damage for attempt in run.attempts for damage in attempt.damage),
        data=run.record.competitions,
        data_dir=run.record.spec.placement.data_dir,
    )
    return evaluation.on(run.identity.competitions)


def _graded(attempt: Attempt, result: Result, grade: Grade) -> GradedAttempt:
    summary = load_audit_summary(attempt.directory.path, result.try_number) if attempt.reviewed else None
    return GradedAttempt(
        **{**msgspec.structs.asdict(grade), "competition_id": attempt.competition_id},
        seed=attempt.seed,
        seconds=result.seconds,
        outcome=result.outcome,
        detail=result.detail,
        tokens=result.usage.tokens,
        cost=result.usage.cost,
        disqualified=bool(summary and summary.disqualified),
        snapshots=attempt.snapshots,
        restarts=attempt.restarts,
        outage=result.outage,
        refused_hosts=result.usage.refused_hosts,
        audit=summary if summary and summary.audited else None,
    )


def _evaluation_of_folder(folder: Path, catalog: Catalog) -> Evaluation:
    if (folder / "run.json").exists():
        return evaluation_of_run(load_run(folder))
    if reports := list(folder.glob("*grading_report*.json")) or list(folder.glob("*/*grading_report*.json")):
        return evaluation_of_reports(reports, folder.resolve().name, catalog)
    if runs := sorted(folder.glob("*/run.json")):
        raise UsageError(f"{folder} is not a run, but holds runs.", f"Name one of them, such as {runs[0].parent}.")
    raise UsageError(f"{folder} holds neither a run.json nor a *grading_report*.json.", _NEXT_STEP)


def _add_or_join(evaluations: list[Evaluation], new: Evaluation) -> None:
    """Runs of the same set-up and seeds on different competitions are one evaluation, made in parts."""
    for place, old in enumerate(evaluations):
        ours, theirs = (conditions(side.setup) | {"Suite": ""} for side in (old, new))
        alike = new.setup.agent and old.seeds == new.seeds and ours == theirs
        if alike and set(old.competitions).isdisjoint(new.competitions):
            sources = old.setup.sources + new.setup.sources
            departures = tuple(dict.fromkeys(old.setup.departures + new.setup.departures))
            suites = old.setup.suites | new.setup.suites
            evaluations[place] = replace(
                old,
                setup=msgspec.structs.replace(
                    old.setup, name=" + ".join(sources), sources=sources, departures=departures, suites=suites
                ),
                data=old.data | new.data,
                attempts=old.attempts + new.attempts,
                stored=old.stored | new.stored,
                damage=old.damage + new.damage,
            ).on(old.competitions + new.competitions)
            return
    evaluations.append(new)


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
