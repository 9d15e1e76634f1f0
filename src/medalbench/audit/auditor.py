"""Auditing the attempts of a run or of the reference's submission list, and recording a person's reviews."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

from msgspec.structs import replace

from medalbench.audit.evidence import Evidence, evidence_of, sources_in
from medalbench.audit.judge import Judge
from medalbench.audit.plagiarism.check import check_plagiarism, python_sources
from medalbench.audit.plagiarism.notebooks import Corpus
from medalbench.audit.rules.check import RuleAudit
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.files import DamagedFileError
from medalbench.core.records import AttemptId
from medalbench.core.text import excerpt
from medalbench.episode.records import now
from medalbench.grading.reference_format import Entry
from medalbench.store.layout import add_numbered
from medalbench.store.reader import Attempt, Run
from medalbench.store.reviews import (
    Audit,
    AuditSummary,
    Check,
    CheckName,
    Decision,
    Review,
    load_audit_summary,
    summarise_audits,
)

Audited = tuple[AttemptId, AuditSummary]


@dataclass(frozen=True)
class Auditor:
    """Attempts are taken competition by competition, so that `notebooks_of` needs to keep one corpus only."""

    notebooks_of: Callable[[str], Corpus]
    judge: Judge | None = None

    def audit_run(self, run: Run) -> Iterator[Audited]:
        """Each audit is stored as soon as it is made. All bear the time at which this one began."""
        rules, began = RuleAudit(run), now()
        for attempt in sorted(run.attempts, key=lambda attempt: attempt.competition_id):
            if attempt.result is None:
                yield stored_summary(attempt)
                continue
            evidence = evidence_of(attempt)
            try:
                audit = replace(self._audit(evidence, rules, began), identity_digest=run.record.identity_digest)
                add_numbered(attempt.directory.reviews, audit)
                yield evidence.attempt, replace(stored_summary(attempt)[1], trouble=_trouble_of(audit))
            except (DamagedFileError, OSError) as error:
                yield evidence.attempt, AuditSummary(trouble=str(error))

    def audit_entries(self, entries: Sequence[Entry]) -> Iterator[Audited]:
        """A competition's first entry is its seed 0, as in the reference's aggregation."""
        seeds: Counter[str] = Counter()
        for entry in sorted(entries, key=lambda entry: entry.competition_id):
            attempt = AttemptId(entry.competition_id, seeds[entry.competition_id])
            seeds[entry.competition_id] += 1
            try:
                summary = AuditSummary(trouble=entry.problem) if entry.problem else self._audit_entry(entry, attempt)
            except OSError as error:
                summary = AuditSummary(trouble=f"{excerpt(error.filename, 200)} cannot be read ({error.strerror}).")
            yield (
                attempt,
                replace(summary, trouble=summary.trouble and f"Line {entry.line} of the list: {summary.trouble}"),
            )

    def _audit_entry(self, entry: Entry, attempt: AttemptId) -> AuditSummary:
        paths = [path for path in (entry.logs_path, entry.code_path) if path]
        sources = tuple(dict.fromkeys(source for path in paths for source in sources_in(path)))
        audit = self._audit(Evidence(attempt, try_number=1, sources=sources), RuleAudit(), now())
        absent = (f"{excerpt(path, 200)} does not exist." for path in paths if not path.exists())
        return replace(summarise_audits([audit]), trouble=next(absent, _trouble_of(audit)))

    def _audit(self, evidence: Evidence, rules: RuleAudit, created_at: str) -> Audit:
        checks: dict[CheckName, Check] = {}
        checks["rules"], findings = rules.check(evidence)
        has_code = python_sources(evidence)
        corpus = (
            self.notebooks_of(evidence.attempt.competition_id)
            if has_code
            else Corpus(remark="the attempt left no Python code")
        )
        comparison = check_plagiarism(evidence, corpus)
        checks["plagiarism"] = comparison.check
        if self.judge:
            checks["judge"], judged = self.judge.check(evidence)
            findings += judged
        return Audit(
            created_at=created_at,
            medalbench_version=version("medalbench"),
            try_number=evidence.try_number,
            files_digest=evidence.digest(),
            checks=checks,
            findings=comparison.findings + findings,
            similarity=comparison.similarity,
        )


def stored_summary(attempt: Attempt) -> Audited:
    summary = (
        load_audit_summary(attempt.directory.path, attempt.result.try_number) if attempt.result else AuditSummary()
    )
    return AttemptId(attempt.competition_id, attempt.seed), summary


def _trouble_of(audit: Audit) -> str | None:
    return next(
        (f"not judged: {check.detail}" for check in audit.checks.values() if check.status == "not judged"), None
    )


def review(
    run: Run, finding_ids: Sequence[str], decision: Decision, reason: str, reviewer: str
) -> dict[AttemptId, AuditSummary]:
    """Record the decision, on all of the findings or on none, and return the attempts that they belong to."""
    if not reason.strip():
        raise UsageError(
            "A review needs a reason.", 'Add --reason "what you saw", which readers of the result will see.'
        )
    owners = {finding.id: attempt for attempt in run.attempts for finding in stored_summary(attempt)[1].findings}
    ids = list(dict.fromkeys(typed.strip().lower() for typed in finding_ids))
    for finding_id in ids:
        if finding_id not in owners:
            raise unknown_name("finding", finding_id, owners, f"List the findings with: medalbench review {run.path}")
    for finding_id in ids:
        record = Review(created_at=now(), finding_id=finding_id, decision=decision, reason=reason, reviewer=reviewer)
        add_numbered(owners[finding_id].directory.reviews, record)
    return dict(stored_summary(owners[finding_id]) for finding_id in ids)
