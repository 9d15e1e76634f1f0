"""From the paths that a person names to evaluations."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from medalbench.core.errors import UsageError
from medalbench.core.records import Grade
from medalbench.results.evaluation import Evaluation, GradedAttempt, refuse_mixed
from medalbench.results.grading_reports import evaluation_of_reports
from medalbench.results.setup import conditions, setup_of_run
from medalbench.store.reader import Attempt, Run, load_run
from medalbench.store.records import Result
from medalbench.store.reviews import load_standing

_NEXT_STEP = "Name a folder that `medalbench run --out` wrote, or a grading report."


def load_evaluations(paths: Sequence[Path]) -> list[Evaluation]:
    """One for each folder, and one for all the grading reports named as files. The parts of a split run are joined."""
    paths = [path.parent if path.name == "run.json" else path for path in paths]
    _refuse_absent_or_repeated(paths)
    files = [path for path in paths if not path.is_dir()]
    evaluations: list[Evaluation] = []
    for path in paths:
        if path.is_dir():
            _add_or_join(evaluations, _evaluation_of_folder(path))
        elif path == files[0]:
            evaluations.append(evaluation_of_reports(files, path.stem if len(files) == 1 else "grading reports"))
    refuse_unlike(evaluations)
    return evaluations


def refuse_unlike(evaluations: Sequence[Evaluation]) -> None:
    refuse_mixed(
        [(evaluation.setup.name, evaluation.attempts) for evaluation in evaluations],
        [(evaluation.setup.name, evaluation.setup.edition) for evaluation in evaluations],
    )


def evaluation_of_run(run: Run) -> Evaluation:
    ended = [(attempt, attempt.result, attempt.grade) for attempt in run.attempts]
    evaluation = Evaluation(
        setup=setup_of_run(run),
        competitions=(),
        seeds=run.identity.seeds,
        attempts=tuple(_graded(attempt, result, grade) for attempt, result, grade in ended if result and grade),
        stored={(attempt.competition_id, attempt.seed): attempt for attempt in run.attempts},
        damage=tuple(damage for attempt in run.attempts for damage in attempt.damage),
        data=run.record.competitions,
        data_dir=run.record.spec.placement.data_dir,
    )
    refuse_unlike([evaluation])
    return evaluation.on(run.identity.competitions)


def _graded(attempt: Attempt, result: Result, grade: Grade) -> GradedAttempt:
    standing = load_standing(attempt.directory.path, result.try_number) if attempt.reviewed else None
    return GradedAttempt(
        **{**msgspec.structs.asdict(grade), "competition_id": attempt.competition_id},
        seed=attempt.seed,
        seconds=result.seconds,
        outcome=result.outcome,
        detail=result.detail,
        tokens=result.usage.tokens,
        cost=result.usage.cost,
        disqualified=bool(standing and standing.disqualified),
        snapshots=attempt.snapshots,
        restarts=attempt.restarts,
        outage=result.outage,
        refused_hosts=result.usage.refused_hosts,
        audit=standing if standing and standing.audited else None,
    )


def _evaluation_of_folder(folder: Path) -> Evaluation:
    if (folder / "run.json").exists():
        return evaluation_of_run(load_run(folder))
    if reports := list(folder.glob("*grading_report*.json")) or list(folder.glob("*/*grading_report*.json")):
        return evaluation_of_reports(reports, folder.resolve().name)
    if runs := sorted(folder.glob("*/run.json")):
        raise UsageError(f"{folder} is not a run, but holds runs.", f"Name one of them, such as {runs[0].parent}.")
    raise UsageError(f"{folder} holds neither a run.json nor a *grading_report*.json.", _NEXT_STEP)


def _add_or_join(evaluations: list[Evaluation], new: Evaluation) -> None:
    """Runs of the same set-up and seeds on different competitions are one evaluation, made in parts."""
    for place, old in enumerate(evaluations):
        alike = new.setup.agent and old.seeds == new.seeds and conditions(old.setup) == conditions(new.setup)
        if alike and set(old.competitions).isdisjoint(new.competitions):
            sources = old.setup.sources + new.setup.sources
            departures = tuple(dict.fromkeys(old.setup.departures + new.setup.departures))
            evaluations[place] = replace(
                old,
                setup=msgspec.structs.replace(
                    old.setup, name=" + ".join(sources), sources=sources, departures=departures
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
