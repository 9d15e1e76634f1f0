"""Reading a run again and again while it goes on, and never through a link."""

import os
import re
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from medalbench.results.viewer.grid import Cell, Entry, Grid, Scale, cell_of, scale_of
from medalbench.store.files import is_inside
from medalbench.store.layout import AttemptDir
from medalbench.store.locks import has_runner
from medalbench.store.reader import Attempt, Run, load_attempt, read_run_record
from medalbench.store.records import RunRecord
from medalbench.store.status import AttemptStatus, summarise

_HOLDS_RECORDS = re.compile(r"try-\d+|grades|reviews")
# A file system's clock may be this coarse, so a folder that changed so lately may change again unseen.
_TICK_SECONDS = 2.0


class _Read(NamedTuple):
    """What was read of an attempt, and when each of the folders that hold its verdict had last changed."""

    cell: Cell
    scale: Scale | None
    status: AttemptStatus | None
    changed: dict[str, float | None]


class WatchedRun:
    """Reads a finished attempt only once, unless it is redone, graded again or audited."""

    def __init__(self, path: Path, name: str) -> None:
        self.path, self._name = path, name
        self._finished: dict[str, _Read] = {}
        self._reading = threading.Lock()

    def grid(self) -> Grid:
        record, active = read_run_record(self.path), has_runner(self.path)
        identity = record.spec.identity
        with self._reading:
            read = [self._read(directory, inside=inside, active=active) for directory, inside in self._folders(record)]
        return Grid(
            name=self._name,
            agent=identity.agent.name,
            models=identity.models,
            edition=identity.edition,
            date=record.created_at[:10],
            seeds=identity.seeds,
            competitions=sorted(identity.competitions, key=str.casefold),
            scales={one.cell.competition: one.scale for one in read if one.scale},
            cells=[one.cell for one in read],
            sequential=identity.sequential,
            active=active,
            seconds_left=summarise(record, [one.status for one in read if one.status], active=active).seconds_left,
        )

    def load(self) -> Run:
        record = read_run_record(self.path)
        attempts = (load_own_attempt(directory, inside=inside) for directory, inside in self._folders(record))
        return Run(self.path, record, tuple(attempts))

    def _folders(self, record: RunRecord) -> Iterator[tuple[AttemptDir, bool]]:
        identity = record.spec.identity
        inside = {name: is_inside(self.path / "attempts" / name, self.path) for name in identity.competitions}
        return ((AttemptDir(self.path, name, seed), inside[name]) for seed in identity.seed_numbers for name in inside)

    def _read(self, directory: AttemptDir, *, inside: bool, active: bool) -> _Read:
        folder = f"{self.path}/attempts/{directory.name}"
        known = self._finished.get(folder)
        if known and all(_changed_at(path) == at for path, at in known.changed.items()):
            return known
        began = time.time()
        attempt = load_own_attempt(directory, inside=inside)
        entry = Entry.of(attempt, runner_active=active)
        later = [f"{folder}/grades", f"{folder}/reviews"] if attempt.regrades or attempt.reviewed else []
        changed = {path: _changed_at(path) for path in [folder, *later]}
        read = _Read(cell_of(entry), scale_of(entry.grade), entry.status, changed)
        self._finished.pop(folder, None)
        if attempt.finished and all(at is None or at < began - _TICK_SECONDS for at in changed.values()):
            self._finished[folder] = read
        return read


def _changed_at(folder: str) -> float | None:
    try:
        return os.lstat(folder).st_mtime
    except OSError:
        return None


def load_own_attempt(directory: AttemptDir, *, inside: bool) -> Attempt:
    """One whose records lie behind a link counts as damaged. `inside` says that none leads to its competition."""
    if inside and _records_are_plain(f"{directory.run}/attempts/{directory.name}"):
        return load_attempt(directory)
    return Attempt(directory, damage=(f"The records of {directory.name} lie behind a link, which is not followed.",))


def _records_are_plain(folder: str, *, is_attempt: bool = True) -> bool:
    # Paths as text, as in `load_attempt`.
    if os.path.islink(folder):  # noqa: PTH114
        return False
    try:
        entries = list(os.scandir(folder))
    except (FileNotFoundError, NotADirectoryError):
        return True
    return all(
        _records_are_plain(entry.path, is_attempt=False)
        if is_attempt and _HOLDS_RECORDS.fullmatch(entry.name)
        else entry.is_file(follow_symlinks=False) or not entry.name.endswith((".json", ".lock"))
        for entry in entries
    )
