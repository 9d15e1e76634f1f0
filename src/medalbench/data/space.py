"""Checking free disk space before it is used."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import free_space
from medalbench.core.quantities import format_size


def require_space(folder: Path, size: int, what: str) -> None:
    if size > (free := free_space(folder)):
        raise MedalbenchError(
            f"{what} needs {format_size(size)} of disk space, and {folder} has {format_size(free)} free.",
            "Free some, choose another --data-dir, or keep only what grading needs with --answers-only.",
        )


class Reservations:
    """Makes work that fits only one at a time wait its turn."""

    def __init__(self) -> None:
        self._reserved = 0
        self._released = threading.Condition()

    @contextmanager
    def reserve(self, folder: Path, size: int, what: str) -> Iterator[None]:
        with self._released:
            self._released.wait_for(lambda: not self._reserved or self._reserved + size <= free_space(folder))
            require_space(folder, size, what)
            self._reserved += size
        try:
            yield
        finally:
            with self._released:
                self._reserved -= size
                self._released.notify_all()
