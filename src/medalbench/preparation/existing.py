"""What to do about data that is already there."""

from medalbench.core.errors import MedalbenchError
from medalbench.core.split_key import digest_of
from medalbench.preparation.checksums import verify_checksums
from medalbench.preparation.layout import Prepared
from medalbench.steps.archives import FolderArchive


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
    source = prepared.competition.source
    if source and manifest and manifest.source_digest != FolderArchive(source, str(source)).fingerprint().hex():
        return False
    return answers_only or prepared.has_public_files()


def verify_if_unverified(prepared: Prepared) -> list[str]:
    """Compare with the checksums what never was. What the reference made is used as it is, with a warning."""
    competition, manifest = prepared.competition, prepared.stored_manifest
    if competition.edition != "v1" or (manifest and (manifest.verified or manifest.split_key_digest)):
        return []
    try:
        return verify_checksums(competition, prepared.folder, answers_only=not prepared.has_public_files())
    except MedalbenchError as error:
        next_step = f"Remove {prepared.folder} to prepare it again."
        if manifest:
            raise MedalbenchError(error.cause, next_step) from error
        return [f"{error.cause} {next_step}"]
