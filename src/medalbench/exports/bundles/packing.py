"""From a run directory to a bundle."""

import hashlib
import os
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path

from medalbench.audit.evidence import name_of, regular_files
from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.files import file_digest, open_atomically, to_json
from medalbench.core.progress import counting
from medalbench.exports.bundles.manifest import MANIFEST, RUN_FOLDER, Manifest, claims_of
from medalbench.exports.bundles.masking import WITHHELD, keys_at_hand, masked_blocks
from medalbench.store.layout import names_in, numbered_files, try_numbers
from medalbench.store.reader import Run
from medalbench.store.records import now

# The quickest level. It also keeps the most repetitive log below the ratio at which `verify` sees a bomb.
_COMPRESSION_LEVEL = 1


def pack(run: Run, target: Path) -> Manifest:
    _refuse_bad_target(target, run)
    claims = claims_of(run, Catalog())
    paths, keys, answers = list(_files_of(run)), keys_at_hand(run.record.spec), _Answers(run)
    files, altered = {}, {}
    with (
        open_atomically(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL) as archive,
        counting("Packing", len(paths)) as advance,
    ):
        for path, is_predictions in paths:
            name = name_of(path, run.path)
            if not is_predictions and answers.holds(path):
                files[name], altered[name] = _write(archive, name, [WITHHELD]), "it was a copy of hidden answers"
            else:
                with path.open("rb") as source:
                    files[name] = _write(archive, name, masked_blocks(source, keys, by_shape=not is_predictions))
                if files[name] != file_digest(path):
                    altered[name] = "a key in it was overwritten"
            advance()
        manifest = Manifest(
            created_at=now(),
            medalbench_version=version("medalbench"),
            identity_digest=run.record.identity_digest,
            claims=claims,
            files=files,
            altered=altered,
            links=_links_in(run.path / "agent", run.path),
        )
        archive.writestr(MANIFEST, to_json(manifest))
    return manifest


def _refuse_bad_target(target: Path, run: Run) -> None:
    if target.is_dir():
        raise UsageError(f"{target} is a folder.", f"Name the file to write, such as {target / 'result.zip'}.")
    if any(target.resolve().is_relative_to(run.path.resolve() / part) for part in ("run.json", "agent", "attempts")):
        raise UsageError(f"{target} lies among the run's own files.", "Write the bundle beside the run.")
    if target.is_file() and target.stat().st_size and not _is_bundle(target):
        raise UsageError(f"{target} exists, and is not an earlier bundle.", "Choose another name, or remove it.")


def _is_bundle(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, MANIFEST).exists()


def _files_of(run: Run) -> Iterator[tuple[Path, bool]]:
    """Only what the run format names, each with whether it holds predictions. Every try is there, not just the last."""
    places = [run.path / "run.json", run.path / "agent"]
    predictions = []
    for attempt in run.attempts:
        folder = attempt.directory
        places += [folder.result, *numbered_files(folder.grades), *numbered_files(folder.reviews)]
        for files in map(folder.try_dir, try_numbers(names_in(folder.path))):
            places += [files.start, files.end, files.events, files.output, files.code, files.logs]
            predictions += [files.submission, *sorted(files.snapshot("any").parent.glob("[0-9a-f]*.csv"))]
    for group in (places, predictions):
        whole = (place for place in group if not place.is_symlink())
        yield from ((path, group is predictions) for place in whole for path in regular_files(place))


def _write(archive: zipfile.ZipFile, name: str, blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    with archive.open(f"{RUN_FOLDER}/{name}", "w", force_zip64=True) as member:
        for block in blocks:
            member.write(block)
            digest.update(block)
    return digest.hexdigest()


def _links_in(folder: Path, root: Path) -> dict[str, str]:
    paths = (Path(parent, name) for parent, folders, files in os.walk(folder) for name in (*folders, *files))
    return {name_of(path, root): str(path.readlink()) for path in paths if path.is_symlink()}


class _Answers:
    """The private files of the run's competitions. Without isolation, an agent can copy one among its logs."""

    def __init__(self, run: Run) -> None:
        self._by_size: dict[int, list[Path]] = {}
        for competition_id in run.identity.competitions:
            for path in Path(run.record.spec.placement.data_dir, competition_id).glob("prepared*/private/*"):
                if path.is_file() and "sample" not in path.name.lower() and (size := path.stat().st_size):
                    self._by_size.setdefault(size, []).append(path)

    def holds(self, path: Path) -> bool:
        return any(file_digest(path) == file_digest(other) for other in self._by_size.get(path.stat().st_size, ()))
