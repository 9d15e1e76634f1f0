"""From a caller's plain values to the private packages' own."""

import os
from collections.abc import Iterable
from pathlib import Path

from medalbench.catalog import Catalog, Selection
from medalbench.core.files import expand_home

AnyPath = str | os.PathLike[str]
Names = str | Iterable[str]
Paths = AnyPath | Iterable[AnyPath]


def as_path(path: AnyPath | None) -> Path | None:
    return None if path is None else expand_home(path)


def as_paths(paths: Paths | None) -> list[Path]:
    return [expand_home(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths or ())]


def as_names(names: Names | None) -> list[str]:
    return [names] if isinstance(names, str) else list(names or ())


def catalog_of(competitions_dir: Paths | None) -> Catalog:
    return Catalog(as_paths(competitions_dir))


def selection_of(competitions: Names | None, suite: str | None) -> Selection:
    return Selection(as_names(competitions), as_names(suite))
