"""What the page shows of one attempt, apart from its conversation and the content of its files."""

from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.quantities import format_duration, format_size
from medalbench.core.text import counted, printable
from medalbench.episode.records import Snapshot
from medalbench.episode.resources import Sample, read_samples
from medalbench.gateway.events import Validation, parse_events
from medalbench.results.viewer.files import code_of, logs_of
from medalbench.results.viewer.grid import Cell, Entry, Scale, cell_of, scale_of
from medalbench.store.files import is_inside
from medalbench.store.layout import TryDir
from medalbench.store.logs import last_lines
from medalbench.store.reader import read_if_whole
from medalbench.store.records import Progress, Result
from medalbench.store.reviews import AuditSummary

_LAST_LINES = 8
_WENT_WRONG = ("failed", "out_of_memory", "harness_error")


class Finding(msgspec.Struct):
    heading: str
    text: str


class AttemptPage(msgspec.Struct, kw_only=True):
    """`logs` and `code` have each file's name and size. `number` is that of the try which is shown."""

    cell: Cell
    scale: Scale | None
    rank: int | None = None
    teams: int | None = None
    number: int = 0
    tries: int = 0
    has_calls: bool = False
    last_lines: list[str] = []
    facts: dict[str, str] = {}
    findings: list[Finding] = []
    logs: list[tuple[str, int]] = []
    code: list[tuple[str, int]] = []
    validations: list[Validation] = []
    snapshots: tuple[Snapshot, ...] = ()
    samples: list[Sample] = []


def page_of(entry: Entry) -> AttemptPage:
    attempt, grade = entry.attempt, entry.grade
    page = AttemptPage(cell=cell_of(entry), scale=scale_of(grade), findings=list(_findings(entry.audit)))
    if grade and page.cell.mark != "disqualified":
        page.rank, page.teams = grade.rank, grade.teams
    page.facts = {label: printable(text) for label, text in _facts(entry).items() if text}
    if attempt and attempt.files:
        page.tries, page.snapshots = attempt.tries, attempt.snapshots
        _add_files(page, attempt.files, attempt.result)
    return page


def _add_files(page: AttemptPage, files: TryDir, result: Result | None) -> None:
    run = files.run
    progress = read_if_whole(files.progress, Progress) if not result and is_inside(files.progress, run) else None
    if progress:
        page.snapshots, page.scale = progress.snapshots, scale_of(progress.snapshot_grade)
    logs = logs_of(files)
    page.number, page.logs, page.code = files.number, _sizes(logs), _sizes(code_of(files))
    if result and (result.outcome in _WENT_WRONG or result.grade.status == "missing"):
        log = logs.get(files.traceback.name) or logs.get(files.output.name)
        page.last_lines = last_lines(log, _LAST_LINES) if log else []
    if is_inside(files.resources, run):
        page.samples = read_samples(files.resources)
    if is_inside(files.events, run):
        page.validations = list(_validations(files.events))
    latest = result or progress
    used = bool(latest and (latest.usage.model_calls or latest.usage.failed_calls))
    page.has_calls = used or (is_inside(files.trajectory, run) and files.trajectory.is_file())


def _sizes(paths: dict[str, Path]) -> list[tuple[str, int]]:
    return [(name, path.stat().st_size) for name, path in paths.items()]


def _validations(events: Path) -> Iterator[Validation]:
    """Those before any damage, which the conversation's tab reports."""
    with suppress(FileNotFoundError, MedalbenchError), events.open("rb") as file:
        for event in parse_events((line for line in file if b'"validation"' in line[:40]), events):
            if isinstance(event, Validation):
                yield msgspec.structs.replace(event, message=printable(event.message))


def _facts(entry: Entry) -> dict[str, str]:
    grade, attempt = entry.grade, entry.attempt
    facts = {
        "Grader": grade.message if grade else "",
        "Repairs": "\n".join(grade.repairs) if grade else "",
        "Audit": _audit(entry.audit) if grade else "",
    }
    if not attempt:
        return facts
    restarts = (f"After try {one.try_number}: {one.kind.replace('_', ' ')}. {one.reason}" for one in attempt.restarts)
    facts["Restarts"] = "\n".join(restarts)
    facts["Damage"] = "\n".join(attempt.damage)
    facts["Folder"] = str(attempt.files.path.relative_to(attempt.directory.run)) if attempt.files else ""
    return (_facts_of_result(attempt.result) if attempt.result else {}) | facts


def _facts_of_result(result: Result) -> dict[str, str]:
    usage, hardware, used = result.usage, result.hardware, result.resources
    calls = f"{counted(usage.model_calls, 'call')}: {usage.input_tokens:,} tokens in, {usage.output_tokens:,} out"
    machine = [counted(hardware.cpus, "CPU"), format_size(hardware.memory_bytes), *hardware.gpus]
    return {
        "Outcome": f"{result.outcome.replace('_', ' ').capitalize()} after {format_duration(result.seconds)}",
        "Started": result.started_at[:19].replace("T", " ") + " UTC",
        "Models": ", ".join(usage.models),
        "Model use": calls if usage.tokens else "",
        "Failed calls": f"{usage.failed_calls:,}" if usage.failed_calls else "",
        "Refused hosts": ", ".join(usage.refused_hosts),
        "Machine": ", ".join(machine) if hardware.cpus else "",
        "Peak memory": format_size(used.peak_memory_bytes) if used else "",
        "CPU time": format_duration(used.cpu_seconds) if used else "",
        "Not collected": "\n".join(result.left_out),
    }


def _audit(audit: AuditSummary | None) -> str:
    if not audit or not audit.audited:
        return "not audited"
    parts = [f"{name} {check.status}" for name, check in audit.checks.items()]
    if audit.similarity is not None:
        parts.append(f"similarity {audit.similarity:.2f}")
    return ", ".join([*parts, counted(len(audit.findings), "finding")])


def _findings(audit: AuditSummary | None) -> Iterator[Finding]:
    for finding in audit.findings if audit else ():
        place = ":".join(str(part) for part in (finding.file, finding.line) if part)
        review = f"{finding.review.reviewer}: {finding.review.reason}" if finding.review else ""
        text = "\n\n".join(filter(None, [finding.evidence, finding.note, review]))
        yield Finding(printable(f"{finding.kind} ({finding.state}) {place}"), printable(text))
