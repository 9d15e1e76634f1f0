"""The disk space and memory that preparing a competition takes, and checking that they are free."""

import os
import resource
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from medalbench.competitions.competition import Competition
from medalbench.competitions.steps.archives import Archive
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import free_space, nearest_existing
from medalbench.core.quantities import format_size

_GB = 10**9
# Python with pandas and polars.
_BASE_MEMORY_GB = 0.25
_BEST_COMPRESSION = 10
# A file fills its last block by half.
_SLACK_PER_FILE = 2048
_OVERRIDE = "The need is an estimate, which --skip-resource-check overrules."


@dataclass(frozen=True)
class Need:
    # The zip, if it is still to be fetched.
    download: int = 0
    # What preparing takes beside the zip at its peak, and what stays.
    disk: int = 0
    kept: int = 0
    memory: int = 0
    files: int = 0


class _Recipe(NamedTuple):
    """Disk space is a multiple of the size of the download's members."""

    disk: float = 1.0
    # With --answers-only.
    answers_disk: float = 0.0
    # None: a recipe with small tables and under a million files.
    memory_gb: float | None = None
    # Where the size on record is missing or far too low.
    size_gb: float | None = None


# Estimated from the recipes' steps, and from benchmarks/full_size for the largest (see docs/performance.md).
_RECIPES = {
    "3d-object-detection-for-autonomous-vehicles": _Recipe(memory_gb=2.5),
    "aerial-cactus-identification": _Recipe(2, 1),
    "billion-word-imputation": _Recipe(6, 1),
    "bms-molecular-translation": _Recipe(1.1, memory_gb=3),
    "cdiscount-image-classification-challenge": _Recipe(memory_gb=2),
    "champs-scalar-coupling": _Recipe(memory_gb=2),
    "denoising-dirty-documents": _Recipe(10, 9, memory_gb=1.5),
    "dogs-vs-cats-redux-kernels-edition": _Recipe(2.2, 1),
    "facebook-recruiting-iii-keyword-extraction": _Recipe(6.2, 3.4, memory_gb=1.5),
    "freesound-audio-tagging-2019": _Recipe(1.5, 0.2),
    "herbarium-2020-fgvc7": _Recipe(memory_gb=2),
    "herbarium-2021-fgvc8": _Recipe(memory_gb=3.5),
    "herbarium-2022-fgvc9": _Recipe(memory_gb=2),
    "icecube-neutrinos-in-deep-ice": _Recipe(1.1, 0.05, memory_gb=1.5),
    "inaturalist-2019-fgvc6": _Recipe(2),
    "invasive-species-monitoring": _Recipe(1.5, 0.5),
    "iwildcam-2019-fgvc6": _Recipe(1.5, 0.1),
    "jigsaw-toxic-comment-classification-challenge": _Recipe(4, 3),
    "kuzushiji-recognition": _Recipe(1.5, 0.5),
    "ml2021spring-hw2": _Recipe(1.5, size_gb=5.8),
    "mlsp-2013-birds": _Recipe(2.5, 1.5),
    "movie-review-sentiment-analysis-kernels-only": _Recipe(3, 2),
    "multi-modal-gesture-recognition": _Recipe(1.3, 0.3),
    "new-york-city-taxi-fare-prediction": _Recipe(2.1, 1.1, memory_gb=2.5),
    "nfl-player-contact-detection": _Recipe(memory_gb=3.5),
    "statoil-iceberg-classifier-challenge": _Recipe(7, 6, memory_gb=1.5),
    "tabular-playground-series-dec-2021": _Recipe(1.8, 0.9, memory_gb=1.2),
    "tensorflow-speech-recognition-challenge": _Recipe(3, 2),
    "tensorflow2-question-answering": _Recipe(1.2, 0.2),
    "text-normalization-challenge-english-language": _Recipe(9, 2, memory_gb=2.5, size_gb=0.1),
    "text-normalization-challenge-russian-language": _Recipe(9, 2, memory_gb=2.5, size_gb=0.15),
    "the-icml-2013-whale-challenge-right-whale-redux": _Recipe(2.2, 1),
    "ventilator-pressure-prediction": _Recipe(memory_gb=2),
}


def estimated_need(competition: Competition, *, answers_only: bool, zip_size: int | None = None) -> Need:
    """From the size on record. A zip that is still to be fetched is taken to be as large as its members."""
    size = _size_on_record(competition)
    if zip_size is None:
        return _need(competition, size, answers_only, download=size if competition.from_kaggle else 0)
    return _need(competition, min(size or zip_size, zip_size * _BEST_COMPRESSION), answers_only)


def need_of(competition: Competition, download: Archive, *, answers_only: bool) -> Need:
    """From the download itself."""
    # A generated competition is far larger than the folder that defines it.
    size = max(download.total_size(), 0 if competition.from_kaggle else _size_on_record(competition))
    return _need(competition, size, answers_only, files=0 if answers_only else len(download.sizes))


def _size_on_record(competition: Competition) -> int:
    return round((_RECIPES.get(competition.id, _Recipe()).size_gb or competition.facts.size_gb or 0) * _GB)


def _need(competition: Competition, size: int, answers_only: bool, *, download: int = 0, files: int = 0) -> Need:
    recipe, full_size = _RECIPES.get(competition.id, _Recipe()), _size_on_record(competition)
    disk = round(size * (recipe.answers_disk if answers_only else recipe.disk)) + files * _SLACK_PER_FILE
    at_full_size = recipe.memory_gb or min(1.0, _BASE_MEMORY_GB + 8 * full_size / _GB)
    # A miniature of the download takes less.
    share = min(1.0, size / full_size) if full_size else 0.0
    memory_gb = _BASE_MEMORY_GB + (at_full_size - _BASE_MEMORY_GB) * share if competition.from_kaggle else 0
    return Need(download, disk, 0 if answers_only else size, round(memory_gb * _GB), files)


def require_space(folder: Path, size: int, what: str, otherwise: str = "") -> None:
    if size > (free := free_space(folder)):
        raise MedalbenchError(
            f"{what} needs {format_size(size)} of disk space, and {folder} has {format_size(free)} free.",
            f"Free some, choose another --data-dir, or keep only what grading needs with --answers-only. {otherwise}",
        )


def require_room(folder: Path, need: Need, what: str) -> None:
    require_space(folder, need.download + need.disk, what, _OVERRIDE)
    if need.memory > (memory := available_memory()):
        raise MedalbenchError(
            f"{what} needs {format_size(need.memory)} of memory, and {format_size(memory)} is available.",
            f"Free some, or prepare it on a larger machine. {_OVERRIDE}",
        )
    disk = os.statvfs(nearest_existing(folder))
    if disk.f_files and need.files > disk.f_favail:
        raise MedalbenchError(
            f"{what} writes up to {need.files:,} files, and {folder} has room for {disk.f_favail:,} (inodes).",
            f"Choose another --data-dir. {_OVERRIDE}",
        )


def available_memory() -> int:
    """What this process may take: the machine's available memory, within a container's or a job's limit."""
    import psutil

    limits = [psutil.virtual_memory().available + psutil.Process().memory_info().rss, *_control_group_limits()]
    address_space = resource.getrlimit(resource.RLIMIT_AS)[0]
    return int(min(limits if address_space == resource.RLIM_INFINITY else [*limits, address_space]))


def _control_group_limits() -> Iterator[int]:
    with suppress(OSError):
        for line in Path("/proc/self/cgroup").read_text().splitlines():
            _, controller, group = line.split(":", 2)
            name = {"": "memory.max", "memory": "memory.limit_in_bytes"}.get(controller)
            for folder in (Path(group), *Path(group).parents) if name else ():
                with suppress(OSError, ValueError):  # No limit reads "max".
                    yield int(Path(f"/sys/fs/cgroup/{controller}/{folder}/{name}").read_text())


class Reservations:
    """Refuses work that does not fit, and makes work that fits only one at a time wait its turn."""

    def __init__(self, *, refusing: bool = True) -> None:
        self._refusing = refusing
        self._held: list[Need] = []
        self._released = threading.Condition()

    @contextmanager
    def reserve(self, folder: Path, need: Need, what: str) -> Iterator[None]:
        def fits_beside_the_others() -> bool:
            together = [need, *self._held]
            disk, memory = sum(one.download + one.disk for one in together), sum(one.memory for one in together)
            return disk <= free_space(folder) and memory <= available_memory()

        with self._released:
            self._released.wait_for(lambda: not self._held or fits_beside_the_others())
            if self._refusing:
                require_room(folder, need, what)
            self._held.append(need)
        try:
            yield
        finally:
            with self._released:
                self._held.remove(need)
                self._released.notify_all()
