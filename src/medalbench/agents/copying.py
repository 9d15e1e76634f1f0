"""The copy of an agent that a run keeps and its attempts start from."""

import hashlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from medalbench.core.errors import UsageError
from medalbench.core.files import file_digest
from medalbench.core.quantities import format_size

SHARED_MODULES = Path(__file__).with_name("shared")
MAX_BYTES = 2**30
MAX_FILES = 20_000

_CLUTTER = {".git", ".hg", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store"}
# Where people keep keys.
_PRIVATE = {".env", ".env.local", ".envrc", ".netrc", ".kaggle", "kaggle.json"}
# A virtual environment works only where it was made, and the others hold grades or answers.
_MARKS_OF_FOREIGN_FOLDERS = (("pyvenv.cfg",), ("conda-meta",), ("run.json", "attempts"), ("public", "private"))


def copy_agent(source: Path | None, target: Path, exclude: Sequence[Path], *, shared: bool) -> str:
    files: dict[str, Path] = {}
    for root in filter(None, [SHARED_MODULES if shared else None, source]):
        if root.is_dir():
            files |= _files_in(root.resolve(), {path.resolve() for path in (*exclude, target)})
        else:
            files[root.name] = root
    target.mkdir(parents=True, exist_ok=True)
    digests, links = {}, {}
    for name, path in files.items():
        copy = target / name
        copy.parent.mkdir(parents=True, exist_ok=True)
        # A link inside the folder stays a link, so what it points to on the host stays there.
        if path.is_symlink() and path != source:
            copy.symlink_to(path.readlink())
            links[name] = str(path.readlink())
        else:
            shutil.copyfile(path, copy)
            copy.chmod(0o755 if path.stat().st_mode & 0o100 else 0o644)
            digests[name] = file_digest(copy)
    return agent_digest(digests, links)


def agent_digest(digests: Mapping[str, str], links: Mapping[str, str]) -> str:
    """From each file's digest and each link's target, by their paths in the agent's folder."""
    contents = {**digests, **{name: f"link to {target}" for name, target in links.items()}}
    listing = "".join(f"{name}\0{content}\0" for name, content in sorted(contents.items()))
    return hashlib.sha256(listing.encode(errors="surrogateescape")).hexdigest()


def _files_in(root: Path, excluded: set[Path]) -> dict[str, Path]:
    files, size = {}, 0
    for path in _walk(root, excluded):
        files[str(path.relative_to(root))] = path
        size += path.lstat().st_size
        if size > MAX_BYTES or len(files) > MAX_FILES:
            raise UsageError(
                f"The agent's folder {root} holds over {format_size(MAX_BYTES)} or {MAX_FILES:,} files, "
                "and every attempt gets a copy.",
                "Move weights and data out of it, and show them to the agent with --mount HOST:INSIDE.",
            )
    return files


def _walk(folder: Path, excluded: set[Path]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name in _CLUTTER or path.name in _PRIVATE or path in excluded:
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir() and not _is_foreign(path):
            yield from _walk(path, excluded)


def _is_foreign(folder: Path) -> bool:
    return any(all((folder / name).exists() for name in marks) for marks in _MARKS_OF_FOREIGN_FOLDERS)
