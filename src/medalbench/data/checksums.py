"""Comparing prepared files with the reference's published checksums."""

from pathlib import Path

from medalbench.competitions.competition import Competition
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import file_digest


def published_checksums(competition: Competition, *, answers_only: bool) -> dict[str, str]:
    """The MD5 of each file that has a published one, by its path in the prepared folder."""
    published = competition.facts.md5
    if published is None or not competition.has_files_of_v1:
        return {}
    expected = {f"private/{name}": md5 for name, md5 in published.private.items()}
    expected |= {} if answers_only else {f"public/{name}": md5 for name, md5 in published.public.items()}
    return expected


def verify_checksums(competition: Competition, folder: Path, *, answers_only: bool, blame: str = "") -> list[str]:
    """Raise if a file differs from the reference's, and return warnings about what could not be compared."""
    expected = published_checksums(competition, answers_only=answers_only)
    different = [name for name, md5 in expected.items() if not _has_md5(folder / name, md5)]
    # Parquet embeds the name and version of its writer, so equal tables have different bytes.
    by_content = [name for name in different if name in competition.parquet_checks and (folder / name).is_file()]
    wrong = [name for name in different if name not in by_content or not competition.parquet_checks[name](folder)]
    if wrong:
        raise MedalbenchError(
            f"The prepared {', '.join(wrong)} of {competition.id} "
            f"{'does' if len(wrong) == 1 else 'do'} not match the published checksums.",
            f"{blame} --skip-verification accepts the files, but scores will not compare with others'.".strip(),
        )
    return [f"{name} was checked by schema and rows: Parquet's bytes depend on its writer." for name in by_content]


def _has_md5(path: Path, md5: str) -> bool:
    return path.is_file() and file_digest(path, "md5") == md5
