"""Hands in the sample submission, or the nearest thing to one in the public files. It checks a set-up, cheaply."""

from __future__ import annotations

import csv
import gzip
import io
import shutil
import sys
import tempfile
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import attempt

_TABLES = (".csv", ".tsv", ".txt")


def main() -> None:
    task = attempt.task()
    if task.get("sample_submission"):
        with unpacked(attempt.DATA / task["sample_submission"]) as sample, attempt.SUBMISSION.open("wb") as target:
            shutil.copyfileobj(sample, target)
        if task["metric"]["name"].endswith("correlation"):
            vary_constant_columns([column["name"] for column in task["columns"] if column["kind"] == "number"])
        print(f"Handed in {task['sample_submission']}.")
        return
    for path in sorted(attempt.DATA.glob("*test*")):
        if path.is_file() and set(path.suffixes) & set(_TABLES) and from_test_table(path, task):
            print(f"There is no sample submission. Handed in the rows of {path.name}.")
            return
    sys.exit("There is no sample submission, and no test table holds the key.")


@contextmanager
def unpacked(path: Path) -> Iterator[IO[bytes] | gzip.GzipFile]:
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as zipped, zipped.open(max(zipped.infolist(), key=lambda m: m.file_size)) as file:
            yield file
    elif path.suffix == ".7z":
        import py7zr

        with tempfile.TemporaryDirectory() as folder, py7zr.SevenZipFile(path) as packed:
            packed.extractall(folder)
            members = [member for member in Path(folder).rglob("*") if member.is_file()]
            with max(members, key=lambda member: member.stat().st_size).open("rb") as file:
                yield file
    else:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as plain:
            yield plain


def vary_constant_columns(names: list[str]) -> None:
    """A constant has no correlation, so such a sample is itself invalid."""
    with attempt.SUBMISSION.open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    for name in names:
        if all(row[name] == rows[0][name] for row in rows):
            rows[0][name] = "0" if float(rows[0][name]) else "1"
    write(list(rows[0]), rows)


def write(names: list[str], rows: Iterable[dict[str, Any]]) -> None:
    with attempt.SUBMISSION.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, names, extrasaction="ignore", lineterminator="\n")
        writer.writeheader()
        writer.writerows(rows)


def from_test_table(path: Path, task: dict[str, Any]) -> bool:
    """Keep the columns that the table has, and fill the others with the least that each allows."""
    csv.field_size_limit(2**31 - 1)
    with unpacked(path) as file:
        text = io.TextIOWrapper(file, encoding="utf-8-sig", errors="replace", newline="")
        rows = csv.DictReader(text, delimiter="\t" if ".tsv" in path.suffixes else ",")
        if not set(task["key"]) <= set(rows.fieldnames or []):
            return False
        fillers = {column["name"]: column.get("minimum") or 0 for column in task["columns"]}
        write([*task["key"], *fillers], ({**fillers, **row} for row in rows))
    return True


if __name__ == "__main__":
    main()
