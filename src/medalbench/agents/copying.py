"""The copy of an agent that a run keeps and its attempts start from."""

import hashlib
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path

from medalbench.agents.screening import Screen, folder_kind
from medalbench.core.errors import UsageError
from medalbench.core.files import file_digest
from medalbench.core.progress import tell
from medalbench.core.quantities import format_size
from medalbench.data.layout import Prepared

SHARED_MODULES = Path(__file__).with_name("shared")
MAX_BYTES = 2**30
MAX_FILES = 20_000

_CLUTTER = {".git", ".hg", "__pycache__", ".mypy_cache", ".pytest_cache", ".ruff_cache", ".DS_Store"}
# Where people keep keys.
_PRIVATE = {".env", ".env.local", ".envrc", ".netrc", ".kaggle", "kaggle.json"}
# An environment works only where it was made.
_MARKS_OF_ENVIRONMENTS = ("pyvenv.cfg", "conda-meta")
_MOST_NAMED = 10


def copy_agent(
    source: Path | None, target: Path, exclude: Sequence[Path], competitions: Sequence[Prepared], *, shared: bool
) -> str:
    """Copy the files and return their digest. What could give answers away is left out, and named."""
    files = _files_in(SHARED_MODULES, lambda _: False) if shared else {}
    if source and source.is_dir():
        files |= _screened_files(source.resolve(), [*exclude, target], Screen(() if shared else competitions))
    elif source:
        files[source.name] = source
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


def folder_digest(folder: Path) -> str:
    """The digest of a copy as it is now."""
    files = _files_in(folder, lambda _: False)
    links = {name: str(path.readlink()) for name, path in files.items() if path.is_symlink()}
    return agent_digest({name: file_digest(path) for name, path in files.items() if name not in links}, links)


def _screened_files(root: Path, exclude: Sequence[Path], screen: Screen) -> dict[str, Path]:
    if kind := folder_kind(root):
        raise UsageError(
            f"The agent's folder {root} is also {kind}, which no agent may see.",
            "Move the agent into a folder of its own, or give --agent the script alone.",
        )
    excluded = {path.resolve() for path in exclude}
    reasons = {}

    def is_left_out(path: Path) -> bool:
        if path in excluded:
            return True
        if reason := None if path.is_symlink() else screen.reason(path):
            reasons[path.relative_to(root)] = reason
        return reason is not None

    files = _files_in(root, is_left_out)
    if reasons:
        named = [f"{path} ({reason})" for path, reason in sorted(reasons.items())[:_MOST_NAMED]]
        more = [f"and {len(reasons) - _MOST_NAMED:,} more"] if len(reasons) > _MOST_NAMED else []
        tell(f"Left out of the agent's copy, as it could give answers away: {', '.join(named + more)}.")
    return files


def _files_in(root: Path, is_left_out: Callable[[Path], bool]) -> dict[str, Path]:
    files, size = {}, 0
    for path in _walk(root, is_left_out):
        files[str(path.relative_to(root))] = path
        size += path.lstat().st_size
        if size > MAX_BYTES or len(files) > MAX_FILES:
            raise UsageError(
                f"The agent's folder {root} holds over {format_size(MAX_BYTES)} or {MAX_FILES:,} files, "
                "and every attempt gets a copy.",
                "Move weights and data out of it, and show them to the agent with --mount HOST:INSIDE.",
            )
    return files


def _walk(folder: Path, is_left_out: Callable[[Path], bool]) -> Iterator[Path]:
    for path in folder.iterdir():
        if path.name in _CLUTTER or path.name in _PRIVATE or _is_environment(path) or is_left_out(path):
            continue
        if path.is_symlink() or path.is_file():
            yield path
        elif path.is_dir():
            yield from _walk(path, is_left_out)


def _is_environment(path: Path) -> bool:
    return not path.is_symlink() and any((path / mark).exists() for mark in _MARKS_OF_ENVIRONMENTS)
