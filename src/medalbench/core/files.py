"""Files that are whole or absent, and records that carry their format's version."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, BinaryIO, TypeVar

import msgspec

from medalbench.core.errors import MedalbenchError, UsageError

Record = TypeVar("Record")


class DamagedFileError(MedalbenchError):
    """A stored record is cut off, or is not what its name says."""


class NewerFormatError(MedalbenchError):
    """A stored record was written by a later medalbench."""


def expand_home(path: str | os.PathLike[str]) -> Path:
    """A path as a user typed it, with a leading `~` or `~name` expanded."""
    try:
        return Path(path).expanduser()
    except RuntimeError as error:
        raise UsageError(f"{path} begins with a home folder that does not exist.", "Write the path in full.") from error


@contextmanager
def open_atomically(path: Path) -> Iterator[BinaryIO]:
    """Write beside `path` and rename on success, so that a crash leaves the old file or the new one."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.{os.urandom(4).hex()}.tmp")
    try:
        with draft.open("xb") as file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes | str) -> None:
    with open_atomically(path) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def to_json(record: Any) -> str:
    try:
        return msgspec.json.format(msgspec.json.encode(record), indent=2).decode()
    except UnicodeEncodeError as error:
        raise UsageError(f"{error.object!a} is not UTF-8, so it cannot be stored.", "Rename or retype it.") from error


def write_record(path: Path, record: Any) -> None:
    write_atomically(path, to_json(record) + "\n")


class _Versioned(msgspec.Struct):
    format_version: int = 1


def decode_record(content: bytes, kind: type[Record], *, newest_version: int, name: str) -> Record:
    """Decode JSON as `kind`, refusing a `format_version` above the newest that we know."""
    try:
        version = msgspec.json.decode(content, type=_Versioned).format_version
        if version > newest_version:
            raise NewerFormatError(
                f"{name} has format version {version}, and this medalbench reads up to version {newest_version}.",
                "Upgrade medalbench to open it.",
            )
        return msgspec.json.decode(content, type=kind)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise DamagedFileError(f"{name} is cut off or damaged ({error}).", "Restore it from a copy.") from error


def read_record(path: Path, kind: type[Record], *, newest_version: int) -> Record:
    return decode_record(path.read_bytes(), kind, newest_version=newest_version, name=str(path))


def link_or_copy(source: str, target: str) -> None:
    """For `shutil.copytree`: a hard link where the file system allows one."""
    import shutil

    try:
        os.link(Path(source).resolve(), target)
    except OSError:
        shutil.copy2(source, target)


def nearest_existing(folder: Path) -> Path:
    return next(path for path in (folder, *folder.parents) if path.exists())


def free_space(folder: Path) -> int:
    """The free bytes on the disk that holds this folder, or would hold it."""
    import shutil

    return shutil.disk_usage(nearest_existing(folder)).free


def file_digest(path: Path, algorithm: str = "sha256") -> str:
    import hashlib

    with path.open("rb") as file:
        return hashlib.file_digest(file, lambda: hashlib.new(algorithm, usedforsecurity=False)).hexdigest()


def is_absent(path: Path) -> bool:
    """Raises OSError for a path that cannot be examined, which `Path.exists` hides from Python 3.14 on."""
    try:
        path.stat()
    except (FileNotFoundError, NotADirectoryError, ValueError):
        return True
    except OSError as error:
        if error.errno != errno.ELOOP:
            raise
        return True
    return False
