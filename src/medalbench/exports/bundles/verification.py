"""`verify`: every check of a bundle, in a temporary folder. Its files are read as data, and never imported or run."""

import itertools
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.files import file_digest
from medalbench.core.progress import counting
from medalbench.core.split_key import digest_of
from medalbench.data.layout import DataDir
from medalbench.episode.spec import Identity
from medalbench.exports.bundles.audits import AuditCheck
from medalbench.exports.bundles.grades import GradeCheck
from medalbench.exports.bundles.manifest import Claims, claims_of
from medalbench.exports.bundles.plans import check_plans
from medalbench.exports.bundles.structure import check_attempt, check_files, check_setup
from medalbench.exports.bundles.unpacked import Case, Remark
from medalbench.exports.bundles.unpacking import UnsafeBundleError, unpack
from medalbench.store.reader import Run, load_run, read_run_record

_MOST_SEEDS, _MOST_COMPETITIONS, _MOST_ATTEMPTS = 2_000, 2_000, 100_000


class Verification(msgspec.Struct, frozen=True, kw_only=True):
    """What `verify --json` prints. `figures` are recomputed from the bundle's grades and audits."""

    consistent: bool
    bundle_digest: str
    identity_digest: str
    identity: Identity | None
    figures: Claims | None
    graded_again: int
    problems: list[Remark]
    not_graded: list[Remark]
    not_checked: list[Remark]
    notes: list[Remark]


def verify(path: Path, catalog: Catalog, data_dir: DataDir, split_key: str | None = None) -> Verification:
    key_digest = None if split_key is None else digest_of(split_key)
    with tempfile.TemporaryDirectory(prefix="medalbench-verify-") as folder:
        case = Case(Path(folder), *unpack(path, Path(folder)))
        check_files(case)
        run, figures = _load(case, path), None
        if run:
            check_setup(case, run)
            check_plans(case, run)
            if key_digest:
                _check_split_key(case, run, key_digest)
            _check_attempts(case, run, catalog, data_dir)
            with case.reading("figures"):
                figures = claims_of(run, catalog)
                _check_claims(case, figures)
    return Verification(
        consistent=not case.problems,
        bundle_digest=file_digest(path),
        identity_digest=case.manifest.identity_digest,
        identity=run.identity if run else None,
        figures=figures,
        graded_again=case.graded_again,
        problems=list(dict.fromkeys(case.problems)),
        not_graded=case.not_graded,
        not_checked=case.not_checked,
        notes=case.notes,
    )


def _load(case: Case, path: Path) -> Run | None:
    identity = None
    with case.reading("run.json"):
        identity = read_run_record(case.root).spec.identity
    if identity is None:
        return None
    seeds, competitions = identity.seeds, len(identity.competitions)
    if seeds > _MOST_SEEDS or competitions > _MOST_COMPETITIONS or seeds * competitions > _MOST_ATTEMPTS:
        raise UnsafeBundleError(path, f"it plans {seeds:,} seeds of {competitions:,} competitions")
    with case.reading("attempts"):
        return load_run(case.root)
    return None


def _check_split_key(case: Case, run: Run, key_digest: str) -> None:
    recorded = {name: data.split_key_digest for name, data in run.record.competitions.items()}
    if not any(recorded.values()):
        case.problem("run.json", "A split key was given, and the run used none.")
    for name, digest in recorded.items():
        if digest == key_digest:
            case.note(name, "The split key is the one that the run recorded.")
        elif digest:
            case.problem(name, "The split key is not the one that the run recorded.")
        elif any(recorded.values()):
            case.note(name, "It was run on the public split, without the key.")


def _check_attempts(case: Case, run: Run, catalog: Catalog, data_dir: DataDir) -> None:
    audits = AuditCheck(case, run)
    in_order = sorted(run.attempts, key=lambda attempt: attempt.competition_id)
    with counting("Checking", len(in_order)) as advance:
        for competition_id, group in itertools.groupby(in_order, lambda attempt: attempt.competition_id):
            attempts = list(group)
            for attempt in attempts:
                with case.reading(attempt.name):
                    check_attempt(case, run, attempt)
                with case.reading(attempt.name):
                    audits.check(attempt)
            GradeCheck(case, run, competition_id, catalog, data_dir).check(attempts, advance)


def _check_claims(case: Case, due: Claims) -> None:
    stated = case.manifest.claims
    for name in sorted(stated.attempts.keys() | due.attempts.keys()):
        if name not in due.attempts:
            case.problem(name, "The bundle states a result for this attempt, and the run has none.")
        elif name not in stated.attempts:
            case.problem(name, "The run has a result for this attempt, and the bundle states none.")
        elif wrong := "; ".join(_differences(stated.attempts[name], due.attempts[name])):
            case.problem(name, f"The bundle misstates it: {wrong}.")
    differences = [*_differences(stated.suites, due.suites), *_differences(stated.pass_at_k, due.pass_at_k, "pass@")]
    if differences:
        more = f"; and {len(differences) - 4} more" if len(differences) > 4 else ""
        case.problem("figures", f"They do not follow from the attempts: {'; '.join(differences[:4])}{more}.")


def _differences(stated: Any, due: Any, prefix: str = "") -> Iterator[str]:
    ours, theirs = (dict(_leaves(msgspec.to_builtins(side), prefix)) for side in (due, stated))
    for name in sorted(ours | theirs, key=lambda name: "any_medal" not in name):
        if ours.get(name) != theirs.get(name):
            yield f"{name} is stated as {theirs.get(name)}, and its files give {ours.get(name)}"


def _leaves(tree: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        yield from _leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]
