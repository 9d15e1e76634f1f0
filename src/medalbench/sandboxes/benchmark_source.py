"""Finds copies of the benchmark's own source, which no agent may read.

Its recipes, seeds and list of flaws say where the answers are, and which competition an obfuscated task is.
"""

import time
from collections.abc import Iterable
from functools import lru_cache
from pathlib import Path

# Ours and the reference's.
PACKAGES = ("medalbench", "mlebench")
_RUNNING_COPY = Path(__file__).resolve().parents[1]
# Where packages lie within a checkout, a folder of checkouts, a prefix, its `lib`, and a folder that holds a prefix.
_PLACES = ("", "src/", "*/src/", "python*/*-packages/", "lib/python*/*-packages/", "*/lib/python*/*-packages/")
_CHECKOUT_FOLDERS = (".git", "benchmarks", "build", "dist", "docs", "site", "tests")


def is_benchmark_package(folder: Path) -> bool:
    return folder.name in PACKAGES and (folder / "__init__.py").is_file()


def source_folders(visible: Iterable[Path] = ()) -> set[Path]:
    """The running copy and any other in `visible`, each with its metadata and the rest of its checkout."""
    minute = int(time.monotonic() // 60)
    return {folder for root in (_RUNNING_COPY, *visible) for folder in _source_folders_in(root, minute)}


# The search takes longer than starting a sandbox, so its result serves all those that start within a minute.
@lru_cache(maxsize=256)
def _source_folders_in(root: Path, minute: int) -> set[Path]:
    found = [root, *(path for place in _PLACES for name in PACKAGES for path in root.glob(place + name))]
    packages = {path.resolve() for path in found if is_benchmark_package(path)}
    folders = set(packages)
    for package in packages:
        folders.update(package.parent.glob(f"{package.name}[-.]*-info"))
        checkout = package.parents[1] if package.parent.name == "src" else package.parent
        if (checkout / "pyproject.toml").is_file():
            folders.update(checkout / name for name in _CHECKOUT_FOLDERS)
    return {folder for folder in folders if folder.is_dir()}
