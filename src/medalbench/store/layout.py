"""Where each file of a run lies."""

import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from medalbench.core.files import write_record
from medalbench.core.records import AttemptId
from medalbench.episode.records import Artifacts

SPARE_RECORD = ".run.json.spare"

_TRY = re.compile(r"try-[1-9][0-9]{0,8}")


@dataclass(frozen=True)
class TryDir(Artifacts):
    """One start of an attempt."""

    number: int

    @property
    def run(self) -> Path:
        return self.path.parents[3]

    @property
    def start(self) -> Path:
        return self.path / "start.json"

    @property
    def progress(self) -> Path:
        return self.path / "progress.json"

    @property
    def pending(self) -> Path:
        return self.path / "pending.json"

    @property
    def lock(self) -> Path:
        return self.path / ".lock"

    @property
    def reserve(self) -> Path:
        return self.path / ".reserve"

    @property
    def end(self) -> Path:
        return self.path / "end.json"


@dataclass(frozen=True)
class AttemptDir:
    """One competition and one seed."""

    run: Path
    competition_id: str
    seed: int

    @property
    def name(self) -> str:
        return AttemptId(self.competition_id, self.seed).name

    @property
    def path(self) -> Path:
        return self.run / f"attempts/{self.name}"

    @property
    def result(self) -> Path:
        return self.path / "result.json"

    @property
    def cancel(self) -> Path:
        return self.path / "cancel.json"

    @property
    def grades(self) -> Path:
        return self.path / "grades"

    @property
    def reviews(self) -> Path:
        return self.path / "reviews"

    def try_dir(self, number: int) -> TryDir:
        return TryDir(self.path / f"try-{number}", number)


def names_in(folder: Path | str) -> list[str]:
    try:
        return os.listdir(folder)  # noqa: PTH208 - several times quicker than iterdir, over 10,000 attempts
    except (FileNotFoundError, NotADirectoryError):
        return []


def try_numbers(names: list[str]) -> list[int]:
    return sorted(int(name[4:]) for name in names if _TRY.fullmatch(name))


def numbered_files(folder: Path) -> list[Path]:
    """The records that `add_numbered` put in a folder, oldest first."""
    numbers = sorted(int(name[:-5]) for name in names_in(folder) if re.fullmatch(r"[1-9][0-9]{0,8}\.json", name))
    return [folder / f"{number}.json" for number in numbers]


def add_numbered(folder: Path, record: Any) -> Path:
    """Write a record as the folder's next `N.json`, never over another."""
    while True:
        earlier = numbered_files(folder)
        path = folder / f"{int(earlier[-1].stem) + 1 if earlier else 1}.json"
        if write_once(path, record):
            return path


def write_once(path: Path, record: Any) -> bool:
    """Write a whole record unless the file is there. Of two writers, one gets False."""
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    write_record(draft, record)
    try:
        os.link(draft, path)
    except FileExistsError:
        return False
    except PermissionError:
        # Some file systems have no hard links. The run's lock is then the only guard.
        if path.exists():
            return False
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    return True
