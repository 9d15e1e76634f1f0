"""The data directory. Its layout is the reference's, so that one made by the reference is used as it is."""

import os
import shlex
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import DamagedFileError, file_digest, read_record
from medalbench.core.records import DEFAULT_EDITION, FIRST_REVISION, Edition

if TYPE_CHECKING:
    from medalbench.competitions.competition import Competition

FORMAT_VERSION = 1
MANIFEST = "manifest.json"
_V1, _CORRECTED = "prepared", "prepared-corrected"


class NotPreparedError(MedalbenchError):
    pass


class Extent(msgspec.Struct, frozen=True):
    """A public file, or all the files in a public folder. `checksum` covers their names and sizes."""

    files: int
    size: int
    checksum: int

    def __str__(self) -> str:
        return f"{self.size:,} bytes" + ("" if self.files == 1 else f" in {self.files:,} files")


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    competition_id: str
    # The edition that was asked for. Where both have the same files, the copy serves the other too.
    edition: Edition
    # The SHA-256 of the answers (and of the revision, if any), which tells one test set from another.
    digest: str
    answers_only: bool = False
    # Whether the download was confirmed by the published checksums.
    verified: bool = False
    split_key_digest: str | None = None
    # The fingerprint of the folder that a user's competition was prepared from.
    source_digest: str | None = None
    revision: str | None = None
    # What the leak scan found when a user's competition was prepared.
    known_leaks: tuple[str, ...] = ()
    leaderboard_digest: str | None = None
    # What lies at the top of `public`. None if that was not recorded.
    public: dict[str, Extent] | None = None


@dataclass(frozen=True)
class Prepared:
    """The place of one edition of a competition, whether or not it is there yet."""

    competition: "Competition"
    folder: Path

    @property
    def public(self) -> Path:
        return self.folder / "public"

    @property
    def private(self) -> Path:
        return self.folder / "private"

    @property
    def texts(self) -> Path:
        """The official texts, which both editions share."""
        return self.folder.parent / "texts"

    @property
    def answers_file(self) -> Path:
        return self.private / self.competition.answers.file

    @cached_property
    def stored_manifest(self) -> Manifest | None:
        """None for a folder that the reference made."""
        path = self.folder / MANIFEST
        try:
            return read_record(path, Manifest, newest_version=FORMAT_VERSION) if path.exists() else None
        except DamagedFileError as error:
            raise DamagedFileError(error.cause, f"Repair it with: {self._command()}") from error

    @cached_property
    def manifest(self) -> Manifest:
        return self.stored_manifest or Manifest(
            competition_id=self.competition.id,
            edition="v1",
            digest=self.digest_of_answers(self.revision),
            answers_only=not self.has_public_files(),
        )

    @property
    def revision(self) -> str | None:
        """The revision that results on this data belong to. Corrected files keep the one that they were made in."""
        if self.competition.has_files_of_v1 or not self.stored_manifest:
            return self.competition.revision
        return self.stored_manifest.revision or FIRST_REVISION

    @property
    def is_outdated(self) -> bool:
        return self.revision != self.competition.revision

    @property
    def was_asked_for(self) -> bool:
        """Whether this edition was prepared, and is not just served by the other one's copy."""
        if self.competition.edition == "corrected" and self.folder.with_name(_CORRECTED).exists():
            return True
        with suppress(MedalbenchError):
            return self.competition.edition == (self.stored_manifest.edition if self.stored_manifest else "v1")
        return True

    def link_shared_copy(self) -> None:
        """Show the one copy in the corrected edition's place too. Nothing needs the link, so it may fail."""
        if self.competition.edition == "corrected" and self.folder.name == _V1:
            with suppress(OSError):
                self.folder.with_name(_CORRECTED).symlink_to(_V1)

    def digest_of_answers(self, revision: str | None) -> str:
        """What tells this test set from another, computed from the files as they are now."""
        import hashlib

        digest = file_digest(self.answers_file)
        revised = revision not in (None, FIRST_REVISION) and not self.competition.has_files_of_v1
        if self.competition.source or revised:
            return hashlib.sha256(f"{digest} {revision}".encode()).hexdigest()
        return digest

    def prepare_command(self) -> str:
        """The command that makes this data, as it was made before."""
        manifest = self.stored_manifest
        return self._command() + (" --split-key KEY" if manifest and manifest.split_key_digest else "")

    def _command(self) -> str:
        competition, root = self.competition, self.folder.parents[1]
        words = ["medalbench", "prepare", "-c", competition.id]
        words += ["--edition", competition.edition] if competition.edition != DEFAULT_EDITION else []
        words += ["--competitions-dir", str(competition.source)] if competition.source else []
        words += ["--data-dir", str(root)] if root != DataDir.at().root else []
        return shlex.join(words)

    def has_answers(self) -> bool:
        return self.answers_file.is_file() and (self.competition.has_files_of_v1 or (self.folder / MANIFEST).exists())

    def has_public_files(self) -> bool:
        if self.stored_manifest and self.stored_manifest.answers_only:
            return False
        if self.competition.sample and not (self.public / self.competition.sample).is_file():
            return False
        return self.public.is_dir() and any(self.public.iterdir())


@dataclass(frozen=True)
class DataDir:
    root: Path

    @classmethod
    def at(cls, path: Path | str | None = None) -> "DataDir":
        """The given folder, or else MEDALBENCH_DATA_DIR, or else one in the user's cache."""
        try:
            return cls(Path(path or os.environ.get("MEDALBENCH_DATA_DIR") or _default_root()).expanduser().resolve())
        except RuntimeError as error:  # An unknown home folder, or a loop of links.
            raise UsageError(
                f"The data directory cannot be found: {str(error).rstrip('.')}.", "Give its full path as --data-dir."
            ) from error

    def locate(self, competition: "Competition") -> Prepared:
        """Where both editions have the same files, a copy of either serves both, and a new one goes where v1's does."""
        v1, corrected = (self.root / competition.id / name for name in (_V1, _CORRECTED))
        if not competition.same_files:
            return Prepared(competition, v1 if competition.edition == "v1" else corrected)
        separate = os.path.lexists(corrected) and os.path.realpath(corrected) != os.path.realpath(v1)
        use_it = separate and (competition.edition == "corrected" or not os.path.lexists(v1))
        return Prepared(competition, corrected if use_it else v1)

    def require(self, competition: "Competition", *, public: bool = True) -> Prepared:
        """The prepared data, or an error that says how to prepare it. Grading needs no `public` files."""
        prepared = self.locate(competition)
        manifest = prepared.stored_manifest
        if manifest and manifest.edition != competition.edition and not competition.same_files:
            raise NotPreparedError(
                f"{prepared.folder} holds edition {manifest.edition}, not {competition.edition}.", "Move it back."
            )
        if not prepared.has_answers():
            raise self._absent(prepared)
        if manifest and competition.source and manifest.revision != competition.revision:
            cause = f"{competition.source} was edited since {competition.id} was prepared."
        elif public and not prepared.has_public_files():
            cause = f"{prepared.folder} holds the answers, but not the agent's data."
        else:
            return prepared
        raise NotPreparedError(cause, f"Prepare it with: {prepared.prepare_command()}")

    def _absent(self, prepared: Prepared) -> NotPreparedError:
        competition, command = prepared.competition, prepared.prepare_command()
        if self.locate(replace(competition, edition="v1")).has_answers():
            return NotPreparedError(
                f"{competition.id} is not prepared in edition corrected in {self.root}, only in v1.",
                f"Add --edition v1 to use that, with its known flaws. Or prepare the corrected one with: {command}",
            )
        edition = "" if competition.same_files else f" in edition {competition.edition}"
        return NotPreparedError(
            f"{competition.id} is not prepared{edition} in {self.root}.", f"Prepare it with: {command}"
        )


def _default_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "medalbench" / "data"
