"""`prepare`, from a download that is already on disk."""

import hashlib
import os
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

from benchmarks.side_by_side.bench import OURS, Bench, Command, Measured, print_header, print_row

# The reference asks Kaggle even for a download that it has. This stand-in for Kaggle's client contacts nobody.
IDLE_KAGGLE = {
    "rest.py": "class ApiException(Exception): ...",
    "api/kaggle_api_extended.py": "class KaggleApi:\n    def __getattr__(self, name): return lambda *_, **__: None",
    "__init__.py": "",
}


def compare(bench: Bench) -> None:
    for name, text in IDLE_KAGGLE.items():
        path = bench.scratch / "stand-ins" / "kaggle" / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    (download,) = bench.workloads(download=True).glob("downloads/*.zip")
    print_header("side", "s", "MB", "output, MB", "peak on disk")
    offline = [*OURS, "prepare", "--edition", "v1", "--offline", "--source", download.parent]
    ours, our_peak, our_files = _measure(bench, "ours", offline, download)
    peer, _, peer_files = _measure(bench, "peer", [*bench.peer, "prepare"], download)
    same = our_files == peer_files
    print(f"\n{peer.seconds / ours.seconds:.1f} times as fast; the files are {'equal' if same else 'not equal'}")
    bench.expect(same, "equal prepared files")
    bench.expect(peer.seconds >= 3 * ours.seconds, "preparing 3 times as fast")
    bench.expect(our_peak <= 1.1, "a peak on disk of at most 1.1 times the output")


def _measure(bench: Bench, side: str, command: Command, download: Path) -> tuple[Measured, float, str]:
    """Watching the disk takes a core, so the time comes from a second run, which also finds its bytecode compiled."""
    watched, timed = (bench.scratch / f"{side}-{run}" for run in ("watched", "timed"))
    with ThreadPoolExecutor(1) as pool:
        preparing, peak = pool.submit(_prepare, bench, command, download, watched), 0
        while not preparing.done():
            peak = max(peak, _disk_usage(watched))
            time.sleep(0.1)
    preparing.result()
    output = _disk_usage(watched)
    measured, factor = _prepare(bench, command, download, timed), max(peak, output) / output
    print_row(side, f"{measured.seconds:.1f}", f"{measured.megabytes:.0f}", f"{output / 1e6:.0f}", f"{factor:.2f}×")
    return measured, factor, _digest(timed / download.stem / "prepared")


def _prepare(bench: Bench, command: Command, download: Path, data: Path) -> Measured:
    (data / download.stem).mkdir(parents=True)
    (data / download.stem / download.name).symlink_to(download)
    os.sync()
    options = ["-c", download.stem, "--data-dir", data, "--skip-verification"]
    return bench.run([*command, *options], PYTHONPATH=str(bench.scratch / "stand-ins"))


def _disk_usage(folder: Path | str) -> int:
    """Of files that may vanish meanwhile. The download is a link, and so does not count."""
    total = 0
    with suppress(FileNotFoundError), os.scandir(folder) as entries:
        for entry in entries:
            with suppress(FileNotFoundError):
                total += (
                    _disk_usage(entry.path) if entry.is_dir() else entry.stat(follow_symlinks=False).st_blocks * 512
                )
    return total


def _digest(prepared: Path) -> str:
    """Of the names and contents of the agent's data and the answers. The official description is not ours to ship."""
    digest = hashlib.sha256()
    for side in ("public", "private"):
        for name in sorted(str(path.relative_to(prepared)) for path in (prepared / side).rglob("*") if path.is_file()):
            if name != "public/description.md":
                digest.update(name.encode() + b"\0" + (prepared / name).read_bytes())
    return digest.hexdigest()
