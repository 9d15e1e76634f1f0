"""Whether a run's stored audits are whole, and are about the files beside them."""

from collections import Counter
from importlib.metadata import version

from medalbench.audit.evidence import Material, material_of
from medalbench.audit.plagiarism.check import DISQUALIFYING_SIMILARITY
from medalbench.audit.rules.check import RuleAudit
from medalbench.core.text import counted
from medalbench.exports.bundles.unpacked import Case
from medalbench.store.reader import Attempt, Run
from medalbench.store.reviews import Audit, Review, load_records, standing_of


class AuditCheck:
    def __init__(self, case: Case, run: Run) -> None:
        self._case, self._run, self._rules = case, run, RuleAudit(run)
        self._records: dict[str, list[Audit | Review]] = {}
        for attempt in run.attempts:
            with case.reading(attempt.name):
                self._records[attempt.name] = load_records(attempt.directory.path) if attempt.reviewed else []
        audits = (record for records in self._records.values() for record in records if isinstance(record, Audit))
        self._last_audit = max((audit.created_at for audit in audits), default="")

    def check(self, attempt: Attempt) -> None:
        if attempt.result is None or attempt.files is None or attempt.name not in self._records:
            return
        records = self._records[attempt.name]
        all_audits = [record for record in records if isinstance(record, Audit)]
        audits = [audit for audit in all_audits if audit.try_number == attempt.files.number]
        known = {finding.id for audit in all_audits for finding in audit.findings}
        if any(isinstance(record, Review) and record.finding_id not in known for record in records):
            self._case.problem(attempt.name, "It has a review of a finding that none of its audits holds.")
        if attempt.result.ended_at < self._last_audit and all(one.created_at != self._last_audit for one in audits):
            self._case.problem(attempt.name, "The run's last audit is missing here: it was removed, or was cut short.")
        if any(audit.identity_digest != self._run.record.identity_digest for audit in all_audits):
            self._case.problem(attempt.name, "It was audited under another set-up than the one in run.json.")
        material = material_of(attempt)
        if any(audit.files_digest != material.digest() for audit in audits):
            text = "Its code, logs or events are not those that were audited."
            self._case.mismatch(attempt.name, text, attempt.files.path)
        for audit in audits:
            above = (audit.similarity or 0) > DISQUALIFYING_SIMILARITY
            marks = {finding.disqualifies for finding in audit.findings if finding.kind == "plagiarism"}
            if marks != ({True} if above else set()):
                self._case.problem(attempt.name, f"Its audit's similarity, {audit.similarity}, and findings disagree.")
        self._audit_again(attempt, material, audits)
        for finding in standing_of(audits, [record for record in records if isinstance(record, Review)]).findings:
            if finding.review and finding.state == "cleared":
                cleared = "Its disqualification for" if finding.disqualifies else "A finding of"
                text = f"{cleared} {finding.kind} was cleared by {finding.review.reviewer}: {finding.review.reason}"
                self._case.note(attempt.name, text)

    def _audit_again(self, attempt: Attempt, material: Material, audits: list[Audit]) -> None:
        """Another version of medalbench has other rules, so its audits are not held to ours."""
        stored = {finding.id for audit in audits for finding in audit.findings}
        kinds = Counter(finding.kind for finding in self._rules.check(material)[1] if finding.id not in stored)
        if not kinds:
            return
        text = f"The rules give {counted(kinds.total(), 'finding')} that no stored audit holds ({', '.join(kinds)})."
        if any(audit.medalbench_version == version("medalbench") for audit in audits):
            self._case.mismatch(
                attempt.name, text, attempt.directory.path, self._run.path / "agent", self._run.path / "run.json"
            )
        else:
            self._case.note(attempt.name, text)
