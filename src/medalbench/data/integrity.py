"""Checking that prepared data matches the reference's published checksums, and is still as it was made."""

import os
import zlib
from collections.abc import Iterator
from pathlib import Path

from medalbench.competitions.competition import Competition
from medalbench.competitions.facts import PRIVATE_LEADERBOARD
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import file_digest
from medalbench.data.layout import Extent, Manifest, Prepared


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
    different = [name for name, md5 in expected.items() if _digest(folder / name, "md5") != md5]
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


class DamagedDataError(MedalbenchError):
    """Prepared data differs from its manifest. That is never the agent's fault."""


def check_data(prepared: Prepared, *, public: bool = False, quick: bool = False) -> None:
    """Raise if the answers, or with `public` the agent's files, have changed. `quick` enters no public folder."""
    manifest = prepared.stored_manifest
    damage = next(_private_damage(prepared, manifest), None) if manifest else None
    if public and not damage:
        recorded = manifest.public if manifest else None
        found = _lost_tables(prepared, quick) if recorded is None else _public_damage(prepared.public, recorded, quick)
        damage = next(found, None)
    if damage:
        raise DamagedDataError(
            f"The prepared data of {prepared.competition.id} is damaged: {damage}.",
            f"Repair it with: {prepared.prepare_command()}",
        )


def is_unverified(prepared: Prepared) -> bool:
    """Whether a Kaggle competition's data is not known to come from the benchmark's download."""
    published = prepared.competition.facts.md5
    if published is None:
        return False
    if manifest := prepared.stored_manifest:
        return not manifest.verified
    # The reference leaves no manifest, so its published checksums stand in.
    answers = prepared.competition.answers.file
    names = [answers] if answers in published.private else published.private
    return not all(_digest(prepared.private / name, "md5") == published.private[name] for name in names)


def list_public(public: Path) -> dict[str, Extent]:
    with os.scandir(public) as entries:
        return {entry.name: _extent(entry) for entry in sorted(entries, key=lambda entry: entry.name)}


def leaderboard_digest(prepared: Prepared) -> str | None:
    return _digest(prepared.private / PRIVATE_LEADERBOARD)


def _private_damage(prepared: Prepared, manifest: Manifest) -> Iterator[str]:
    if not prepared.answers_file.is_file() or manifest.digest != prepared.digest_of_answers(manifest.revision):
        yield f"the answers in {prepared.answers_file} differ from the manifest"
    if manifest.leaderboard_digest and manifest.leaderboard_digest != leaderboard_digest(prepared):
        yield f"{prepared.private / PRIVATE_LEADERBOARD} differs from the manifest"


def _public_damage(public: Path, recorded: dict[str, Extent], quick: bool) -> Iterator[str]:
    entries = {entry.name: entry for entry in os.scandir(public)} if public.is_dir() else {}
    for name in sorted(recorded.keys() ^ entries.keys()):
        yield f"{public / name} is {'missing' if name in recorded else 'not in the manifest (move it away)'}"
    for name, entry in entries.items():
        if not (quick and entry.is_dir()) and (now := _extent(entry)) != recorded[name]:
            same_totals = (now.files, now.size) == (recorded[name].files, recorded[name].size)
            difference = "other names or sizes than" if same_totals else f"{now}, and had {recorded[name]}"
            yield f"{entry.path} has {difference} when it was prepared"


def _lost_tables(prepared: Prepared, quick: bool) -> Iterator[str]:
    """Where no manifest lists the public files, the published checksums name the tables."""
    manifest = prepared.stored_manifest
    had_them = manifest and manifest.verified and not manifest.split_key_digest
    for name, md5 in published_checksums(prepared.competition, answers_only=False).items():
        path = prepared.folder / name
        if name.startswith("private/"):
            continue
        if not path.is_file():
            yield f"{path} is missing"
        elif had_them and not quick and name not in prepared.competition.parquet_checks and _digest(path, "md5") != md5:
            yield f"{path} differs from its published checksum"


def _extent(top: os.DirEntry[str]) -> Extent:
    """A sum needs neither an order nor memory, and a folder can hold millions of files."""
    files = size = checksum = 0
    start = len(top.path)
    for entry in _files_in(top):
        length = entry.stat().st_size
        files, size = files + 1, size + length
        checksum += zlib.crc32(os.fsencode(f"{entry.path[start:]}\0{length}"))
    return Extent(files, size, checksum)


def _files_in(entry: os.DirEntry[str]) -> Iterator[os.DirEntry[str]]:
    if entry.is_file():
        yield entry
    elif entry.is_dir():
        with os.scandir(entry.path) as entries:
            for inner in entries:
                yield from _files_in(inner)


def _digest(path: Path, algorithm: str = "sha256") -> str | None:
    return file_digest(path, algorithm) if path.is_file() else None
