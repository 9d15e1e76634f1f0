"""A run's grid of attempts: where each stands, and why it has no medal. It needs no more than `status` reads."""

import signal
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec

from medalbench.core.files import DamagedFileError
from medalbench.core.records import AttemptId, Grade
from medalbench.core.text import printable
from medalbench.store.files import is_inside
from medalbench.store.logs import last_lines
from medalbench.store.reader import Attempt
from medalbench.store.records import Result
from medalbench.store.reviews import AuditSummary, load_audit_summary
from medalbench.store.status import AttemptStatus, attempt_status, medal_of

_LEVELS = ("median", "bronze", "silver", "gold")
_NO_RESULT = {
    "waiting": "It has not begun.",
    "queued": "It waits for a machine.",
    "running": "",
    "grading": "The agent has ended, and its work is being graded.",
    "interrupted": "It was stopped before it ended. `medalbench resume` starts it again.",
    "damaged": "Its result cannot be read.",
}


class Cell(msgspec.Struct, omit_defaults=True):
    """`mark` is a key of MARKS in marks.js. `last_line` is that of a failed agent's output."""

    competition: str
    seed: int
    mark: str
    why: str = ""
    last_line: str = ""
    score: float | None = None
    seconds: float | None = None
    tokens: int = 0
    cost: float | None = None
    final: bool = False


class Scale(msgspec.Struct):
    """A competition's thresholds: median, bronze, silver and gold."""

    thresholds: tuple[float, ...]
    lower_is_better: bool


class Grid(msgspec.Struct, kw_only=True):
    name: str
    agent: str = ""
    models: tuple[str, ...] = ()
    edition: str
    date: str = ""
    seeds: int
    competitions: Sequence[str]
    scales: dict[str, Scale]
    cells: list[Cell]
    # A sequential test chose which attempts to make, so they give no rate.
    sequential: bool = False
    active: bool = False
    seconds_left: float = 0.0


@dataclass(frozen=True)
class Entry:
    """One place of the grid. A grading report has only grades, and an attempt under way has none."""

    id: AttemptId
    grade: Grade | None = None
    audit: AuditSummary | None = None
    attempt: Attempt | None = None
    status: AttemptStatus | None = None

    @classmethod
    def of(cls, attempt: Attempt, *, runner_active: bool, id: AttemptId | None = None) -> "Entry":
        result = attempt.result
        status = attempt_status(attempt, runner_active=runner_active)
        try:
            audit = (
                load_audit_summary(attempt.directory.path, result.try_number) if result and attempt.reviewed else None
            )
        except DamagedFileError as error:
            # It may have disqualified the attempt, so the grade is not shown.
            return cls(id or attempt.id, attempt=replace(attempt, damage=(error.cause,)), status=status)
        return cls(id or attempt.id, attempt.grade, audit, attempt, status)


def scales_of(entries: Sequence[Entry]) -> dict[str, Scale]:
    graded = (entry for entry in entries if entry.grade and entry.grade.gold_threshold is not None)
    grades = {entry.id.competition_id: entry.grade for entry in graded}
    return {name: scale for name, grade in grades.items() if (scale := scale_of(grade))}


def scale_of(grade: Grade | None) -> Scale | None:
    if grade is None:
        return None
    thresholds = tuple(getattr(grade, f"{level}_threshold") for level in _LEVELS)
    return None if None in thresholds else Scale(thresholds, grade.is_lower_better)


def cell_of(entry: Entry) -> Cell:
    attempt, status = entry.attempt, entry.status
    result = attempt.result if attempt else None
    mark, why = _verdict(entry, entry.grade, result) if entry.grade else _state(entry)
    cell = Cell(entry.id.competition_id, entry.id.seed, mark, printable(why))
    cell.score = entry.grade.score if entry.grade else None
    cell.final = attempt.finished if attempt else True
    if status:
        cell.seconds, cell.tokens, cell.cost = status.seconds or None, status.tokens, status.cost
    files = attempt.files if attempt and result and result.outcome == "failed" else None
    if files and is_inside(files.output, files.run):
        cell.last_line = "".join(last_lines(files.output, 1)).strip()
    return cell


def _state(entry: Entry) -> tuple[str, str]:
    if not entry.attempt or not entry.status:
        return "absent", "There is no result for this attempt."
    if entry.attempt.damage:
        return "damaged", " ".join(entry.attempt.damage)
    outage = "Its model provider is failing." if entry.status.outage else ""
    return entry.status.state, entry.status.detail or outage or _NO_RESULT[entry.status.state]


def _verdict(entry: Entry, grade: Grade, result: Result | None) -> tuple[str, str]:
    ending, outcome = (_ending(result), result.outcome) if result else ("", "finished")
    if entry.audit and entry.audit.disqualified:
        kinds = ", ".join(sorted({one.kind for one in entry.audit.findings if one.state != "cleared"}))
        return "disqualified", f"Disqualified{f' for {kinds}' if kinds else ''}."
    if medal := medal_of(grade):
        return medal, ending
    if grade.status == "error" or outcome == "harness_error":
        return "error", f"Not the agent's fault. {ending if outcome == 'harness_error' else grade.message}"
    if grade.status == "graded":
        gap = None if grade.score is None or grade.bronze_threshold is None else grade.score - grade.bronze_threshold
        short = "" if gap is None else f"{float(f'{abs(gap):.3g}'):,.10g} short of bronze."
        return "above" if grade.above_median else "below", f"{short} {ending}".strip()
    if grade.status == "invalid":
        return "invalid", f"{ending} {grade.message or 'The submission is invalid.'}".strip()
    if outcome == "finished":
        return "missing", "The agent ended without handing in a submission."
    return outcome, f"{ending} There is no submission.".strip()


def _ending(result: Result) -> str:
    """A shell reports a signal as 128 plus its number."""
    number = (result.exit_code or 0) - 128
    if result.outcome == "failed" and f"status {result.exit_code}" in result.detail and 0 < number < signal.SIGRTMIN:
        return f"The agent was ended by signal {number}: {signal.strsignal(number)}."
    return result.detail
