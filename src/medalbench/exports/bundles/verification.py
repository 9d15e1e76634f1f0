"""`verify`: every check of a bundle, in a temporary folder. Its files are read as data, and never imported or run."""

import itertools
import tempfile
import textwrap
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import msgspec

from medalbench.audit.evidence import evidence_of
from medalbench.audit.rules.check import RuleAudit
from medalbench.catalog import Catalog
from medalbench.core.files import file_digest
from medalbench.core.progress import counting
from medalbench.core.split_key import digest_of
from medalbench.core.text import counted, one_line
from medalbench.data.layout import DataDir
from medalbench.episode.spec import Identity
from medalbench.exports.bundles.consistency import AuditCheck, check_attempt, check_files, check_plans, check_setup
from medalbench.exports.bundles.grades import GradeCheck
from medalbench.exports.bundles.packing import Claims, claims_of
from medalbench.exports.bundles.unpacking import Inspection, Remark, UnsafeBundleError, unpack
from medalbench.results.setup import variant_of
from medalbench.store.reader import Run, load_run, read_run_record

_MOST_SEEDS, _MOST_COMPETITIONS, _MOST_ATTEMPTS = 2_000, 2_000, 100_000
_MOST_REMARKS = 100
_LONGEST_LINE = 700

# What a report shows and only the author's machine could confirm, with its fields in the report's JSON.
ON_TRUST = {
    "that the agent, models, limits, network and sandbox were those of the set-up": ("sandbox", "isolated", "image"),
    "the hardware, versions and date, and which limits were enforced": (
        "hardware",
        "versions",
        "date",
        "advisory_limits",
        "extensions",
    ),
    "the kind of description that the agents got": ("description",),
    "how and when each agent ended, and why it was started again": (
        "outcome",
        "detail",
        "seconds",
        "outage",
        "restarts",
    ),
    "the time, tokens and cost at each snapshot, and so the curves": ("snapshots",),
    "that every review, plagiarism finding and judge's finding is there": ("audit", "disqualified"),
    "that the author's data was verified": ("unverified",),
}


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
    on_trust: tuple[str, ...] = tuple(ON_TRUST)


def verify(path: Path, catalog: Catalog, data_dir: DataDir, split_key: str | None = None) -> Verification:
    with verified(path, catalog, data_dir, split_key) as (verification, _):
        return verification


@contextmanager
def verified(
    path: Path, catalog: Catalog, data_dir: DataDir, split_key: str | None = None
) -> Iterator[tuple[Verification, Run | None]]:
    """The outcome of all checks, and the unpacked run, whose files last until the block ends."""
    key_digest = None if split_key is None else digest_of(split_key)
    with tempfile.TemporaryDirectory(prefix="medalbench-verify-") as folder:
        bundle = Inspection(Path(folder), *unpack(path, Path(folder)))
        check_files(bundle)
        run, figures = _load(bundle, path), None
        if run:
            check_setup(bundle, run)
            check_plans(bundle, run)
            if key_digest:
                _check_split_key(bundle, run, key_digest)
            _check_attempts(bundle, run, catalog, data_dir)
            with bundle.reading("figures"):
                figures = claims_of(run, catalog)
                _check_claims(bundle, figures)
        yield _outcome(path, bundle, run, figures), run


def _outcome(path: Path, bundle: Inspection, run: Run | None, figures: Claims | None) -> Verification:
    return Verification(
        consistent=not bundle.problems,
        bundle_digest=file_digest(path),
        identity_digest=bundle.manifest.identity_digest,
        identity=run.identity if run else None,
        figures=figures,
        graded_again=bundle.graded_again,
        problems=list(dict.fromkeys(bundle.problems)),
        not_graded=bundle.not_graded,
        not_checked=bundle.not_checked,
        notes=list(dict.fromkeys(bundle.notes)),
    )


def _load(bundle: Inspection, path: Path) -> Run | None:
    identity = None
    with bundle.reading("run.json"):
        identity = read_run_record(bundle.root).spec.identity
    if identity is None:
        return None
    seeds, competitions = identity.seeds, len(identity.competitions)
    if seeds > _MOST_SEEDS or competitions > _MOST_COMPETITIONS or seeds * competitions > _MOST_ATTEMPTS:
        raise UnsafeBundleError(path, f"it plans {seeds:,} seeds of {competitions:,} competitions")
    with bundle.reading("attempts"):
        return load_run(bundle.root)
    return None


def _check_split_key(bundle: Inspection, run: Run, key_digest: str) -> None:
    recorded = {name: data.split_key_digest for name, data in run.record.competitions.items()}
    if not any(recorded.values()):
        bundle.problem("run.json", "A split key was given, and the run used none.")
    for name, digest in recorded.items():
        if digest == key_digest:
            bundle.note(name, "The split key is the one that the run recorded.")
        elif digest:
            bundle.problem(name, "The split key is not the one that the run recorded.")
        elif any(recorded.values()):
            bundle.note(name, "It was run on the public split, without the key.")


def _check_attempts(bundle: Inspection, run: Run, catalog: Catalog, data_dir: DataDir) -> None:
    """The rules read the logs on all cores, while the grades are checked one competition at a time."""
    audits, in_order = AuditCheck(bundle, run), sorted(run.attempts, key=lambda attempt: attempt.competition_id)
    ended = [attempt for attempt in in_order if attempt.result]
    evidence = [evidence_of(attempt) for attempt in ended]
    for source in (source for one in evidence for source in one.files):
        source.digest = bundle.digests.get(source.name)
    with (
        RuleAudit(run).check_all([(one, ()) for one in evidence]) as results,
        counting("Checking", len(in_order) + len(ended)) as advance,
    ):
        for competition_id, group in itertools.groupby(in_order, lambda attempt: attempt.competition_id):
            attempts = list(group)
            for attempt in attempts:
                with bundle.reading(attempt.name):
                    check_attempt(bundle, run, attempt)
            GradeCheck(bundle, run, competition_id, catalog, data_dir).check(attempts, advance)
        for attempt, result in zip(ended, results, strict=True):
            with bundle.reading(attempt.name):
                audits.check(attempt, result.result())
            advance()


def _check_claims(bundle: Inspection, due: Claims) -> None:
    stated = bundle.manifest.claims
    for name in sorted(stated.attempts.keys() | due.attempts.keys()):
        if name not in due.attempts:
            bundle.problem(name, "The bundle states a result for this attempt, and the run has none.")
        elif name not in stated.attempts:
            bundle.problem(name, "The run has a result for this attempt, and the bundle states none.")
        elif wrong := "; ".join(_differences(stated.attempts[name], due.attempts[name])):
            bundle.problem(name, f"The bundle misstates it: {wrong}.")
    differences = [*_differences(stated.suites, due.suites), *_differences(stated.pass_at_k, due.pass_at_k, "pass@")]
    if differences:
        more = f"; and {len(differences) - 4} more" if len(differences) > 4 else ""
        bundle.problem("figures", f"They do not follow from the attempts: {'; '.join(differences[:4])}{more}.")


def _differences(stated: Any, due: Any, prefix: str = "") -> Iterator[str]:
    ours, theirs = (dict(_leaves(msgspec.to_builtins(side), prefix)) for side in (due, stated))
    for name in sorted(ours | theirs, key=lambda name: "any_medal" not in name):
        if ours.get(name) != theirs.get(name):
            yield f"{name} is stated as {theirs.get(name)}, and its files give {ours.get(name)}"


def _leaves(tree: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in tree.items():
        yield from _leaves(value, f"{prefix}{name}.") if isinstance(value, dict) else [(prefix + name, value)]


def verification_lines(verification: Verification) -> Iterator[str]:
    lines = [f"Bundle   sha256:{verification.bundle_digest}", f"Set-up   sha256:{verification.identity_digest}"]
    if verification.identity:
        lines += _describe_run(verification.identity)
    if verification.figures:
        lines += describe_claims(verification.figures)
    lines += _section("Notes", verification.notes)
    lines += _section("Not graded again", verification.not_graded)
    lines += _section("Not checked", verification.not_checked)
    lines += ["", "No bundle can prove, so these rest on the author's word:", *(f"  {text}" for text in ON_TRUST)]
    lines += _section("Problems", verification.problems)
    lines += ["", _conclusion(verification)]
    return (one_line(line[:_LONGEST_LINE]) for line in lines)


def describe_claims(claims: Claims) -> Iterator[str]:
    medals, attempts = claims.suites["all"].any_medal, claims.attempts.values()
    yield f"Medals   {medals.mean:.2f}%" + ("" if medals.sem is None else f" ± {medals.sem:.2f}")
    audited = sum(attempt["audited"] for attempt in attempts)
    findings = counted(sum(attempt["findings"] for attempt in attempts), "finding")
    disqualified = sum(attempt["verdict"] == "disqualified" for attempt in attempts)
    tally = f"{audited:,} of {counted(len(attempts), 'attempt')}, {findings}, {disqualified} disqualified"
    yield f"Audited  {tally if audited else 'no: the run was not audited'}"


def _describe_run(identity: Identity) -> Iterator[str]:
    agent = textwrap.shorten(" with ".join(filter(None, [identity.agent.name, ", ".join(identity.models)])), 200)
    size = f"{counted(len(identity.competitions), 'competition')}, {counted(identity.seeds, 'seed')}"
    sandbox = f"network {identity.network}" if identity.isolated else "NOT ISOLATED"
    yield f"Run      {agent}; {size}; edition {identity.edition}; {sandbox}"
    if variant := variant_of(identity):
        yield f"Variant  {variant}: these are not the benchmark's figures"


def _section(title: str, remarks: Sequence[Remark]) -> Iterator[str]:
    if remarks:
        yield from ("", f"{title}:")
    yield from (f"  {remark.where}: {remark.text}" for remark in remarks[:_MOST_REMARKS])
    if len(remarks) > _MOST_REMARKS:
        yield f"  and {len(remarks) - _MOST_REMARKS:,} more, which --json lists"


def _conclusion(verification: Verification) -> str:
    graded, ungraded = verification.graded_again, len(verification.not_graded)
    if verification.problems:
        return f"FAILED: {counted(len(verification.problems), 'problem')}."
    gaps = []
    if ungraded:
        gaps.append(f"{ungraded:,} of {counted(graded + ungraded, 'submission')} could not be graded again")
    if verification.not_checked:
        gaps.append(f"{counted(len(verification.not_checked), 'claim')} could not be checked")
    if gaps:
        return f"Consistent, but not fully verified: {', and '.join(gaps)}."
    return f"Verified: the digests and figures hold, and {counted(graded, 'submission')} got the same grade again."
