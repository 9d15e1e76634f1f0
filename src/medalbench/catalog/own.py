"""Competitions that are not built in."""

import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from medalbench.core.records import Edition

if TYPE_CHECKING:
    from medalbench.definition.competition import Competition

Loader = Callable[[Edition], "Competition"]


def own_directories(given: Sequence[Path]) -> tuple[Path, ...]:
    """The given folders and those in MEDALBENCH_COMPETITIONS, as absolute paths."""
    from_variable = filter(None, os.environ.get("MEDALBENCH_COMPETITIONS", "").split(os.pathsep))
    return tuple(dict.fromkeys(path.expanduser().resolve() for path in [*given, *map(Path, from_variable)]))


def find_own_competitions(directories: Sequence[Path], taken: Callable[[str], bool]) -> dict[str, Loader]:
    return {}
