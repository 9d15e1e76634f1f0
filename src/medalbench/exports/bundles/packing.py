"""From a run directory to a bundle: a zip of `bundle.json`, which states the claims, and `run/`, which bears them out.

Keys are overwritten, and copies of answers withheld, on the way.
"""

import hashlib
import itertools
import os
import re
import shutil
import tempfile
import uuid
import zipfile
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from importlib.metadata import version
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.files import file_digest, open_atomically, to_json
from medalbench.core.masking import SHORTEST_SECRET, Masker, stars
from medalbench.core.parallel import on_all_cores
from medalbench.core.progress import counting
from medalbench.episode.records import now
from medalbench.episode.spec import Spec
from medalbench.results.evaluation import refuse_mixed
from medalbench.results.figures import Rates
from medalbench.results.loading import evaluation_of_run
from medalbench.results.report import summarise
from medalbench.store.files import lasting_files, name_of
from medalbench.store.reader import Run
from medalbench.store.sharing import BUNDLE_MANIFEST, BUNDLE_RUN

FORMAT_VERSION = 1
# The quickest level. It also keeps the most repetitive log below the ratio at which `verify` sees a bomb.
_COMPRESSION_LEVEL = 1
_PREDICTIONS = re.compile(r"attempts/([^/]+/){3}(submission/submission|snapshots/[0-9a-f]+)\.csv")
WITHHELD = b"This file was a copy of hidden answers, and is withheld.\n"

_BLOCK = 2**20
_BATCH_BYTES = 2**23
_LONGEST_KEY = 8192
_SHORTEST_OTHER_KEY = 12
_KEY_VARIABLE = re.compile(r"(?:^|_)(?:KEY|TOKEN|SECRET|PASSWORD)$")
# Each begins with its literal prefix, which makes the search quick.
_KEY_SHAPES = tuple(
    re.compile(shape)
    for shape in (
        rb"sk-(?:(?<![A-Za-z0-9]sk-)|(?<=\\nsk-))(?=[\w-]{0,300}[0-9A-Z])[\w-]{20,300}",
        rb"hf_[A-Za-z0-9]{30,100}",
        rb"KGAT_[A-Za-z0-9]{20,100}",
        rb"AIza[\w-]{35}",
        rb"AKIA[0-9A-Z]{16}",
        rb"ghp_[A-Za-z0-9]{30,100}",
        rb"-----BEGIN [A-Z ]{0,20}PRIVATE KEY-----[^-\"]{1,8000}",
    )
)


class Claims(msgspec.Struct, frozen=True, kw_only=True):
    """The figures that follow from the run alone, whichever version of medalbench computes them."""

    suites: dict[str, Rates]
    pass_at_k: dict[str, float]
    # By name: `score`, `verdict`, `audited` and the number of `findings`.
    attempts: dict[str, dict[str, Any]]


class Manifest(msgspec.Struct, frozen=True, kw_only=True):
    """Files are named from the run directory."""

    format_version: int = FORMAT_VERSION
    created_at: str
    medalbench_version: str
    identity_digest: str
    claims: Claims
    # The SHA-256 of each file, as it was packed.
    files: dict[str, str]
    # Why a file differs from the one in the run: it held a key, or answers.
    altered: dict[str, str] = {}
    # The agent's links, which count in its digest and are never made.
    links: dict[str, str] = {}


def claims_of(run: Run, catalog: Catalog) -> Claims:
    evaluation = evaluation_of_run(run)
    refuse_mixed([evaluation])
    report = summarise(evaluation, catalog)
    return Claims(
        suites={
            name: Rates(**{column: getattr(figures, column) for column in Rates.__struct_fields__})
            for name, figures in report.suites.items()
        },
        pass_at_k=report.pass_at_k,
        attempts={
            attempt.id.name: {
                "score": attempt.score,
                "verdict": attempt.verdict,
                "audited": attempt.audit is not None,
                "findings": len(attempt.audit.findings) if attempt.audit else 0,
            }
            for attempt in report.attempts
        },
    )


def pack(run: Run, target: Path) -> Manifest:
    """Each core packs batches of files into small zips, which are then joined without compressing anything again."""
    _refuse_bad_target(target, run)
    claims, paths = claims_of(run, Catalog()), list(lasting_files(run))
    sizes = [path.stat().st_size for path in paths]
    # A new batch begins whenever the bytes so far pass another multiple of the batch size.
    grouped = itertools.groupby(zip(paths, itertools.accumulate(sizes), strict=True), lambda at: at[1] // _BATCH_BYTES)
    batches = [[path for path, _ in batch] for _, batch in grouped]
    files: dict[str, str] = {}
    altered: dict[str, str] = {}
    with (
        open_atomically(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive,
        tempfile.TemporaryDirectory(prefix=".medalbench-bundle-", dir=target.parent) as folder,
        on_all_cores(_Packer(run, Path(folder)).pack, batches, sum(sizes)) as results,
        counting("Packing", len(batches)) as advance,
    ):
        for result in results:
            part, digests, reasons = result.result()
            _append(archive, file, part)
            files |= digests
            altered |= reasons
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
        archive.writestr(BUNDLE_MANIFEST, to_json(manifest))
    return manifest


class _Packer:
    def __init__(self, run: Run, folder: Path) -> None:
        self._run, self._folder = run.path, folder
        self._keys, self._answers = keys_at_hand(run.record.spec), _Answers(run)

    def pack(self, paths: list[Path]) -> tuple[Path, dict[str, str], dict[str, str]]:
        """Write a zip of these files. Returns it, their digests as packed, and why some were altered."""
        part, digests, altered = self._folder / f"{uuid.uuid4()}.zip", {}, {}
        with zipfile.ZipFile(part, "x", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL) as archive:
            for path in paths:
                name = name_of(path, self._run)
                is_predictions = bool(_PREDICTIONS.fullmatch(name))
                if not is_predictions and self._answers.holds(path):
                    digests[name], altered[name] = _write(archive, name, [WITHHELD]), "it was a copy of hidden answers"
                    continue
                original = hashlib.sha256()
                with path.open("rb") as source:
                    blocks = _hashed(iter(partial(source.read, _BLOCK), b""), original.update)
                    if is_predictions:
                        blocks = self._keys.for_predictions().stream(blocks)
                    else:
                        blocks = without_key_shapes(self._keys.stream(blocks))
                    digests[name] = _write(archive, name, blocks)
                if digests[name] != original.hexdigest():
                    altered[name] = "a key in it was overwritten"
        return part, digests, altered


def _hashed(blocks: Iterable[bytes], update: Callable[[bytes], None]) -> Iterator[bytes]:
    for block in blocks:
        update(block)
        yield block


def _append(archive: zipfile.ZipFile, file: BinaryIO, part: Path) -> None:
    """Move a zip's members to the end of the archive that is being written to `file`. zipfile has no call for this."""
    with zipfile.ZipFile(part) as packed, part.open("r+b") as source:
        for member in packed.infolist():
            member.header_offset += archive.start_dir
            archive.filelist.append(member)
        source.truncate(packed.start_dir)
        shutil.copyfileobj(source, file)
    archive.start_dir = file.tell()
    part.unlink()


def _refuse_bad_target(target: Path, run: Run) -> None:
    if target.is_dir():
        raise UsageError(f"{target} is a folder.", f"Name the file to write, such as {target / 'result.zip'}.")
    if any(target.resolve().is_relative_to(run.path.resolve() / part) for part in ("run.json", "agent", "attempts")):
        raise UsageError(f"{target} lies among the run's own files.", "Write the bundle beside the run.")
    if target.is_file() and target.stat().st_size and not _is_bundle(target):
        raise UsageError(f"{target} exists, and is not an earlier bundle.", "Choose another name, or remove it.")


def _is_bundle(path: Path) -> bool:
    return zipfile.is_zipfile(path) and zipfile.Path(path, BUNDLE_MANIFEST).exists()


def _write(archive: zipfile.ZipFile, name: str, blocks: Iterable[bytes]) -> str:
    digest = hashlib.sha256()
    with archive.open(f"{BUNDLE_RUN}/{name}", "w", force_zip64=True) as member:
        member.writelines(_hashed(blocks, digest.update))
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


def keys_at_hand(spec: Spec) -> Masker:
    """The keys in the run's set-up, its secrets, and every variable here that is named like a key."""
    named = {*spec.identity.secrets, *(route.key_variable for route in spec.placement.routes)}
    values = (
        value
        for name, value in os.environ.items()
        if name in named or (_KEY_VARIABLE.search(name) and len(value.strip()) >= _SHORTEST_OTHER_KEY)
    )
    return Masker([*spec.identity.agent.keys, *values])


def without_key_shapes(blocks: Iterable[bytes]) -> Iterator[bytes]:
    """The blocks with stars in place of what looks like a well-known provider's key."""
    held = b""
    for block in blocks:
        # A key that begins in the held end may go on in the next block.
        text = held + block
        settled = max(0, len(text) - _LONGEST_KEY)
        text = _mask_shapes(text, settled)
        yield text[:settled]
        held = text[settled:]
    yield _mask_shapes(held, len(held))


def shows_alteration(path: Path) -> bool:
    """Whether the file was withheld, or has stars where a key could have stood."""
    with path.open("rb") as file:
        text = b""
        while block := file.read(_BLOCK):
            text = text[-SHORTEST_SECRET:] + block
            if text == WITHHELD or b"*" * SHORTEST_SECRET in text:
                return True
    return False


def _mask_shapes(text: bytes, up_to: int) -> bytes:
    for shape in _KEY_SHAPES:
        text = shape.sub(lambda match: stars(match[0]) if match.start() < up_to else match[0], text)
    return text
