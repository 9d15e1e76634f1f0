"""The data directory. Its layout is the reference's, so that one made by the reference is used as it is."""

import os
import shlex
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

import msgspec

from medalbench.core.errors import MedalbenchError, UsageError
from medalbench.core.files import DamagedFileError, file_digest, read_record
from medalbench.core.records import Edition

if TYPE_CHECKING:
    from medalbench.competitions.competition import Competition

FORMAT_VERSION = 1
MANIFEST = "manifest.json"


class NotPreparedError(MedalbenchError):
    pass


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    format_version: int = FORMAT_VERSION
    competition_id: str
    edition: Edition
    # The SHA-256 of the answers (and of the revision, if any), which tells one test set from another.
    digest: str
    answers_only: bool = False
    # Whether the files were compared with the published checksums.
    verified: bool = False
    split_key_digest: str | None = None
    # The fingerprint of the folder that a user's competition was prepared from.
    source_digest: str | None = None
    revision: str | None = None
    # What the leak scan found when a user's competition was prepared.
    known_leaks: tuple[str, ...] = ()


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
            raise DamagedFileError(error.cause, f"Remove {self.folder} and prepare it again.") from error

    @cached_property
    def manifest(self) -> Manifest:
        return self.stored_manifest or Manifest(
            competition_id=self.competition.id,
            edition="v1",
            digest=self.digest_of_answers(),
            answers_only=not self.has_public_files(),
        )

    def digest_of_answers(self) -> str:
        """What tells this test set from another, computed from the files as they are now."""
        import hashlib

        digest, revision = file_digest(self.answers_file), self.competition.revision
        return hashlib.sha256(f"{digest} {revision}".encode()).hexdigest() if revision else digest

    def has_answers(self) -> bool:
        return self.answers_file.is_file() and (self.competition.edition == "v1" or (self.folder / MANIFEST).exists())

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
        name = "prepared" if competition.edition == "v1" else f"prepared-{competition.edition}"
        return Prepared(competition, self.root / competition.id / name)

    def require(self, competition: "Competition", *, public: bool = True) -> Prepared:
        """The prepared data, or an error that says how to prepare it. Grading needs no `public` files."""
        prepared = self.locate(competition)
        edition = "" if competition.edition == "v1" else f" in edition {competition.edition}"
        next_step = f"Prepare it with: {self._prepare_command(competition)}"
        if not prepared.has_answers():
            raise NotPreparedError(f"{competition.id} is not prepared{edition} in {self.root}.", next_step)
        if (manifest := prepared.stored_manifest) and manifest.edition != competition.edition:
            raise NotPreparedError(
                f"{prepared.folder} holds edition {manifest.edition}, not {competition.edition}.", "Move it back."
            )
        if manifest and manifest.revision != competition.revision:
            raise NotPreparedError(f"{competition.source} was edited since {competition.id} was prepared.", next_step)
        if public and not prepared.has_public_files():
            raise NotPreparedError(f"{prepared.folder} holds the answers, but not the agent's data.", next_step)
        return prepared

    def _prepare_command(self, competition: "Competition") -> str:
        words = ["medalbench", "prepare", "-c", competition.id]
        words += ["--edition", competition.edition] if competition.edition != "v1" else []
        words += ["--competitions-dir", str(competition.source)] if competition.source else []
        words += ["--data-dir", str(self.root)] if self != DataDir.at() else []
        return shlex.join(words)


def _default_root() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "medalbench" / "data"
