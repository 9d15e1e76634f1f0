"""Which competitions a command is asked to work on."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from medalbench.core.errors import UsageError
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
