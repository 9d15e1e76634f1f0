"""The audits of an attempt and people's reviews of their findings: numbered files that are only ever added to."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any, Literal

import msgspec

from medalbench.core.files import read_record
from medalbench.store.layout import numbered_files

FORMAT_VERSION = 1

CheckName = Literal["rules", "plagiarism", "judge"]
Decision = Literal["confirmed", "cleared"]


class AuditFinding(msgspec.Struct, frozen=True, kw_only=True):
    """`evidence` quotes `file`, and `note` is our remark on it. Both may hold an agent's text."""

    competition_id: str
    kind: str
    evidence: str
    file: str | None = None
    line: int | None = None
    id: str
    check: CheckName
    note: str = ""
    disqualifies: bool = False


class Check(msgspec.Struct, frozen=True):
    """Whether a check could be made. Only `done` without findings means clean.

    `basis` is a digest of what the check was made with: the rules, the notebooks or the judge.
    """

    status: Literal["done", "not checked", "not judged"]
    detail: str = ""
    basis: str = ""


class Audit(msgspec.Struct, frozen=True, kw_only=True, tag="audit"):
    """`reviews/N.json`. `files_digest` stands for the code, logs and events that were read.

    A check that an earlier audit made of the same files, on the same basis, is not made again and is not in `checks`.
    """

    format_version: int = FORMAT_VERSION
    created_at: str
    medalbench_version: str
    try_number: int
    identity_digest: str = ""
    files_digest: str = ""
    checks: dict[CheckName, Check]
    findings: tuple[AuditFinding, ...] = ()
    similarity: float | None = None


class Review(msgspec.Struct, frozen=True, kw_only=True, tag="review"):
    """`reviews/N.json`: a person's decision on one finding."""

    format_version: int = FORMAT_VERSION
    created_at: str
    finding_id: str
    decision: Decision
    reason: str
    reviewer: str


class ReviewedFinding(AuditFinding, frozen=True, kw_only=True):
    """A finding with its latest review."""

    review: Review | None = None

    @property
    def state(self) -> Literal["open", "confirmed", "cleared"]:
        return self.review.decision if self.review else "open"


class AuditSummary(msgspec.Struct, frozen=True, kw_only=True):
    """All audits and reviews of an attempt together. `trouble` is what went wrong in an audit just made."""

    audited: bool = False
    disqualified: bool = False
    similarity: float | None = None
    checks: dict[CheckName, Check] = {}
    findings: tuple[ReviewedFinding, ...] = ()
    trouble: str | None = None


def summarise_audits(audits: Sequence[Audit], reviews: Sequence[Review] = ()) -> AuditSummary:
    """A later audit adds to the earlier ones, so that repeating it with less to go on removes no finding."""
    latest = {review.finding_id: review for review in reviews}
    findings = {
        finding.id: ReviewedFinding(**msgspec.structs.asdict(finding), review=latest.get(finding.id))
        for audit in audits
        for finding in audit.findings
    }
    checks: dict[CheckName, Check] = {}
    for audit in audits:
        for name, check in audit.checks.items():
            if name not in checks or check.status == "done" or checks[name].status != "done":
                checks[name] = check
    return AuditSummary(
        audited=bool(audits),
        disqualified=any(
            finding.state == "confirmed" or (finding.disqualifies and finding.state == "open")
            for finding in findings.values()
        ),
        similarity=max((audit.similarity for audit in audits if audit.similarity is not None), default=None),
        checks=checks,
        findings=tuple(findings.values()),
    )


def load_audit_summary(attempt_dir: Path, try_number: int) -> AuditSummary:
    """The summary for the try that counts. `attempt_dir` is `RUN/attempts/ID/seed-N`."""
    records = load_records(attempt_dir)
    audits = [record for record in records if isinstance(record, Audit) and record.try_number == try_number]
    return summarise_audits(audits, [record for record in records if isinstance(record, Review)])


def load_records(attempt_dir: Path) -> list[Audit | Review]:
    """Oldest first. A damaged one is an error, since it may have disqualified the attempt."""
    either: Any = Audit | Review
    return [
        read_record(path, either, newest_version=FORMAT_VERSION) for path in numbered_files(attempt_dir / "reviews")
    ]
