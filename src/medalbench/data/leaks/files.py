"""A public file, on disk or inside an archive."""

import re
import zipfile
from dataclasses import dataclass
from pathlib import Path
from typing import IO

_VARYING = re.compile(r"(?<![a-z0-9])(?=[a-f]*[0-9])[0-9a-f]{6,}(?![a-z0-9])|(?<!\.mp)[0-9]+(?!z/)")


@dataclass(frozen=True, slots=True)
class PublicFile:
    # An archive counts as a folder: `test.zip/1.png`.
    path: str
    size: int
    time: float
    source: str | tuple[zipfile.ZipFile, zipfile.ZipInfo]
    # Its place in its archive.
    place: int | None = None

    @property
    def suffix(self) -> str:
        _, dot, suffix = self.path.rpartition("/")[2].rpartition(".")
        return suffix.lower() if dot else ""

    def open(self) -> IO[bytes]:
        return Path(self.source).open("rb") if isinstance(self.source, str) else self.source[0].open(self.source[1])

    def read(self, most: int) -> bytes:
        with self.open() as stream:
            return stream.read(min(most, self.size))


def pattern_of(path: str) -> str:
    """What the paths of like files have in common: numbers and hashes become `#`."""
    return _VARYING.sub("#", path)
