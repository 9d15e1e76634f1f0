"""Competitions that are not built in: folders of the user's, and of other packages."""

import filecmp
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache, partial
from pathlib import Path
from typing import TYPE_CHECKING

from medalbench.authoring.folders import (
    DECLARATION,
    DEFINITIONS,
    GENERATED,
    MODULE,
    holds_competition,
    id_of,
    originals_of,
)
from medalbench.core.errors import UsageError
from medalbench.core.files import expand_home
from medalbench.core.progress import tell
from medalbench.core.records import Edition

if TYPE_CHECKING:
    from importlib.metadata import EntryPoints

    from medalbench.competitions.competition import Competition

ENTRY_POINT_GROUP = "medalbench.competitions"
_TABLES = (".csv", ".tsv", ".json", ".jsonl", ".xlsx", ".parquet", ".gz", ".bz2", ".xz", ".zip", ".npy", ".npz")

Loader = Callable[[Edition], "Competition"]


def own_directories(given: Sequence[Path]) -> tuple[Path, ...]:
    """The given folders and those in MEDALBENCH_COMPETITIONS, as absolute paths."""
    from_variable = filter(None, os.environ.get("MEDALBENCH_COMPETITIONS", "").split(os.pathsep))
    paths = (expand_home(path) for path in [*given, *map(Path, from_variable)])
    return tuple(dict.fromkeys((path.parent if path.name in DEFINITIONS else path).resolve() for path in paths))


def own_folders(directories: Sequence[Path]) -> list[Path]:
    """Where the labels of every competition that can be found really lie, links followed."""
    return list(dict.fromkeys(folder for _, folder in _found(directories) if folder))


def answer_paths(directories: Sequence[Path], search: Sequence[Path] = ()) -> list[Path]:
    """Every folder and file that holds labels of a user's competition, which no agent may see or get a copy of.

    The `search` folders, such as mounts, are searched for exact copies of the competitions' tables.
    """
    folders = own_folders(directories)
    originals = [path for folder in folders for path in originals_of(folder)]
    own_files = [path for folder in folders for path in folder.iterdir()] if search else []
    tables = [path for path in (*originals, *own_files) if path.suffix.lower() in _TABLES and path.is_file()]
    return list(dict.fromkeys([*directories, *folders, *originals, *_copies_of(tables, search)]))


def _copies_of(tables: list[Path], search: Sequence[Path]) -> Iterator[Path]:
    by_size: dict[int, list[Path]] = {}
    for table in tables:
        by_size.setdefault(table.stat().st_size, []).append(table)
    for place in search if tables else ():
        for path in [place] if place.is_file() else place.rglob("*"):
            with suppress(OSError):
                alike = by_size.get(path.stat().st_size, []) if path.suffix.lower() in _TABLES else []
                if any(filecmp.cmp(path, table, shallow=False) for table in alike):
                    yield path.resolve()


def find_own_competitions(directories: Sequence[Path], taken: Callable[[str], bool]) -> dict[str, Loader]:
    """Nothing is loaded until it is asked for, so a competition that is broken fails alone."""
    for directory in directories:
        if not competition_folders(directory) and not any(map(competition_folders, directory.glob("*/"))):
            problem = (
                f"holds no {DECLARATION} or {MODULE}, nor a folder with one" if directory.exists() else "is not there"
            )
            _warn(f"The competitions folder {directory} {problem}.")
    places: dict[str, list[Path | None]] = {}
    for competition_id, folder in dict.fromkeys(_found(directories)):
        if taken(competition_id):
            _warn(f"{folder} is ignored, because {competition_id} is a built-in competition. Give it another id.")
        else:
            places.setdefault(competition_id, []).append(folder)
    return {name: cache(partial(_load, name, folders)) for name, folders in places.items()}


def _found(directories: Sequence[Path]) -> Iterator[tuple[str, Path | None]]:
    for directory in directories:
        yield from ((id_of(folder), folder.resolve()) for folder in competition_folders(directory))
    yield from _of_packages()


def competition_folders(directory: Path) -> list[Path]:
    """The directory itself if it is a competition, and the competitions directly in it."""
    with suppress(OSError):
        inside = sorted(path for path in directory.iterdir() if not path.name.startswith("."))
        return list(filter(holds_competition, [directory, *inside]))
    return []


def _of_packages() -> Iterator[tuple[str, Path | None]]:
    """An entry point's name is an id, and its value a package whose folder is that competition."""
    from importlib.util import find_spec

    installed = tuple(
        (folder, folder.stat().st_mtime_ns) for folder in map(Path, sys.path) if os.access(folder, os.R_OK)
    )
    for entry in _entry_points(installed):
        folders: list[Path] = []
        with suppress(Exception):  # Finding a package imports its parents, which may raise anything.
            spec = find_spec(entry.module)
            folders = [Path(folder).resolve() for folder in (spec and spec.submodule_search_locations) or ()]
        yield entry.name, next(filter(holds_competition, folders), None)


@lru_cache(maxsize=1)
def _entry_points(folders_and_times: object) -> "EntryPoints":
    """Reading every package's metadata is slow, and a new package changes the time of its folder."""
    from importlib.metadata import entry_points

    return entry_points(group=ENTRY_POINT_GROUP)


def _load(competition_id: str, folders: list[Path | None], edition: Edition) -> "Competition":
    from medalbench.authoring.declaration import check_id
    from medalbench.authoring.declared import load_declared
    from medalbench.authoring.generated.definition import load_generated
    from medalbench.authoring.scripted import load_scripted

    folder, *others = folders
    if others:
        raise UsageError(
            f"Both {folder or 'a package'} and {others[0] or 'a package'} define {competition_id}.",
            "Give one of them another id, or leave it out of --competitions-dir and MEDALBENCH_COMPETITIONS.",
        )
    if folder is None:
        raise UsageError(
            f"The entry point {competition_id} in {ENTRY_POINT_GROUP} leads to no competition.",
            f"It must name an importable package that holds a {DECLARATION} or a {MODULE}. Fix or reinstall it.",
        )
    definitions = [name for name in DEFINITIONS if (folder / name).is_file()]
    if len(definitions) > 1:
        raise UsageError(f"{folder} holds both {definitions[0]} and {definitions[1]}.", "Remove or rename one of them.")
    if MODULE in definitions:
        check_id(competition_id)
        return load_scripted(folder, competition_id, edition)
    competition = load_generated(folder, competition_id) if GENERATED in definitions else load_declared(folder)
    check_id(competition_id)
    if competition.id != competition_id:
        raise UsageError(f"{folder} is offered as {competition_id}, and its id is {competition.id}.", "Use one name.")
    return competition if edition == "v1" else competition.corrected()


@cache
def _warn(message: str) -> None:
    """Once, though a command makes several catalogs."""
    tell(f"warning: {message}")
