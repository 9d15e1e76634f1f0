"""Listing the files of a run. An agent named some of them, and the run may be a stranger's, so no link is followed."""

import os
from collections.abc import Iterator
from pathlib import Path

from medalbench.store.layout import TryDir, names_in, numbered_files, try_numbers
from medalbench.store.reader import Attempt, Run


def regular_files(place: Path, run: Path | None = None) -> list[Path]:
    """The files at or under `place`, sorted. There are none if a link leads from `run` to another folder."""
    if run and not place.resolve().is_relative_to(run.resolve()):
        return []
    if place.is_file():
        return [place]
    paths = (Path(folder, name) for folder, _, names in os.walk(place) for name in names)
    return sorted(path for path in paths if path.is_file() and not path.is_symlink())


def name_of(path: Path, root: Path | None) -> str:
    """The path from `root` as text that JSON can hold, since an agent's file names need not be UTF-8."""
    return os.fsencode(path.relative_to(root) if root else path).decode(errors="backslashreplace")


def tries_of(attempt: Attempt) -> list[TryDir]:
    return [attempt.directory.try_dir(number) for number in try_numbers(names_in(attempt.directory.path))]


def lasting_files(run: Run) -> Iterator[Path]:
    """The files that record the run, with every try's. Locks, heartbeats and what a user put there are left out."""
    places = [run.path / "run.json", run.path / "agent"]
    for attempt in run.attempts:
        folder = attempt.directory
        places += [folder.result, *numbered_files(folder.grades), *numbered_files(folder.reviews)]
        for files in tries_of(attempt):
            places += sorted(set(files.path.glob("[!.]*")) - {files.progress, files.pending})
    return (path for place in places for path in regular_files(place, run.path))


def is_inside(path: Path, run: Path) -> bool:
    """Whether no link lies on the way from the run to this path, and it is not a pipe or a device."""
    place = run
    for part in path.relative_to(run).parts:
        place /= part
        if place.is_symlink():
            return False
    return path.is_file() or path.is_dir() or not path.exists()
