"""The mounts of a sandbox, the same for every back end that has any."""

import os
import shutil
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path, PurePath, PurePosixPath

from medalbench.core.errors import UsageError
from medalbench.core.masking import keys_in
from medalbench.sandboxes.benchmark_source import is_benchmark_package, source_folders
from medalbench.sandboxes.home import HOME, RUNTIME, runtime_dir
from medalbench.sandboxes.protocol import Mount, Request, SandboxError

DATA = f"{HOME}/data"
# Every mount costs start-up time, so in a folder with more entries than this, the files become links.
_MAX_DATA_MOUNTS = 200
# Where people keep an index's password or a provider's key, in the folder of a virtual or conda environment.
_ENVIRONMENT_SETTINGS = ("pip.conf", ".condarc", "condarc", ".env", "conda-meta/state", "etc/conda/activate.d")
# An empty folder would still be imported, as a namespace package.
_NO_MODULE = 'raise ModuleNotFoundError(f"No module named {__name__!r}", name=__name__)\n'


@dataclass(frozen=True)
class Bind:
    host: Path
    inside: PurePosixPath
    writable: bool = False


def lay_out(request: Request, shown: Iterable[Path]) -> list[Bind]:
    """The mounts in the order to make them. `shown` are host paths to show read-only where they are."""
    refuse_hidden_mounts(request.mounts, request.hidden)
    shown = list(shown)
    request = replace(request, hidden=[*request.hidden, *_settings_in(shown)])
    visible = [_bind(path, path) for path in shown] + [_bind(mount.host, mount.inside) for mount in request.mounts]
    binds = [
        _bind(request.home, HOME, writable=True),
        _bind(request.workspace / "tmp", "/tmp", writable=True),
        _bind(runtime_dir(request), RUNTIME),
        *([_bind(request.gateway, f"{RUNTIME}/gateway.sock")] if request.gateway else []),
        *_data(request),
        *visible,
        *_masks(request, visible),
    ]
    # A later mount hides an earlier one, so parents go first, and a mask after what it covers.
    ordered = sorted({bind.inside: bind for bind in binds}.values(), key=lambda bind: len(bind.inside.parts))
    _make_mount_points(ordered, request.workspace.resolve())
    return ordered


def refuse_hidden_mounts(mounts: Iterable[Mount], hidden: Iterable[Path]) -> None:
    folders = {folder.resolve() for folder in hidden} | source_folders()
    for mount in mounts:
        host = mount.host.resolve()
        for folder in folders.intersection([host, *host.parents]):
            raise UsageError(
                f"The mount {mount.host} lies in {folder}, which could give answers away and is hidden from agents.",
                "Move what you want to mount out of that folder.",
            )


def _settings_in(folders: Iterable[Path]) -> Iterator[Path]:
    for folder in folders:
        if (folder / "pyvenv.cfg").is_file() or (folder / "conda-meta").is_dir():
            yield from (folder / name for name in _ENVIRONMENT_SETTINGS)
            yield from filter(_sets_a_key, folder.glob("bin/*activate*"))


def _sets_a_key(script: Path) -> bool:
    return script.is_file() and os.access(script, os.R_OK) and bool(keys_in(script.read_text(errors="replace")))


def _bind(host: Path, inside: PurePath | str, *, writable: bool = False) -> Bind:
    return Bind(host.resolve(), PurePosixPath(inside), writable)


def _data(request: Request) -> Iterator[Bind]:
    if not request.data.is_dir():
        raise SandboxError(f"The data folder {request.data} is gone.", "Prepare the competition again.")
    covered = [request.data / name for name in request.over_data]
    if all(path.is_file() and not path.is_symlink() for path in covered):
        yield _bind(request.data, DATA)
        yield from (_bind(file, f"{DATA}/{name}") for name, file in request.over_data.items())
        return

    # A new name needs a mount point, and the data is never written. So the top folder is made anew around it.
    top = request.workspace / "data"
    top.mkdir()
    yield _bind(top, DATA)
    for name, file in request.over_data.items():
        shutil.copyfile(file, top / name)
    entries = [entry for entry in request.data.iterdir() if entry.name not in request.over_data]
    crowded = len(entries) > _MAX_DATA_MOUNTS
    if crowded:
        yield _bind(request.data, f"{RUNTIME}/data")
    for position, entry in enumerate(sorted(entries, key=lambda entry: not entry.is_dir())):
        if entry.is_symlink():
            # Mounting it would follow it on the host, perhaps to the answers.
            (top / entry.name).symlink_to(entry.readlink())
        elif position >= _MAX_DATA_MOUNTS:
            (top / entry.name).symlink_to(f"{RUNTIME}/data/{entry.name}")
        else:
            yield _bind(entry, f"{DATA}/{entry.name}")


def _masks(request: Request, visible: list[Bind]) -> Iterator[Bind]:
    """An empty folder or file over each hidden one that lies in something visible."""
    hidden = {path.resolve() for path in (*request.hidden, request.workspace) if path.exists()}
    hidden |= source_folders(bind.host for bind in visible)
    for number, bind in enumerate(visible):
        within = {path for path in hidden if path.is_relative_to(bind.host)}
        for index, path in enumerate(path for path in within if within.isdisjoint(path.parents)):
            mask = request.workspace / "masks" / f"{number}-{index}"
            mask.parent.mkdir(parents=True, exist_ok=True)
            mask.mkdir() if path.is_dir() else mask.touch()
            if is_benchmark_package(path):
                (mask / "__init__.py").write_text(_NO_MODULE)
            yield _bind(mask, bind.inside / path.relative_to(bind.host))


def _make_mount_points(binds: list[Bind], workspace: Path) -> None:
    """A back end cannot make them in a read-only folder, and Docker would make them as root."""
    hosts = {bind.inside: bind.host for bind in binds}
    for bind in binds:
        parent = next((parent for parent in bind.inside.parents if parent in hosts), None)
        if parent is None or not hosts[parent].is_relative_to(workspace):
            continue
        point = hosts[parent] / bind.inside.relative_to(parent)
        if not point.exists():
            point.parent.mkdir(parents=True, exist_ok=True)
            point.mkdir() if bind.host.is_dir() else point.touch()
