"""Prepare downloads of the real competitions' shapes. Exits with 1 if one takes more memory than it declares.

python -m benchmarks.full_size [ID ...] [--scale 0.1 --scale 1] [--edition v1] [--scratch DIR]
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from multiprocessing import get_context
from pathlib import Path

from benchmarks.full_size.downloads import BUILDERS, build
from medalbench.catalog import Catalog
from medalbench.data.needs import estimated_need


def measure(competition_id: str, scale: float, edition: str, folder: Path) -> float:
    """Print a row of the table, and return the peak memory in GB."""
    # In a process of its own, since a child's peak memory starts from its parent's.
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        pool.submit(build, competition_id, scale, folder).result()
    command = [sys.executable, "-m", "medalbench", "prepare", "-c", competition_id, "--edition", edition, "--offline"]
    command += ["--source", folder, "--data-dir", folder / "data", "--skip-verification"]
    with tempfile.TemporaryFile("w+") as output:
        process, disk = subprocess.Popen(command, stdout=output, stderr=output), 0
        while not (ended := os.wait4(process.pid, os.WNOHANG))[0]:
            disk = max(disk, _size_of_tables(folder / "data" / competition_id))
            time.sleep(0.25)
        _, process.returncode, usage = ended
        if process.returncode:
            output.seek(0)
            sys.exit(output.read())
    memory = usage.ru_maxrss * 1024 / 1e9
    cells = [f"{scale:g}", f"{usage.ru_utime:.1f}", f"{usage.ru_stime:.1f}", f"{memory:.2f}", f"{disk / 1e9:.2f}"]
    print("|", " | ".join([competition_id, *cells]), "|", flush=True)
    return memory


def _size_of_tables(folder: Path) -> int:
    """Of the top-level files and the scratch space. Walking millions of images would take longer than writing them."""
    with suppress(OSError):
        paths = [*folder.glob("*/p*/*.*"), *folder.glob("*/scratch/*/*")]
        return sum(path.stat().st_size for path in paths)
    return 0


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.full_size", description=__doc__.splitlines()[0])
    parser.add_argument("ids", nargs="*", metavar="ID", help=f"default: {', '.join(BUILDERS)}")
    parser.add_argument("--scale", type=float, action="append", help="a share of the real size; default: 0.1 and 1")
    parser.add_argument("--edition", default="v1")
    parser.add_argument("--scratch", type=Path, help="a folder with 25 GB free")
    arguments = parser.parse_args()
    if unknown := set(arguments.ids) - BUILDERS.keys():
        parser.error(f"there is no builder for {', '.join(unknown)}")
    print("| competition | scale | user CPU, s | system CPU, s | peak memory, GB | peak of tables on disk, GB |")
    print("| --- " * 6 + "|")
    over = []
    for competition_id in arguments.ids or BUILDERS:
        for scale in arguments.scale or (0.1, 1):
            with tempfile.TemporaryDirectory(prefix="medalbench-full-size-", dir=arguments.scratch) as folder:
                memory = measure(competition_id, scale, arguments.edition, Path(folder))
            if memory > estimated_need(Catalog().get(competition_id), answers_only=False).memory / 1e9:
                over.append(competition_id)
    sys.exit(f"More memory than declared: {', '.join(over)}" if over else 0)


if __name__ == "__main__":
    main()
