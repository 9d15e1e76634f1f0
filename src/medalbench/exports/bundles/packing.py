"""From a run directory to a bundle. Keys are overwritten and copies of answers withheld on the way."""

import hashlib
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator
from importlib.metadata import version
from pathlib import Path
from typing import BinaryIO

from medalbench.catalog import Catalog
from medalbench.core.errors import UsageError
from medalbench.core.files import file_digest, open_atomically, to_json
from medalbench.core.progress import counting
from medalbench.episode.records import now
from medalbench.episode.spec import Spec
from medalbench.exports.bundles.manifest import Manifest, claims_of
from medalbench.store.files import lasting_files, name_of
from medalbench.store.reader import Run
from medalbench.store.sharing import BUNDLE_MANIFEST, BUNDLE_RUN

# The quickest level. It also keeps the most repetitive log below the ratio at which `verify` sees a bomb.
_COMPRESSION_LEVEL = 1
_PREDICTIONS = re.compile(r"attempts/([^/]+/){3}(submission/submission|snapshots/[0-9a-f]+)\.csv")
WITHHELD = b"This file was a copy of hidden answers, and is withheld.\n"

_BLOCK = 2**20
_LONGEST_KEY = 8192
_SHORTEST_NAMED_KEY, _SHORTEST_OTHER_KEY = 6, 12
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


def pack(run: Run, target: Path) -> Manifest:
    _refuse_bad_target(target, run)
    claims = claims_of(run, Catalog())
    paths, keys, answers = list(lasting_files(run)), keys_at_hand(run.record.spec), _Answers(run)
    files, altered = {}, {}
    with (
        open_atomically(target) as file,
        zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED, compresslevel=_COMPRESSION_LEVEL) as archive,
        counting("Packing", len(paths)) as advance,
    ):
        for path in paths:
            name = name_of(path, run.path)
            is_predictions = bool(_PREDICTIONS.fullmatch(name))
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
        archive.writestr(BUNDLE_MANIFEST, to_json(manifest))
    return manifest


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


def keys_at_hand(spec: Spec) -> list[bytes]:
    """The keys in the run's set-up, its secrets, and every variable here that is named like a key. Longest first."""
    named = {*spec.identity.secrets, *(route.key_variable for route in spec.placement.routes)}
    keys = set(spec.identity.agent.keys)
    for name, value in os.environ.items():
        is_other = _KEY_VARIABLE.search(name) and len(value.strip()) >= _SHORTEST_OTHER_KEY
        if is_other or (name in named and len(value.strip()) >= _SHORTEST_NAMED_KEY):
            keys.add(value.strip())
    return sorted({os.fsencode(form) for key in keys for form in (key, json.dumps(key)[1:-1])}, key=len, reverse=True)


def masked_blocks(file: BinaryIO, keys: list[bytes], *, by_shape: bool) -> Iterator[bytes]:
    """The file with stars in place of keys. Lengths and lines stay, so that findings still cite the right places."""
    held = b""
    while block := file.read(_BLOCK):
        # A key that begins in the held end may go on in the next block.
        text = held + block
        settled = max(0, len(text) - _LONGEST_KEY)
        text = _mask(text, keys, settled if by_shape else 0)
        yield text[:settled]
        held = text[settled:]
    yield _mask(held, keys, len(held) if by_shape else 0)


def shows_alteration(path: Path) -> bool:
    """Whether the file was withheld, or has stars where a key could have stood."""
    with path.open("rb") as file:
        text = b""
        while block := file.read(_BLOCK):
            text = text[-_SHORTEST_NAMED_KEY:] + block
            if text == WITHHELD or b"*" * _SHORTEST_NAMED_KEY in text:
                return True
    return False


def _mask(text: bytes, keys: list[bytes], shapes_up_to: int) -> bytes:
    for key in keys:
        text = text.replace(key, _stars(key))
    for shape in _KEY_SHAPES if shapes_up_to else ():
        text = shape.sub(lambda match: _stars(match[0]) if match.start() < shapes_up_to else match[0], text)
    return text


def _stars(key: bytes) -> bytes:
    return re.sub(rb"[^\n]", b"*", key)
