"""A description built from a competition's declaration, for when the official one is not at hand."""

import os
from itertools import groupby
from pathlib import Path

from medalbench.competitions.competition import Competition
from medalbench.competitions.task import Task, task_of

_MOST_LISTED = 25


def brief_of(competition: Competition, public: Path) -> str:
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
        names = sorted(entry.name + "/" * entry.is_dir() for entry in entries if entry.name != "description.md")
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
