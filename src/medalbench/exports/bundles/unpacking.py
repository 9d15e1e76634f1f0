"""Opening a stranger's zip: only plain files, only inside our folder, and only up to sizes that its own size allows."""

import hashlib
import shutil
import stat
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

import msgspec

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import NewerFormatError, decode_record
from medalbench.core.parallel import on_all_cores, shares_of
from medalbench.core.progress import counting
from medalbench.core.quantities import format_size
from medalbench.core.text import excerpt
from medalbench.exports.bundles.packing import FORMAT_VERSION, Manifest
from medalbench.store.sharing import BUNDLE_MANIFEST, BUNDLE_RUN

_MOST_FILES = 2_000_000
_FREE_SIZE, _LARGEST_RATIO = 64 * 2**20, 300
_LARGEST_MANIFEST = 512 * 2**20
_LARGEST_RECORD = 32 * 2**20
_DEEPEST, _LONGEST_PATH = 64, 3900
_DISK_BLOCK = 4096
_BROKEN = (zipfile.BadZipFile, zlib.error, EOFError, NotImplementedError, ValueError, OverflowError)


class UnsafeBundleError(MedalbenchError):
    def __init__(self, path: Path, reason: str) -> None:
        super().__init__(f"{path} is refused: {reason}.", "`medalbench bundle` writes no such file. Ask for a new one.")


def unpack(path: Path, folder: Path) -> tuple[Manifest, dict[str, str]]:
    """Write the bundle's run into `folder`. Returns the manifest, and the digest of each file that was there."""
    if not path.is_file():
        reason = "is not a file" if path.exists() else "does not exist"
        raise UsageError(f"{path} {reason}.", "Name a file that `medalbench bundle RUN FILE` wrote.")
    try:
        with zipfile.ZipFile(path) as archive:
            members = _safe_members(archive, path)
            manifest = _read_manifest(archive, members.pop(BUNDLE_MANIFEST, None), path)
            _require_room(list(members.values()), folder)
        if outside := [name for name in members if not name.startswith(f"{BUNDLE_RUN}/")]:
            raise UnsafeBundleError(path, f"{excerpt(outside[0])} lies outside {BUNDLE_RUN}/")
        shares = shares_of(list(members.values()), lambda member: member.file_size)
        digests: dict[str, str] = {}
        # Inflating and hashing run outside Python's lock, so threads are enough at any size.
        with (
            counting("Unpacking", len(members)) as advance,
            on_all_cores(partial(_extract, path, folder, advance), shares, size=0) as results,
        ):
            for result in results:
                digests |= result.result()
        return manifest, digests
    except (FileExistsError, NotADirectoryError, IsADirectoryError) as error:
        raise UnsafeBundleError(path, "it uses one name for a file and for a folder") from error
    except _BROKEN as error:
        raise MedalbenchError(
            f"{path} is not a whole zip file ({excerpt(error, 200)}).", "Download it again, or ask for a new one."
        ) from error


def _safe_members(archive: zipfile.ZipFile, path: Path) -> dict[str, zipfile.ZipInfo]:
    members: dict[str, zipfile.ZipInfo] = {}
    archive_size = path.stat().st_size
    for member in archive.infolist():
        if fault := "appears twice" if member.filename in members else _fault_of(member, archive_size):
            raise UnsafeBundleError(path, f"{excerpt(member.orig_filename)} {fault}")
        if not member.is_dir():
            members[member.filename] = member
    # zipfile never reads a member past the size that it declares.
    size = sum(member.file_size for member in members.values())
    if len(members) > _MOST_FILES or size > _FREE_SIZE + _LARGEST_RATIO * archive_size:
        raise UnsafeBundleError(path, f"it would unpack to {format_size(size)} in {len(members):,} files")
    return members


def _fault_of(member: zipfile.ZipInfo, archive_size: int) -> str | None:
    parts = member.orig_filename.removesuffix("/").split("/")
    if any(part in ("", ".", "..") or "\0" in part for part in parts):
        return "is not a plain path inside the bundle"
    if not 0 <= member.header_offset < archive_size:
        raise zipfile.BadZipFile("a member lies outside the file")
    if (
        len(parts) > _DEEPEST
        or len(member.filename.encode()) > _LONGEST_PATH
        or any(len(part.encode()) > 255 for part in parts)
    ):
        return "has too long a name"
    if stat.S_IFMT(member.external_attr >> 16) not in (0, stat.S_IFREG, stat.S_IFDIR):
        return "is a link or another special file"
    if member.flag_bits & 1 or member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        return "is encrypted, or compressed in an unusual way"
    is_record = (
        parts[-1].endswith(".json") and len(parts) > 1 and not {"agent", "code", "logs"} & {*parts[1:2], *parts[5:6]}
    )
    return "is far larger than any record" if is_record and member.file_size > _LARGEST_RECORD else None


def _read_manifest(archive: zipfile.ZipFile, member: zipfile.ZipInfo | None, path: Path) -> Manifest:
    if member is None:
        raise MedalbenchError(
            f"{path} is not a bundle: it has no {BUNDLE_MANIFEST}.", "Make one with `medalbench bundle`."
        )
    if member.file_size > _LARGEST_MANIFEST:
        raise UnsafeBundleError(path, f"its {BUNDLE_MANIFEST} takes {format_size(member.file_size)}")
    with archive.open(member) as file:
        return decode_record(
            file.read(member.file_size), Manifest, newest_version=FORMAT_VERSION, name=f"{BUNDLE_MANIFEST} in {path}"
        )


def _require_room(members: list[zipfile.ZipInfo], folder: Path) -> None:
    needed = sum(member.file_size + _DISK_BLOCK for member in members)
    if needed > shutil.disk_usage(folder).free:
        raise MedalbenchError(
            f"The bundle unpacks to {format_size(needed)}, more than is free in {folder.parent}.",
            "Set TMPDIR to a folder with more room.",
        )


def _extract(path: Path, folder: Path, advance: Callable[[], None], members: list[zipfile.ZipInfo]) -> dict[str, str]:
    """Each caller opens the zip anew, since some Pythons' ZipFile cannot be shared by threads."""
    digests = {}
    with zipfile.ZipFile(path) as archive:
        for member in members:
            name, digest = member.filename.removeprefix(f"{BUNDLE_RUN}/"), hashlib.sha256()
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            with archive.open(member) as source, (folder / name).open("xb") as copy:
                while block := source.read(2**20):
                    copy.write(block)
                    digest.update(block)
            digests[name] = digest.hexdigest()
            advance()
    return digests


class Remark(msgspec.Struct, frozen=True):
    """`where` is an attempt, a competition or a file."""

    where: str
    text: str


@dataclass
class Inspection:
    """An unpacked bundle, and what the checks have found in it so far."""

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

    def unchecked(self, where: str, text: str) -> None:
        self.not_checked.append(Remark(where, text))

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
            self.unchecked(where, f"{text} Packing altered a file, which may be the only cause.")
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
