"""Which competitions a command is asked to work on: by id, in a list, or as a suite that is a folder of one's own."""

import hashlib
import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from medalbench.authoring.folders import ORIGINALS, id_of
from medalbench.catalog.own import competition_folders
from medalbench.core.errors import UsageError, unknown_name
from medalbench.core.files import expand_home, file_digest
from medalbench.core.text import read_typed_lines

_COLUMN_TITLES = {"id", "ids", "competition", "competitions", "competition_id"}


@dataclass(frozen=True)
class Selection:
    """All that any of its parts names."""

    ids: Sequence[str] | None = None
    suites: Sequence[str] | None = None
    lite: bool = False
    all: bool = False
    list_file: Path | None = None

    def __bool__(self) -> bool:
        return bool(self.ids or self.suites or self.lite or self.all or self.list_file)


def split_names(text: str) -> list[str]:
    """The names in a line as people type it: with commas, quotes, a bullet, a comment or a competition's URL."""
    text = re.sub(r"^\s*(?:[-*•]|\d+[.)])\s+|\s#.*", "", text)
    words = re.findall(r"""[^\s,;"'`“”‘’\[\]]+""", text)
    return [re.sub(r".*kaggle\.com/(?:c|competitions)/([^/?#]+).*", r"\1", word) for word in words]


def read_id_list(path: Path) -> list[tuple[int, str]]:
    """The ids in a file, each with its line."""
    ids = [(number, name) for number, line in read_typed_lines(path, "list") for name in split_names(line)]
    if ids and ids[0][1].lower() in _COLUMN_TITLES:
        del ids[0]
    if not ids:
        raise UsageError(f"The list {path} names no competition.", "Write one id a line.")
    return ids


def suite_names(text: str, directories: Sequence[Path]) -> list[str]:
    """The suites in one `--suite`. A folder's name is kept whole, spaces and commas included."""
    return [text] if _folders_named(text, directories) else split_names(text)


def find_suite(name: str, directories: Sequence[Path], built_in: Sequence[str]) -> Path:
    """The folder at the path `name`, or the one of that name that is one of the `directories` or lies in one."""
    candidates = _folders_named(name, directories)
    found = list(dict.fromkeys(folder.resolve() for folder in candidates if competition_folders(folder)))
    if len(found) > 1:
        raise UsageError(
            f"Both {found[0]} and {found[1]} are suites named {name}.", "Give the path of the one you mean."
        )
    if found:
        return found[0]
    if candidates:
        raise UsageError(
            f"The folder {candidates[0]} holds no competition.", "Give the folder that has a folder for each one."
        )
    if os.sep in name:
        raise UsageError(f"There is no folder {name}.", "Give --suite a suite's name, or a folder of competitions.")
    own = (folder for folder in _known_folders(directories) if set(competition_folders(folder)) - {folder})
    names = [*built_in, *(folder.name for folder in own)]
    raise unknown_name("suite", name, names, f"Choose from: {', '.join(names)}; or give a folder of competitions.")


def _folders_named(name: str, directories: Sequence[Path]) -> list[Path]:
    path = expand_home(Path(name))
    by_path = [path] if name and os.path.isdir(path) else []  # noqa: PTH112 (it never raises)
    return by_path + [folder for folder in _known_folders(directories) if folder.name.casefold() == name.casefold()]


def _known_folders(directories: Sequence[Path]) -> list[Path]:
    return [folder for directory in directories for folder in (directory, *directory.glob("[!.]*/"))]


def members_of(suite: Path, taken: Callable[[str], bool]) -> dict[str, Path]:
    """Each competition's folder, by id. Leaving one out would give a figure for another suite than was asked for."""
    members = {id_of(folder): folder for folder in competition_folders(suite)}
    if clash := next(filter(taken, members), None):
        raise UsageError(f"{members[clash]} has the id of the built-in competition {clash}.", "Give it another id.")
    return members


def digest_of_suite(members: Mapping[str, Path]) -> str:
    """The SHA-256 of the competitions' ids and files. It is the same wherever they lie, and skips hidden files."""
    digest = hashlib.sha256()
    for competition_id, folder in sorted(members.items()):
        for file in sorted(path.relative_to(folder) for path in folder.rglob("*") if path.is_file()):
            if file.name != ORIGINALS and not any(part.startswith(".") or part == "__pycache__" for part in file.parts):
                digest.update(b"%s\0%s\0" % (os.fsencode(competition_id / file), file_digest(folder / file).encode()))
    return digest.hexdigest()
