"""`load_run`: the one reader of a run directory."""

import shlex
from dataclasses import dataclass
from io import FileIO
from pathlib import Path
from typing import TypeVar

from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.files import DamagedFileError, decode_record, read_record
from medalbench.core.records import AttemptId, Grade
from medalbench.episode.records import Snapshot
from medalbench.episode.spec import MOST_ATTEMPTS, Identity
from medalbench.store.layout import SPARE_RECORD, AttemptDir, TryDir, names_in, numbered_files, try_numbers
from medalbench.store.records import (
    FORMAT_VERSION,
    Cancellation,
    Regrade,
    Restart,
    Result,
    RunRecord,
    Start,
    count_redos,
)

Record = TypeVar("Record")


@dataclass(frozen=True)
class Attempt:
    """An attempt as its files tell it. `result` is None until its last try has ended."""

    directory: AttemptDir
    tries: int = 0
    result: Result | None = None
    regrades: tuple[Regrade, ...] = ()
    restarts: tuple[Restart, ...] = ()
    reviewed: bool = False
    damage: tuple[str, ...] = ()

    @property
    def competition_id(self) -> str:
        return self.directory.competition_id

    @property
    def seed(self) -> int:
        return self.directory.seed

    @property
    def id(self) -> AttemptId:
        return AttemptId(self.competition_id, self.seed)

    @property
    def name(self) -> str:
        return self.directory.name

    @property
    def finished(self) -> bool:
        return self.result is not None and self.result.outcome != "harness_error"

    @property
    def result_destroyed(self) -> bool:
        """Its last try ended, and neither copy of the result can be read."""
        if not self.damage or self.result:
            return False
        only_try_finished = self.tries <= 1 and self.directory.result.exists()
        return only_try_finished or self.directory.try_dir(self.tries).end.exists()

    @property
    def files(self) -> TryDir | None:
        """The try that counts, or the one under way."""
        number = self.result.try_number if self.result else self.tries
        return self.directory.try_dir(number) if number else None

    @property
    def grade(self) -> Grade | None:
        """The latest grade."""
        latest = self.regrades[-1] if self.regrades else self.result
        return latest.grade if latest else None

    @property
    def snapshots(self) -> tuple[Snapshot, ...]:
        latest = self.regrades[-1] if self.regrades else self.result
        return latest.snapshots if latest else ()


@dataclass(frozen=True)
class Run:
    """Every planned attempt, started or not, seed by seed."""

    path: Path
    record: RunRecord
    attempts: tuple[Attempt, ...]

    @property
    def identity(self) -> Identity:
        return self.record.spec.identity

    def attempt(self, name: str) -> Attempt:
        """The attempt that a person names as `ID/seed-N`, by its folder, or as `ID` in a run of one seed."""
        typed = "/".join(Path(name.strip()).parts[-2:])
        by_name = {attempt.name: attempt for attempt in self.attempts}
        for candidate in [typed, f"{typed}/seed-{self.identity.first_seed}"] if self.identity.seeds == 1 else [typed]:
            if candidate in by_name:
                return by_name[candidate]
        raise unknown_name("attempt", name, by_name, f"Name it like {self.attempts[0].name}.")


def load_run(path: Path | str) -> Run:
    path = Path(path)
    record = read_run_record(path)
    identity = record.spec.identity
    folders = (AttemptDir(path, name, seed) for seed in identity.seed_numbers for name in identity.competitions)
    return Run(path, record, tuple(map(load_attempt, folders)))


def runs_in(folder: Path) -> list[Path]:
    """The runs that a folder holds, as a sweep's does."""
    return [folder / name for name in sorted(names_in(folder)) if (folder / name / "run.json").is_file()]


def read_run_record(path: Path) -> RunRecord:
    if not (path / "run.json").is_file():
        reason = "has no run.json" if path.is_dir() else "is not a folder" if path.exists() else "does not exist"
        raise UsageError(f"{path} is not a run: it {reason}.", "Name the folder that `medalbench run --out` wrote.")
    try:
        record = read_record(path / "run.json", RunRecord, newest_version=FORMAT_VERSION)
    except DamagedFileError as error:
        if not (path / SPARE_RECORD).is_file():
            raise
        copy = shlex.join(["cp", str(path / SPARE_RECORD), str(path / "run.json")])
        raise DamagedFileError(error.cause, f"No attempt is lost. Restore it from its spare with: {copy}") from error
    identity = record.spec.identity
    names_stay_inside = all(name.strip(".") and "/" not in name and "\0" not in name for name in identity.competitions)
    if not names_stay_inside or not 0 < identity.attempts <= MOST_ATTEMPTS:
        raise DamagedFileError(f"{path / 'run.json'} lists impossible attempts.", "Restore it from a copy.")
    return record


def load_attempt(directory: AttemptDir) -> Attempt:
    """A damaged file is named in `damage`, and never hides the other attempts."""
    # Paths as text, since making Path objects would be a third of the time for a large run.
    folder = f"{directory.run}/attempts/{directory.name}"
    names = names_in(folder)
    tries = max(try_numbers(names), default=0)
    damage: list[str] = []
    result = read_if_whole(f"{folder}/result.json", Result, damage) if "result.json" in names else None
    if tries and (result is None or result.try_number < tries):
        # The try's own copy stands in after a crash between the two writes, a cut-off file, or a redo.
        result = read_if_whole(directory.try_dir(tries).end, Result, damage)
    start = read_if_whole(directory.try_dir(tries).start, Start, damage) if tries and not result else None
    later = (
        [read_if_whole(path, Regrade, damage) for path in numbered_files(directory.grades)] if "grades" in names else []
    )
    return Attempt(
        directory,
        tries,
        result,
        regrades=tuple(grade for grade in later if grade and result and grade.try_number == result.try_number),
        restarts=result.restarts if result else start.restarts if start else (),
        reviewed="reviews" in names,
        damage=tuple(damage),
    )


def cancel_reason(directory: AttemptDir, restarts: tuple[Restart, ...]) -> str:
    """Why the try that has these restarts is to end, or nothing."""
    request = read_if_whole(f"{directory.run}/attempts/{directory.name}/cancel.json", Cancellation)
    return request.reason if request and request.redos == count_redos(restarts) else ""


def read_if_whole(path: Path | str, kind: type[Record], damage: list[str] | None = None) -> Record | None:
    try:
        with FileIO(path) as file:
            return decode_record(file.read(), kind, newest_version=FORMAT_VERSION, name=str(path))
    except FileNotFoundError:
        return None
    except DamagedFileError as error:
        if damage is not None:
            damage.append(error.cause)
        return None
