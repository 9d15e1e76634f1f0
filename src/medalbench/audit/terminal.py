"""Audits as lines for a terminal."""

from collections import Counter
from collections.abc import Iterator, Mapping

from medalbench.core.records import AttemptId
from medalbench.core.text import counted, one_line
from medalbench.store.reviews import AuditSummary, ReviewedFinding


def finding_lines(attempts: Mapping[AttemptId, AuditSummary]) -> Iterator[str]:
    for key, attempt in attempts.items():
        if attempt.findings:
            yield one_line(key.name) + (": DISQUALIFIED" if attempt.disqualified else "")
            yield from (one_line(line) for finding in attempt.findings for line in _describe(finding))
            yield ""


def summary_lines(attempts: Mapping[AttemptId, AuditSummary]) -> Iterator[str]:
    audited = [attempt for attempt in attempts.values() if attempt.audited]
    states = Counter(finding.state for attempt in audited for finding in attempt.findings)
    tally = ", ".join(f"{count} {state}" for state, count in sorted(states.items()))
    findings = f"{counted(states.total(), 'finding')} ({tally})" if states else "no findings"
    disqualified = sum(attempt.disqualified for attempt in audited)
    yield f"Audited {len(audited):,} of {counted(len(attempts), 'attempt')}: {findings}, {disqualified} disqualified."
    for name in ("rules", "plagiarism", "judge"):
        checks = [attempt.checks[name] for attempt in audited if name in attempt.checks]
        outcomes = Counter((check.status, "" if check.status == "done" else f" ({check.detail})") for check in checks)
        for (status, why), count in sorted(outcomes.items()):
            yield one_line(f"  {name + ':':12}{status} for {counted(count, 'attempt')}{why}")
    if similarities := [attempt.similarity for attempt in audited if attempt.similarity is not None]:
        yield f"The highest similarity to a notebook is {max(similarities):.3f}."


def _describe(finding: ReviewedFinding) -> Iterator[str]:
    place = f"{finding.file}:{finding.line}" if finding.line else finding.file
    yield f"  {finding.id}  {finding.kind}, {finding.state}  {place}"
    yield f"      > {finding.evidence}"
    yield f"      {'The judge: ' if finding.check == 'judge' else ''}{finding.note}"
    if review := finding.review:
        yield f"      {review.decision.capitalize()} by {review.reviewer}: {review.reason}"
