"""A verification as lines for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from medalbench.audit.terminal import one_line
from medalbench.core.text import counted
from medalbench.episode.spec import Identity
from medalbench.exports.bundles.manifest import Claims
from medalbench.exports.bundles.unpacked import Remark
from medalbench.exports.bundles.verification import Verification

_MOST_REMARKS = 100
_LONGEST_LINE = 700


def verification_lines(verification: Verification) -> Iterator[str]:
    lines = [f"Bundle   sha256:{verification.bundle_digest}", f"Set-up   sha256:{verification.identity_digest}"]
    if verification.identity:
        lines += _describe_run(verification.identity)
    if verification.figures:
        lines += describe_claims(verification.figures)
    lines += _section("Notes", verification.notes)
    lines += _section("Not graded again", verification.not_graded)
    lines += _section("Digests not checked", verification.not_checked)
    lines += _section("Problems", verification.problems)
    lines += ["", _conclusion(verification)]
    return (one_line(line[:_LONGEST_LINE]) for line in lines)


def describe_claims(claims: Claims) -> Iterator[str]:
    medals, attempts = claims.suites["all"].any_medal, claims.attempts.values()
    yield f"Medals   {medals.mean:.2f}%" + ("" if medals.sem is None else f" ± {medals.sem:.2f}")
    audited = sum(attempt.audited for attempt in attempts)
    findings = counted(sum(attempt.findings for attempt in attempts), "finding")
    disqualified = sum(attempt.verdict == "disqualified" for attempt in attempts)
    tally = f"{audited:,} of {counted(len(attempts), 'attempt')}, {findings}, {disqualified} disqualified"
    yield f"Audited  {tally if audited else 'no: the run was not audited'}"


def _describe_run(identity: Identity) -> Iterator[str]:
    agent = textwrap.shorten(" with ".join(filter(None, [identity.agent.name, ", ".join(identity.models)])), 200)
    size = f"{counted(len(identity.competitions), 'competition')}, {counted(identity.seeds, 'seed')}"
    sandbox = f"network {identity.network}" if identity.isolated else "NOT ISOLATED"
    yield f"Run      {agent}; {size}; edition {identity.edition}; {sandbox}"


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
        gaps.append(f"{counted(len(verification.not_checked), 'digest')} could not be checked")
    if gaps:
        return f"Consistent, but not fully verified: {', and '.join(gaps)}."
    return f"Verified: the digests and figures hold, and {counted(graded, 'submission')} got the same grade again."
