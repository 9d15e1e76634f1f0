"""Taking files from an agent, which may still be running and may be laying traps.

Every name is opened relative to its folder's descriptor and never through a link, and is judged by what was opened.
Nothing can be swapped between a check and its use.
"""

import errno
import os
import stat
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path, PurePosixPath

from medalbench.core.errors import MedalbenchError
from medalbench.core.files import open_atomically
from medalbench.core.masking import NO_MASK, Masker
from medalbench.core.quantities import format_size
from medalbench.core.text import printable

_KINDS = {stat.S_IFLNK: "a link", stat.S_IFIFO: "a pipe", stat.S_IFSOCK: "a socket", stat.S_IFDIR: "a folder"}
_BLOCK = 2**20
_MAX_NOTES = 20
_BAD_NAME = (errno.ENAMETOOLONG, errno.EILSEQ, errno.EINVAL, errno.EEXIST, errno.EISDIR, errno.ENOTDIR)


class RefusedFileError(MedalbenchError):
    """What the agent left is not a regular file of a size that we take."""


@dataclass
class Taken:
    """What `take_tree` copied, and a sentence on each of the first things that it left."""

    files: int = 0
    size: int = 0
    left: list[str] = field(default_factory=list)


def take_file(home: Path, name: str, target: Path, *, max_size: int, mask: Masker = NO_MASK) -> bool:
    """Copy `home/name` to `target` atomically. False if there is none; RefusedFileError if it cannot be taken."""
    try:
        _copy(home, PurePosixPath(name), target, max_size, mask, atomically=True)
    except FileNotFoundError:
        return False
    return True


def check_file(home: Path, name: str) -> str:
    """Why `take_file` would refuse what is at `home/name` for its kind, if it would."""
    try:
        with suppress(FileNotFoundError), _opened(home, PurePosixPath(name), stat.S_IFREG):
            pass
    except RefusedFileError as error:
        return str(error)
    return ""


def take_tree(
    home: Path,
    name: str,
    target: Path,
    *,
    max_size: int = 2**30,
    max_entries: int = 10_000,
    max_depth: int = 16,
    mask: Masker = NO_MASK,
) -> Taken:
    """Copy the regular files under `home/name` into `target`, as far as the limits allow."""
    target.mkdir(parents=True, exist_ok=True)
    taken = Taken()
    # Small files go first, so that a checkpoint cannot crowd out the code.
    for _, path in sorted(_survey(home, PurePosixPath(name), taken, max_entries, max_depth)):
        with _noting(taken, path):
            copy = target / mask.text(str(path.relative_to(name)))
            taken.size += _copy(home, path, copy, max_size - taken.size, mask, atomically=False)
            taken.files += 1
    return taken


def _survey(
    home: Path, top: PurePosixPath, taken: Taken, max_entries: int, max_depth: int
) -> Iterator[tuple[int, PurePosixPath]]:
    """The size and path of all but folders, nearest the top first."""
    folders, seen = deque([top]), count(1)
    while folders:
        path = folders.popleft()
        with _noting(taken, path), _opened(home, path, stat.S_IFDIR) as folder, os.scandir(folder) as entries:
            if len(path.parts) - len(top.parts) > max_depth:
                raise RefusedFileError(f"{path} lies more than {max_depth} folders deep.")
            for entry in entries:
                if next(seen) > max_entries:
                    folders.clear()
                    raise RefusedFileError(f"{top} holds more than the {max_entries:,} entries that can be kept.")
                if entry.is_dir(follow_symlinks=False):
                    folders.append(path / entry.name)
                else:
                    with suppress(FileNotFoundError, PermissionError):
                        yield entry.stat(follow_symlinks=False).st_size, path / entry.name


@contextmanager
def _noting(taken: Taken, path: PurePosixPath) -> Iterator[None]:
    """Go on past an entry that cannot be taken. A fault of the host's disk still stops the copy."""
    note = None
    try:
        yield
    except RefusedFileError as error:
        note = error.cause
    except OSError as error:
        if error.errno in _BAD_NAME:
            note = f"{path} has a name that cannot be stored."
        elif error.errno != errno.ENOENT:
            raise
    if note and len(taken.left) < _MAX_NOTES:
        # An agent's file name need not be UTF-8, and the note goes into JSON.
        taken.left.append(os.fsencode(note).decode(errors="backslashreplace"))


@contextmanager
def _opened(home: Path, path: PurePosixPath, kind: int) -> Iterator[int]:
    if path.parts:
        with _opened(home, path.parent, stat.S_IFDIR) as parent:
            descriptor = open_entry(parent, path, kind)
    else:
        descriptor = open_entry(None, PurePosixPath(home), kind)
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
            target = printable(os.readlink("", dir_fd=pinned))[:200] if stat.S_ISLNK(mode) else ""
            advice = target and f"It points to {target}, and the host follows no link. Put a copy in its place."
            raise RefusedFileError(f"{path} is {found}, not {_KINDS.get(kind, 'a regular file')}.", advice)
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


def _copy(home: Path, path: PurePosixPath, target: Path, max_size: int, mask: Masker, *, atomically: bool) -> int:
    with _opened(home, path, stat.S_IFREG) as file:
        size = os.fstat(file).st_size
        if size > max_size:
            raise RefusedFileError(f"{path} is {format_size(size)}, over the {format_size(max_size)} that can be kept.")
        # Its holes cost the agent no disk, and would cost the copy all of it.
        if size > _BLOCK and os.lseek(file, 0, os.SEEK_HOLE) < size:
            raise RefusedFileError(f"{path} is a sparse file, with parts that were never written.")
        target.parent.mkdir(parents=True, exist_ok=True)
        with open_atomically(target) if atomically else target.open("wb") as copy:
            # The file may be growing, so stop at the size that was checked.
            blocks = (os.pread(file, min(_BLOCK, size - start), start) for start in range(0, size, _BLOCK))
            return sum(map(copy.write, mask.stream(blocks)))
