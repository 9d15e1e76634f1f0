"""Auditing the attempts of a run, or the entries of the reference's submission list."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib.metadata import version

import msgspec

from medalbench.audit.evidence import Material, material_of, sources_in
from medalbench.audit.judge import Judge
from medalbench.audit.plagiarism.check import check_plagiarism, python_sources
from medalbench.audit.plagiarism.notebooks import Corpus
from medalbench.audit.rules.check import RuleAudit
from medalbench.core.files import DamagedFileError
from medalbench.core.text import excerpt
from medalbench.grading.reference_format import Entry
from medalbench.store.layout import add_numbered
from medalbench.store.reader import Attempt, Run
from medalbench.store.records import now
from medalbench.store.reviews import Audit, Check, CheckName, Standing, load_standing, standing_of


class AuditedAttempt(Standing, frozen=True, kw_only=True):
    """An entry of `audit --json`. `trouble` says what went wrong in this audit, whatever earlier ones achieved."""

    competition_id: str
    seed: int
    trouble: str | None = None

    @property
    def name(self) -> str:
        return f"{self.competition_id}/seed-{self.seed}"


@dataclass(frozen=True)
class Auditor:
    """Attempts are taken competition by competition, so that `notebooks_of` needs to keep one corpus only."""

    notebooks_of: Callable[[str], Corpus]
    judge: Judge | None = None

    def audit_run(self, run: Run) -> Iterator[AuditedAttempt]:
        """Each audit is stored as soon as it is made. All bear the time at which this one began."""
        rules, began = RuleAudit(run), now()
        for attempt in sorted(run.attempts, key=lambda attempt: attempt.competition_id):
            if attempt.result is None:
                yield standing_now(attempt)
                continue
            try:
                audit = self._audit(material_of(attempt), rules, began)
                audit = msgspec.structs.replace(audit, identity_digest=run.record.identity_digest)
                add_numbered(attempt.directory.reviews, audit)
                yield msgspec.structs.replace(standing_now(attempt), trouble=_trouble_of(audit))
            except (DamagedFileError, OSError) as error:
                yield AuditedAttempt(competition_id=attempt.competition_id, seed=attempt.seed, trouble=str(error))

    def audit_entries(self, entries: Sequence[Entry]) -> Iterator[AuditedAttempt]:
        """A competition's first entry is its seed 0, as in the reference's aggregation."""
        seeds: Counter[str] = Counter()
        for entry in sorted(entries, key=lambda entry: entry.competition_id):
            place = entry.competition_id, seeds[entry.competition_id]
            seeds[entry.competition_id] += 1
            try:
                yield self._audit_entry(entry, *place)
            except OSError as error:
                trouble = f"{excerpt(error.filename, 200)} cannot be read ({error.strerror})."
                yield _audited(*place, Standing(), f"Line {entry.line} of the list: {trouble}")

    def _audit_entry(self, entry: Entry, competition_id: str, seed: int) -> AuditedAttempt:
        where = f"Line {entry.line} of the list"
        if entry.problem:
            return _audited(competition_id, seed, Standing(), f"{where}: {entry.problem}")
        paths = [path for path in (entry.logs_path, entry.code_path) if path]
        sources = tuple(dict.fromkeys(source for path in paths for source in sources_in(path)))
        audit = self._audit(Material(competition_id, seed, try_number=1, sources=sources), RuleAudit(), now())
        absent = (f"{where}: {excerpt(path, 200)} does not exist." for path in paths if not path.exists())
        return _audited(competition_id, seed, standing_of([audit]), next(absent, _trouble_of(audit)))

    def _audit(self, material: Material, rules: RuleAudit, created_at: str) -> Audit:
        checks: dict[CheckName, Check] = {}
        checks["rules"], findings = rules.check(material)
        has_code = python_sources(material)
        corpus = (
            self.notebooks_of(material.competition_id) if has_code else Corpus(remark="the attempt left no Python code")
        )
        comparison = check_plagiarism(material, corpus)
        checks["plagiarism"] = comparison.check
        if self.judge:
            checks["judge"], judged = self.judge.check(material)
            findings += judged
        return Audit(
            created_at=created_at,
            medalbench_version=version("medalbench"),
            try_number=material.try_number,
            files_digest=material.digest(),
            checks=checks,
            findings=comparison.findings + findings,
            similarity=comparison.similarity,
        )


def standing_now(attempt: Attempt) -> AuditedAttempt:
    standing = load_standing(attempt.directory.path, attempt.result.try_number) if attempt.result else Standing()
    return _audited(attempt.competition_id, attempt.seed, standing)


def _audited(competition_id: str, seed: int, standing: Standing, trouble: str | None = None) -> AuditedAttempt:
    return AuditedAttempt(**msgspec.structs.asdict(standing), competition_id=competition_id, seed=seed, trouble=trouble)


def _trouble_of(audit: Audit) -> str | None:
    return next(
        (f"not judged: {check.detail}" for check in audit.checks.values() if check.status == "not judged"), None
    )
