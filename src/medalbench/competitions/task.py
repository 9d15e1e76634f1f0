"""What an agent is told about a task. All of it comes from the declaration and the public files."""

import csv
from pathlib import Path

import msgspec

from medalbench.competitions.competition import Competition
from medalbench.submissions.contract import Contract

_ROW_RULES = {
    "exact": "Write one row for each test example, in any order.",
    "by-occurrence": "A key can repeat: write it as often as the sample submission does, in the same order.",
    "superset": "Write one row for each key of the sample submission; only some of them are scored.",
}


class Column(msgspec.Struct, frozen=True):
    name: str
    kind: str
    expects: str
    minimum: float | None = None
    maximum: float | None = None


class TaskMetric(msgspec.Struct, frozen=True):
    name: str
    lower_is_better: bool


class Task(msgspec.Struct, frozen=True, kw_only=True):
    """The content of /home/task.json."""

    format_version: int = 1
    competition_id: str | None
    key: list[str]
    rows: str
    columns: list[Column]
    rules: list[str]
    metric: TaskMetric
    sample_submission: str | None


def task_of(competition: Competition, public: Path) -> Task:
    contract = _public_contract(competition, public)
    columns = [
        Column(name, kind.family, kind.expects, getattr(kind, "minimum", None), getattr(kind, "maximum", None))
        for name, kind in contract.columns.items()
    ]
    return Task(
        competition_id=competition.id,
        key=contract.key_names,
        rows=contract.rows,
        columns=columns + [Column(name, "number", "anything: required, but not scored") for name in contract.unscored],
        rules=[_ROW_RULES[contract.rows], *(check.rule for check in contract.checks)],
        metric=TaskMetric(competition.metric.name, competition.metric.lower_is_better),
        sample_submission=competition.sample,
    )


def _public_contract(competition: Competition, public: Path) -> Contract:
    if competition.contract.each_class is None or competition.sample is None:
        return competition.contract
    with (public / competition.sample).open(encoding="utf-8", newline="") as sample:
        return competition.contract.with_classes(next(csv.reader(sample)))
