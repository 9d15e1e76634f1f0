"""Telling a damaged download from a fault of ours."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from medalbench.competitions.competition import Competition
from medalbench.competitions.steps.archives import Archive
from medalbench.competitions.steps.zips import ZipArchive
from medalbench.core.errors import MedalbenchError
from medalbench.core.progress import tell

# Without verification, a larger download's unused members are not worth reading.
_ALWAYS_CHECKED_SIZE = 256 * 2**20


def check_download(competition: Competition, download: Archive, verify: bool) -> list[str]:
    """Check the CRCs that the recipe has not, unless the zip is the published one. Return warnings."""
    if not isinstance(download, ZipArchive) or (verify and is_published(competition, download)):
        return []
    download.check_opened()
    if verify or download.path.stat().st_size < _ALWAYS_CHECKED_SIZE:
        download.check_unread()
    if verify and competition.facts.md5:
        return ["The zip's own MD5 is not the published one; it was probably packed again."]
    return []


def whose_fault(competition: Competition, download: Archive) -> str:
    """What to do about a wrong result from a download in which no member is damaged."""
    report = "Keep the download, as another copy would give the same, and report this with your version of pandas."
    if is_published(competition, download):
        return f"{download.label} has the published MD5, so the fault is medalbench's. {report}"
    return (
        f"{download.label} is not damaged, but it is not the published zip either. "
        f"If it holds Kaggle's files unchanged, the fault is medalbench's. {report}"
    )


@contextmanager
def naming_damage(competition: Competition, download: Archive, inner: Sequence[ZipArchive]) -> Iterator[None]:
    """If the recipe fails, look for damage first: a parser meets a bad byte before the CRC at the member's end does."""
    try:
        yield
    except Exception as error:
        if not isinstance(download, ZipArchive) or isinstance(error, MemoryError) or getattr(error, "errno", None):
            raise
        for archive in (download, *inner):
            archive.check_opened()
        if download.path.stat().st_size >= _ALWAYS_CHECKED_SIZE:
            tell(f"{competition.id}: the recipe failed; reading {download.label} for damage")
        if is_published(competition, download):
            cause = error.cause if isinstance(error, MedalbenchError) else f"{type(error).__name__}: {error}."
            raise MedalbenchError(f"The recipe failed. {cause}", whose_fault(competition, download)) from error
        for archive in (download, *inner):
            archive.check_unread()
        raise


def is_published(competition: Competition, download: Archive) -> bool:
    published = competition.facts.md5
    return published is not None and isinstance(download, ZipArchive) and download.md5 == published.zip
