"""How much memory a tree of processes holds."""

from contextlib import suppress
from pathlib import Path

import psutil


def tree_memory(root: psutil.Process) -> int:
    """The bytes that its descendants hold. A shared page counts once, and a mapped data file not at all."""
    total = 0
    with suppress(psutil.Error):
        for process in root.children(recursive=True):
            with suppress(psutil.Error):
                total += _process_memory(process)
    return total


def _process_memory(process: psutil.Process) -> int:
    try:
        lines = Path(f"/proc/{process.pid}/smaps_rollup").read_text().splitlines()[1:]
        sizes = {name: int(kib) * 1024 for name, kib, _ in map(str.split, lines)}
        # Kernels before 5.3 do not say which part is backed by files.
        return sizes["Pss:"] - sizes.get("Pss_File:", 0)
    except (OSError, KeyError, ValueError):
        return int(process.memory_info().rss)
