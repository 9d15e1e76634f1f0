"""What to do about data that is already there."""

from medalbench.competitions.steps.archives import FolderArchive
from medalbench.core.errors import MedalbenchError
from medalbench.core.split_key import digest_of
from medalbench.data.checksums import published_checksums, verify_checksums
from medalbench.data.layout import Prepared


def is_usable(prepared: Prepared, *, answers_only: bool, split_key: str | None) -> bool:
    """Whether the data that is asked for is there, whole. Data of another split is never replaced."""
    if not prepared.has_answers():
        return False
    manifest = prepared.stored_manifest
    theirs = manifest.split_key_digest if manifest else None
    if theirs != (None if split_key is None else digest_of(split_key)):
        made_with = (
            "without a split key" if theirs is None else "with a split key" if split_key is None else "with another key"
        )
        raise MedalbenchError(
            f"{prepared.folder} was prepared {made_with}, and results on it would no longer be gradable.",
            "Use another --data-dir for this split, or remove that folder first.",
        )
    if is_stale(prepared):
        return False
    tables = published_checksums(prepared.competition, answers_only=answers_only)
    return (answers_only or prepared.has_public_files()) and all(
        (prepared.folder / name).is_file() for name in tables if name.startswith("public/")
    )


def is_stale(prepared: Prepared) -> bool:
    """Whether any file of a user's competition has changed since it was prepared."""
    source, manifest = prepared.competition.source, prepared.stored_manifest
    if not source or not manifest:
        return False
    return (
        manifest.revision != prepared.competition.revision
        or manifest.source_digest != FolderArchive(source, str(source)).fingerprint().hex()
    )


def verify_existing(prepared: Prepared) -> list[str]:
    """Check the answers, and any files that never were. What the reference made is used as it is, with a warning."""
    competition, manifest = prepared.competition, prepared.stored_manifest
    next_step = f"Remove {prepared.folder} to prepare it again."
    if manifest and manifest.digest != prepared.digest_of_answers():
        raise MedalbenchError(f"{prepared.answers_file} has changed since it was prepared.", next_step)
    if competition.edition != "v1" or (manifest and (manifest.verified or manifest.split_key_digest)):
        return []
    try:
        return verify_checksums(competition, prepared.folder, answers_only=not prepared.has_public_files())
    except MedalbenchError as error:
        if manifest:
            raise MedalbenchError(error.cause, next_step) from error
        return [f"{error.cause} {next_step}"]
