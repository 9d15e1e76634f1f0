"""What `task.json` says."""

import json
import tempfile
from dataclasses import dataclass
from pathlib import Path


class CannotModelError(Exception):
    """The task is not one of a table, text or small images."""


@dataclass(frozen=True)
class Column:
    name: str
    kind: str
    expects: str
    minimum: float | None
    maximum: float | None


@dataclass(frozen=True)
class Task:
    data: Path
    key: list[str]
    columns: list[Column]
    rules: list[str]
    metric: str
    sample: Path | None

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def rows_sum_to_one(self) -> bool:
        return self.metric_is("multi-class") or any("add up to 1" in rule for rule in self.rules)

    def metric_is(self, *words: str) -> bool:
        return any(word in self.metric for word in words)


def read_task(path: Path, data: Path) -> Task:
    stated = json.loads(path.read_bytes())
    return Task(
        data=data,
        key=stated["key"],
        columns=[
            Column(column["name"], column["kind"], column["expects"], column.get("minimum"), column.get("maximum"))
            for column in stated["columns"]
        ],
        rules=stated["rules"],
        metric=stated["metric"]["name"].lower(),
        sample=_readable(data / stated["sample_submission"]) if stated["sample_submission"] else None,
    )


def _readable(sample: Path) -> Path:
    """pandas opens zip and gzip by itself, but not 7z."""
    if sample.suffix != ".7z":
        return sample
    import py7zr

    folder = Path(tempfile.mkdtemp())
    with py7zr.SevenZipFile(sample) as archive:
        archive.extractall(folder)
    return next(folder.rglob("*.csv"))
