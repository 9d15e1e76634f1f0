"""Taking files from an agent, which may still be running and may be laying traps.

Every name is opened relative to its folder's descriptor and never through a link, and is judged by what was opened.
Nothing can be swapped between a check and its use.
"""

import errno
import os
import stat
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path, PurePosixPath

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import open_atomically
from medalbench.core.quantities import format_size

_KINDS = {stat.S_IFLNK: "a link", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket", stat.S_IFDIR: "a folder"}
_BLOCK = 2**20
_MAX_NOTES = 20


class RefusedFileError(MedalbenchError):
    """What the agent left is not a regular file of a size that we take."""


@dataclass
class Taken:
    """What `take_tree` copied, and a sentence on each of the first things that it left."""

    files: int = 0
    size: int = 0
    left: list[str] = field(default_factory=list)


def take_file(home: Path, name: str, target: Path, *, max_size: int) -> bool:
    """Copy `home/name` to `target` atomically. False if there is none; RefusedFileError if it cannot be taken."""
    path = PurePosixPath(name)
    try:
        with _folder(home, path.parent) as folder, _opened(folder, path, stat.S_IFREG) as file:
            _copy(file, path, target, max_size, atomically=True)
    except FileNotFoundError:
        return False
    return True


def take_tree(
    home: Path, name: str, target: Path, *, max_size: int = 2**30, max_entries: int = 10_000, max_depth: int = 16
) -> Taken:
    """Copy the regular files under `home/name` into `target`, as far as the limits allow."""
    target.mkdir(parents=True, exist_ok=True)
    copy = _TreeCopy(max_size, max_entries, max_depth)
    with copy.noting(name), _folder(home, PurePosixPath(name)) as folder:
        copy.folder(folder, PurePosixPath(name), target, depth=0)
    return copy.taken


@dataclass
class _TreeCopy:
    max_size: int
    entries_left: int
    max_depth: int
    taken: Taken = field(default_factory=Taken)

    def folder(self, folder: int, path: PurePosixPath, target: Path, depth: int) -> None:
        # Files go before folders and small before large, so that a checkpoint cannot crowd out the code beside it.
        for is_folder, _, name in sorted(self._list(folder, path)):
            with self.noting(path / name):
                if not is_folder:
                    with _opened(folder, path / name, stat.S_IFREG) as file:
                        self.taken.size += _copy(file, path / name, target / name, self.max_size - self.taken.size)
                    self.taken.files += 1
                elif depth == self.max_depth:
                    raise RefusedFileError(f"{path / name} lies more than {self.max_depth} folders deep.")
                else:
                    with _opened(folder, path / name, stat.S_IFDIR) as inner:
                        (target / name).mkdir(exist_ok=True)
                        self.folder(inner, path / name, target / name, depth + 1)

    def _list(self, folder: int, path: PurePosixPath) -> Iterator[tuple[bool, int, str]]:
        with os.scandir(folder) as entries:
            for entry in entries:
                if self.entries_left == 0:
                    self._note(f"{path} holds more files than are kept.")
                    return
                self.entries_left -= 1
                with suppress(FileNotFoundError):
                    status = entry.stat(follow_symlinks=False)
                    is_folder = stat.S_ISDIR(status.st_mode)
                    yield is_folder, 0 if is_folder else status.st_size, entry.name

    @contextmanager
    def noting(self, path: object) -> Iterator[None]:
        try:
            yield
        except FileNotFoundError:
            pass
        except RefusedFileError as error:
            self._note(error.cause)
        except OSError as error:
            if error.errno not in (errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL):
                raise
            self._note(f"{path} has a name that cannot be stored.")

    def _note(self, sentence: str) -> None:
        if len(self.taken.left) < _MAX_NOTES:
            # An agent's file name need not be UTF-8, and the note goes into JSON.
            self.taken.left.append(os.fsencode(sentence).decode(errors="backslashreplace"))


@contextmanager
def _folder(home: Path, path: PurePosixPath) -> Iterator[int]:
    if path.parts:
        with _folder(home, path.parent) as parent, _opened(parent, path, stat.S_IFDIR) as folder:
            yield folder
    else:
        with _opened(None, PurePosixPath(home), stat.S_IFDIR) as folder:
            yield folder


@contextmanager
def _opened(folder: int | None, path: PurePosixPath, kind: int) -> Iterator[int]:
    descriptor = open_entry(folder, path, kind)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def open_entry(folder: int | None, path: PurePosixPath, kind: int) -> int:
    """Open the last part of `path` in `folder` (or all of it, with no folder) if it is a file or folder as asked."""
    # O_PATH opens a pipe without blocking and a mode-000 file without permission.
    pinned = os.open(path if folder is None else path.name, os.O_PATH | os.O_NOFOLLOW, dir_fd=folder)
    try:
        mode = os.fstat(pinned).st_mode
        if stat.S_IFMT(mode) != kind:
            found = "a file" if stat.S_ISREG(mode) else _KINDS.get(stat.S_IFMT(mode), "a device")
            raise RefusedFileError(f"{path} is {found}, not {_KINDS.get(kind, 'a regular file')}.")
        itself = Path(f"/proc/self/fd/{pinned}")
        needed = stat.S_IRWXU if kind == stat.S_IFDIR else stat.S_IRUSR
        if mode & needed != needed:
            with suppress(OSError):
                itself.chmod(stat.S_IMODE(mode) | needed)
        return os.open(itself, os.O_RDONLY | os.O_NONBLOCK)
    except (PermissionError, BlockingIOError) as error:
        raise RefusedFileError(f"{path} cannot be read.") from error
    finally:
        os.close(pinned)


def _copy(file: int, path: PurePosixPath, target: Path, max_size: int, *, atomically: bool = False) -> int:
    size = os.fstat(file).st_size
    if size > max_size:
        raise RefusedFileError(f"{path} is {format_size(size)}, over the {format_size(max_size)} that can be kept.")
    copied = 0
    with open_atomically(target) if atomically else target.open("wb") as copy:
        # The file may be growing, so stop at the size that was checked.
        while block := os.read(file, min(_BLOCK, size - copied)):
            copied += copy.write(block)
    return copied
