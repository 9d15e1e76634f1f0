"""What to do about data that is already there."""

from msgspec import structs

from medalbench.competitions.steps.archives import FolderArchive
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import DamagedFileError, write_record
from medalbench.core.split_key import digest_of
from medalbench.data.integrity import check_data, verify_checksums
from medalbench.data.layout import MANIFEST, Prepared


def is_usable(prepared: Prepared, *, answers_only: bool, split_key: str | None) -> bool:
    """Whether the data that is asked for is there, whole and current. Data of another split is never replaced.

    Raises DamagedDataError for data that must be repaired.
    """
    try:
        manifest = prepared.stored_manifest
    except DamagedFileError:
        return False
    if not manifest and not prepared.has_answers():
        return False
    theirs = manifest.split_key_digest if manifest else None
    if theirs != (None if split_key is None else digest_of(split_key)):
        made_with = (
            "without a split key" if theirs is None else "with a split key" if split_key is None else "with another key"
        )
        raise MedalbenchError(
            f"{prepared.folder} was prepared {made_with}, and results on it would no longer be gradable.",
            "Use another --data-dir for this split, or remove that folder first.",
        )
    if is_stale(prepared) or prepared.is_outdated or not (answers_only or prepared.has_public_files()):
        return False
    check_data(prepared, public=not answers_only)
    return True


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
    """Check files that never were. What the reference made is used as it is, with a warning."""
    competition, manifest = prepared.competition, prepared.stored_manifest
    next_step = f"Remove {prepared.folder} to prepare it again."
    if not competition.from_kaggle or (manifest and manifest.verified):
        return []
    if not competition.has_files_of_v1 or (manifest and manifest.split_key_digest):
        return [f"Its download was never verified, so its grades are marked as unverified. {next_step}"]
    try:
        warnings = verify_checksums(competition, prepared.folder, answers_only=not prepared.has_public_files())
    except MedalbenchError as error:
        if manifest:
            raise MedalbenchError(error.cause, next_step) from error
        return [f"{error.cause} {next_step}"]
    if manifest:
        write_record(prepared.folder / MANIFEST, structs.replace(manifest, verified=True))
    return warnings
