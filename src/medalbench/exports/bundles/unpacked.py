"""An unpacked bundle under examination, and what has been found so far."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import NewerFormatError
from medalbench.exports.bundles.manifest import Manifest


class Remark(msgspec.Struct, frozen=True):
    """`where` is an attempt, a competition or a file."""

    where: str
    text: str


@dataclass
class Case:
    root: Path
    manifest: Manifest
    # Of the files as they were unpacked.
    digests: dict[str, str]
    problems: list[Remark] = field(default_factory=list)
    not_graded: list[Remark] = field(default_factory=list)
    notes: list[Remark] = field(default_factory=list)
    not_checked: list[Remark] = field(default_factory=list)
    graded_again: int = 0
    # The files that the manifest calls altered in packing, and that look so.
    altered: set[str] = field(default_factory=set)

    def problem(self, where: str, text: str) -> None:
        self.problems.append(Remark(where, text))

    def note(self, where: str, text: str) -> None:
        self.notes.append(Remark(where, text))

    def name_of(self, path: Path) -> str:
        return str(path.relative_to(self.root))

    def digest_of(self, path: Path) -> str | None:
        return self.digests.get(self.name_of(path))

    def mismatch(self, where: str, text: str, *places: Path) -> None:
        """A digest that differs, which proves nothing if packing altered a file at or under one of the `places`."""
        prefixes = tuple(f"{self.name_of(place)}/" for place in places)
        if any(f"{name}/".startswith(prefixes) for name in self.altered):
            self.not_checked.append(Remark(where, f"{text} Packing altered a file, which may be the only cause."))
        else:
            self.problem(where, text)

    @contextmanager
    def reading(self, where: str) -> Iterator[None]:
        """What cannot be read, or holds absurd numbers, is one more problem, and stops no other check."""
        try:
            yield
        except NewerFormatError as error:
            raise NewerFormatError(self._plain(error.cause), error.next_step) from error
        except MedalbenchError as error:
            self.problem(where, self._plain(error.cause))
        except (OSError, ValueError, ArithmeticError, LookupError) as error:
            self.problem(where, self._plain(f"It cannot be read ({error})."))

    def _plain(self, message: str) -> str:
        return message.replace(f"{self.root}/", "").replace(str(self.root), "The bundle's run")
