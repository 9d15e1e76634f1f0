"""Preparing one competition beside its place, and moving it there only when it is whole."""

import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from msgspec import structs

from medalbench.competitions import import_competition
from medalbench.competitions.competition import Competition
from medalbench.competitions.facts import PRIVATE_DEFINITION
from medalbench.competitions.steps.archives import Archive, FolderArchive
from medalbench.competitions.steps.zips import ZipArchive
from medalbench.core.errors import MedalbenchError
from medalbench.core.files import DamagedFileError, write_record
from medalbench.core.split_key import digest_of
from medalbench.data.descriptions import describe
from medalbench.data.integrity import leaderboard_digest, list_public, verify_checksums
from medalbench.data.layout import MANIFEST, Manifest, Prepared
from medalbench.data.recipe import check_download, is_published, run_recipe, whose_fault

# A larger download is confirmed by v1's answers alone, which spares making its public files twice.
_WHOLLY_CONFIRMED_SIZE = 2**30


def install(
    prepared: Prepared,
    download: Archive,
    *,
    verify: bool = True,
    answers_only: bool = False,
    split_key: str | None = None,
    extras: Mapping[str, Path] | None = None,
    sizes: Mapping[str, int] | None = None,
    on_written: Callable[[int], None] = lambda _: None,
) -> list[str]:
    """Prepare from an `opened` download, and return warnings."""
    competition = prepared.competition
    draft = Prepared(competition, _beside(prepared.folder, "draft"))
    clear_the_way(prepared)
    try:
        ctx = run_recipe(
            competition,
            download,
            draft.folder,
            split_key=split_key,
            answers_only=answers_only and not competition.finish,
            extras=extras,
            sizes=sizes,
            on_written=on_written,
        )
        warnings = check_download(competition, download, verify)
        leaks = competition.finish(competition, draft.folder) if competition.finish else ()
        warnings += [f"Its medals are marked for a leak: {leak}." for leak in leaks]
        if answers_only:
            shutil.rmtree(draft.public, ignore_errors=True)
        keyed = split_key is not None and ctx.has_drawn
        if split_key is not None and not keyed:
            warnings.append("Its recipe draws nothing, so the split key does not change its split.")
        verified = verify and competition.from_kaggle
        if verified and competition.has_files_of_v1 and not keyed:
            blame = whose_fault(competition, download)
            warnings += verify_checksums(competition, draft.folder, answers_only=answers_only, blame=blame)
        elif verified and (competition.extra_downloads or not is_published(competition, download)):
            _confirm_download(competition, download, draft.folder / "v1", extras)
        manifest = Manifest(
            competition_id=competition.id,
            edition=competition.edition,
            digest=draft.digest_of_answers(competition.revision),
            answers_only=answers_only,
            verified=verified,
            split_key_digest=None if split_key is None else digest_of(split_key),
            source_digest=download.fingerprint().hex() if competition.source else None,
            revision=competition.revision,
            known_leaks=leaks,
            leaderboard_digest=leaderboard_digest(draft),
        )
        write_record(draft.folder / MANIFEST, manifest)
        if not answers_only:
            # A copy that both editions share holds no errata. A run lays its own description over this one.
            described = replace(competition, errata=()) if competition.same_files else competition
            ctx.public.write("description.md", describe(described, draft).text)
            write_record(draft.folder / MANIFEST, structs.replace(manifest, public=list_public(draft.public)))
        ctx.public.finish()
        warnings += keep_earlier(prepared, manifest)
        _move_into_place(draft.folder, prepared.folder)
    finally:
        shutil.rmtree(draft.folder, ignore_errors=True)
    return warnings


def clear_the_way(prepared: Prepared) -> None:
    """Remove what a crash left behind. A link is refused: the data that it leads to may only be unmounted."""
    folder = prepared.folder
    if folder.is_symlink():
        raise MedalbenchError(
            f"{folder} is a link to {folder.readlink()}, which does not hold the whole data.",
            f"Check that place, or remove the link. To prepare onto another disk, make {folder.parent} the link.",
        )
    for leftover in ("draft", "outdated"):
        shutil.rmtree(_beside(folder, leftover), ignore_errors=True)


def _beside(folder: Path, role: str) -> Path:
    return folder.with_name(f".{folder.name}.{role}")


@contextmanager
def opened(competition: Competition, download: Path | None) -> Iterator[Archive]:
    """What the recipe reads: the zip file `download`, the competition's own folder, or nothing."""
    if download:
        with ZipArchive(download, str(download)) as archive:
            yield archive
    elif competition.source:
        yield FolderArchive(competition.source, str(competition.source))
    else:
        with tempfile.TemporaryDirectory() as nothing:
            yield FolderArchive(Path(nothing), competition.id)


def _confirm_download(
    competition: Competition, download: Archive, folder: Path, extras: Mapping[str, Path] | None
) -> None:
    """Only v1's public split has published checksums, so a download for any other is confirmed by making that one."""
    v1 = replace(import_competition(competition.id).V1, facts=competition.facts)
    answers_only = download.total_size() > _WHOLLY_CONFIRMED_SIZE
    run_recipe(v1, download, folder, answers_only=answers_only, extras=extras)
    verify_checksums(v1, folder, answers_only=answers_only, blame=whose_fault(v1, download))
    shutil.rmtree(folder)


def _move_into_place(draft: Path, folder: Path) -> None:
    """A crash between the two renames leaves no folder, which counts as unprepared."""
    outdated = _beside(folder, "outdated")
    if folder.exists():
        folder.rename(outdated)
    draft.rename(folder)
    shutil.rmtree(outdated, ignore_errors=True)


def keep_earlier(prepared: Prepared, new: Manifest) -> list[str]:
    """Move data of another test set to a directory of its own, for the runs made on it. The warning says where."""
    try:
        old = prepared.stored_manifest
    except DamagedFileError:
        return []
    if old is None or old.digest == new.digest or not (prepared.competition.source or prepared.is_outdated):
        return []
    root = prepared.folder.parent.parent
    data_dir = root / ".earlier" / old.digest[:12]
    kept = data_dir / prepared.folder.relative_to(root)
    kept.parent.mkdir(parents=True, exist_ok=True)
    shutil.rmtree(kept, ignore_errors=True)
    shutil.move(prepared.folder, kept)
    flags = ["--data-dir", str(data_dir)]
    if prepared.competition.source:
        flags += ["--competitions-dir", str(kept / "private" / PRIVATE_DEFINITION)]
    elif prepared.texts.is_dir():
        shutil.copytree(prepared.texts, kept.with_name(prepared.texts.name), dirs_exist_ok=True)
    return [
        "Its test set or settings have changed, so new results are not comparable with earlier ones. "
        f"To resume, regrade or verify an earlier run, add: {shlex.join(flags)}"
    ]
