"""The audits of an attempt and people's reviews of their findings: numbered files that are only ever added to."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

import msgspec

from medalbench.core.files import read_record, write_record
from medalbench.core.records import Finding

FORMAT_VERSION = 1
FOLDER = "reviews"

CheckName = Literal["rules", "plagiarism", "judge"]
Decision = Literal["confirmed", "cleared"]


class AuditFinding(Finding, frozen=True, kw_only=True):
    """`evidence` is a quotation from `file`, and `note` is our remark on it. Both may hold an agent's text."""

    id: str
    check: CheckName
    note: str = ""
    disqualifies: bool = False


class Check(msgspec.Struct, frozen=True):
    """Whether a check could be made. Only `done` without findings means clean."""

    status: Literal["done", "not checked", "not judged"]
    detail: str = ""


class Audit(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    created_at: str
    medalbench_version: str
    try_number: int
    checks: dict[CheckName, Check]
    findings: tuple[AuditFinding, ...] = ()
    similarity: float | None = None


class Review(msgspec.Struct, frozen=True, kw_only=True):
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


class Standing(msgspec.Struct, frozen=True, kw_only=True):
    """What all audits and reviews of an attempt amount to."""

    audited: bool = False
    disqualified: bool = False
    similarity: float | None = None
    checks: dict[CheckName, Check] = {}
    findings: tuple[ReviewedFinding, ...] = ()


def standing_of(audits: Sequence[Audit], reviews: Sequence[Review] = ()) -> Standing:
    """A later audit adds to the earlier ones, so that repeating it with less to go on washes nothing away."""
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
    return Standing(
        audited=bool(audits),
        disqualified=any(
            finding.state == "confirmed" or (finding.disqualifies and finding.state == "open")
            for finding in findings.values()
        ),
        similarity=max((audit.similarity for audit in audits if audit.similarity is not None), default=None),
        checks=checks,
        findings=tuple(findings.values()),
    )


def load_standing(attempt_dir: Path, try_number: int) -> Standing:
    """The standing of the try that counts. `attempt_dir` is `RUN/attempts/ID/seed-N`."""
    audits = [audit for audit in load_audits(attempt_dir) if audit.try_number == try_number]
    return standing_of(audits, load_reviews(attempt_dir)) if audits else Standing()


def load_audits(attempt_dir: Path) -> list[Audit]:
    return [read_record(path, Audit, newest_version=FORMAT_VERSION) for path in stored(attempt_dir, "audit").values()]


def load_reviews(attempt_dir: Path) -> list[Review]:
    return [read_record(path, Review, newest_version=FORMAT_VERSION) for path in stored(attempt_dir, "review").values()]


def stored(attempt_dir: Path, kind: Literal["audit", "review"]) -> dict[int, Path]:
    """The files of one kind by their number, oldest first."""
    try:
        paths = list((attempt_dir / FOLDER).iterdir())
    except (FileNotFoundError, NotADirectoryError):
        return {}
    numbers = ((path.name.removeprefix(f"{kind}-").removesuffix(".json"), path) for path in paths)
    return dict(sorted((int(number), path) for number, path in numbers if number.isdecimal()))


def add(attempt_dir: Path, record: Audit | Review) -> None:
    """Store a record under the next free number. A link fails where a rename would replace another writer's file."""
    kind: Literal["audit", "review"] = "audit" if isinstance(record, Audit) else "review"
    draft = attempt_dir / FOLDER / f".{kind}.{os.urandom(4).hex()}.tmp"
    write_record(draft, record)
    try:
        while True:
            number = max(stored(attempt_dir, kind), default=0) + 1
            try:
                return os.link(draft, draft.with_name(f"{kind}-{number}.json"))
            except FileExistsError:
                continue
    finally:
        draft.unlink()
