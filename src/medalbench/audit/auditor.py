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
from medalbench.audit.rules.check import RuleAudit, RuleResult
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.files import DamagedFileError, is_absent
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
    load_records,
    summarise_audits,
)
from medalbench.store.sharing import is_from_bundle

Audited = tuple[AttemptId, AuditSummary]


@dataclass(frozen=True)
class Auditor:
    """The rules run ahead on all cores. Attempts go by competition, so that `notebooks_of` keeps one corpus only."""

    notebooks_of: Callable[[str], Corpus]
    judge: Judge | None = None

    def audit_run(self, run: Run, *, again: bool = False) -> Iterator[Audited]:
        """Each audit is stored as soon as it is made. All bear the time at which this one began.

        A check is skipped if a stored audit made it on the same basis, unless `again` or the audit is a stranger's.
        """
        rules, began, again = RuleAudit(run), now(), again or is_from_bundle(run.path)
        yield from (stored_summary(attempt) for attempt in run.attempts if not attempt.result)
        jobs = []
        for attempt in sorted((one for one in run.attempts if one.result), key=lambda one: one.competition_id):
            try:
                evidence = evidence_of(attempt)
                jobs.append((attempt, evidence, set() if again else _checks_done(attempt, evidence.try_number)))
            except (DamagedFileError, OSError) as error:
                yield attempt.id, AuditSummary(trouble=str(error))
        covered = [(one, {files for files, basis in done if basis == rules.basis}) for _, one, done in jobs]
        with rules.check_all(covered) as results:
            for (attempt, evidence, done), result in zip(jobs, results, strict=True):
                try:
                    audit = self._audit(evidence, result.result(), began, done)
                    add_numbered(attempt.directory.reviews, replace(audit, identity_digest=run.record.identity_digest))
                    yield evidence.attempt, replace(stored_summary(attempt)[1], trouble=_trouble_of(audit))
                except (DamagedFileError, OSError) as error:
                    yield evidence.attempt, AuditSummary(trouble=str(error))

    def audit_entries(self, entries: Sequence[Entry]) -> Iterator[Audited]:
        """A competition's first entry is its seed 0, as in the reference's aggregation."""
        seeds: Counter[str] = Counter()
        jobs = []
        for entry in sorted(entries, key=lambda entry: entry.competition_id):
            attempt = AttemptId(entry.competition_id, seeds[entry.competition_id])
            seeds[entry.competition_id] += 1
            if entry.problem:
                yield attempt, AuditSummary(trouble=_in_list(entry, entry.problem))
                continue
            try:
                paths = [path for path in (entry.logs_path, entry.code_path) if path]
                sources = {source.path: source for path in paths for source in sources_in(path)}
                absent = [_in_list(entry, f"{excerpt(path, 200)} does not exist.") for path in paths if is_absent(path)]
                jobs.append((entry, Evidence(attempt, 1, tuple(sources.values())), absent))
            except OSError as error:
                yield attempt, _unreadable(entry, error)
        with RuleAudit().check_all([(evidence, ()) for _, evidence, _ in jobs]) as results:
            for (entry, evidence, absent), result in zip(jobs, results, strict=True):
                try:
                    audit = self._audit(evidence, result.result(), now(), set())
                    trouble = absent[0] if absent else _trouble_of(audit)
                    yield evidence.attempt, replace(summarise_audits([audit]), trouble=trouble)
                except OSError as error:
                    yield evidence.attempt, _unreadable(entry, error)

    def _audit(self, evidence: Evidence, rules: RuleResult, created_at: str, done: set[tuple[str, str]]) -> Audit:
        checks: dict[CheckName, Check] = {"rules": rules.check} if rules.check else {}
        findings, similarity = rules.findings, None
        corpus = Corpus(remark="the attempt left no Python code")
        if python_sources(evidence):
            corpus = self.notebooks_of(evidence.attempt.competition_id)
        if (rules.files_digest, corpus.basis) not in done:
            comparison = check_plagiarism(evidence, corpus)
            checks["plagiarism"] = replace(comparison.check, basis=corpus.basis)
            findings, similarity = comparison.findings + findings, comparison.similarity
        if self.judge and (rules.files_digest, self.judge.basis) not in done:
            check, judged = self.judge.check(evidence)
            checks["judge"] = replace(check, basis=self.judge.basis)
            findings += judged
        return Audit(
            created_at=created_at,
            medalbench_version=version("medalbench"),
            try_number=evidence.try_number,
            files_digest=rules.files_digest,
            checks=checks,
            findings=findings,
            similarity=similarity,
        )


def _checks_done(attempt: Attempt, try_number: int) -> set[tuple[str, str]]:
    """The digest of the files, and the basis, of each check that a stored audit of the try finished."""
    audits = (record for record in load_records(attempt.directory.path) if isinstance(record, Audit))
    checks = (
        (one.files_digest, check) for one in audits if one.try_number == try_number for check in one.checks.values()
    )
    return {(files, check.basis) for files, check in checks if check.status == "done"}


def _in_list(entry: Entry, trouble: str) -> str:
    return f"Line {entry.line} of the list: {trouble}"


def _unreadable(entry: Entry, error: OSError) -> AuditSummary:
    return AuditSummary(trouble=_in_list(entry, f"{excerpt(error.filename, 200)} cannot be read ({error.strerror})."))


def stored_summary(attempt: Attempt) -> Audited:
    summary = (
        load_audit_summary(attempt.directory.path, attempt.result.try_number) if attempt.result else AuditSummary()
    )
    return attempt.id, summary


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
