"""What an agent is told about a task. All of it comes from the declaration and the public files."""

import csv
import os
from itertools import groupby
from pathlib import Path

import msgspec

from medalbench.competitions.competition import Competition
from medalbench.submissions.contract import Contract

_ROW_RULES = {
    "exact": "Write one row for each test example, in any order.",
    "by-occurrence": "A key can repeat: write it as often as the sample submission does, in the same order.",
    "superset": "Write one row for each key of the sample submission; only some of them are scored.",
}
_MOST_LISTED = 25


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


def brief_of(competition: Competition, public: Path) -> str:
    """A description built from the declaration, for when the official one is not at hand."""
    task = task_of(competition, public)
    direction = "Lower" if task.metric.lower_is_better else "Higher"
    sections = {
        "# Task": " ".join(competition.task.split()),
        "## Files": "\n".join(_files(public)),
        "## Submission": "\n".join(_submission(task)),
        "## Evaluation": f"The metric is `{task.metric.name}`. {direction} is better.",
    }
    return "\n\n".join(f"{title}\n\n{text}" for title, text in sections.items()) + "\n"


def _files(public: Path) -> list[str]:
    with os.scandir(public) as entries:
        names = sorted(one.name + ("/" if one.is_dir() else "") for one in entries if one.name != "description.md")
    more = [f"- and {len(names) - _MOST_LISTED:,} more"] if len(names) > _MOST_LISTED else []
    return [f"- `{name}`" for name in names[:_MOST_LISTED]] + more


def _submission(task: Task) -> list[str]:
    lines = ["A CSV file with a header and these columns:", "", f"- {_quoted(task.key)}: the key of a test example"]
    for expects, columns in groupby(task.columns, lambda column: column.expects):
        lines.append(f"- {_quoted([column.name for column in columns])}: {expects}")
    example = [f"`{task.sample_submission}` shows the format."] if task.sample_submission else []
    return [*lines, "", " ".join([*task.rules, *example])]


def _quoted(names: list[str]) -> str:
    return ", ".join(f"`{name}`" for name in names)
